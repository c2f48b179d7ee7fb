"""The reasons on a card, in words."""

import numpy as np

from miner.evidence.confusion import CLOSE_RUNNER_UP
from miner.ranking.clusters import NO_ROUTE
from miner.ranking.shortlist import Standing

NOTICEABLE = 0.25  # below this likeness, a reader cannot see what two phrases share
_STANDS_OUT = 2.0  # standard deviations
_LOW_CONFIDENCE_RANK = 0.25
_LONGEST_QUOTE = 60


def reasons_for(standing: Standing, place: int, route: int) -> list[str]:
    """The reasons to think that the cluster belongs to `route`, which it did not take."""
    clusters = standing.shortlist.clusters
    skill = standing.shortlist.beliefs.routes[route] or "no skill"
    reasons = [_earlier_answer(standing, place, route)]
    if standing.opinion(place) == route:
        reasons.append(f"your model's opinion is {skill}")
    if route != NO_ROUTE:
        if clusters.corrected_to[place] == route:
            often = "once" if (times := clusters.corrected[place]) == 1 else f"{times:,} times"
            reasons.append(f"the user asked again and got {skill} ({often})")
        if clusters.runner_up[place] == route and clusters.closeness[place] >= CLOSE_RUNNER_UP:
            score = f"{clusters.runner_up_confidence[place]:.2f}"
            close = f"was a close runner-up ({score} against {clusters.confidence[place]:.2f})"
            best = f"scored best ({score})"
            reasons.append(f"{skill} {best if clusters.route[place] == NO_ROUTE else close}")
        reasons.append(_likeness(standing, place, route))
    return list(filter(None, reasons))


def reasons_missed(standing: Standing, place: int, route: int) -> list[str]:
    """As `reasons_for`, but never empty, and with the router's own doubt."""
    routes, clusters = standing.shortlist.beliefs.routes, standing.shortlist.clusters
    reasons = reasons_for(standing, place, route) or [
        f"unlike the other requests and examples of {routes[clusters.route[place]]}"
        if route == NO_ROUTE
        else f"nearer to {routes[route]} than most requests"
    ]
    if clusters.route[place] != NO_ROUTE and clusters.confidence_rank[place] < _LOW_CONFIDENCE_RANK:
        reasons.append(f"confidence {clusters.confidence[place]:.2f} is low for this log")
    return reasons


def reasons_suspect(standing: Standing, place: int) -> list[str]:
    """The reasons to think that the cluster's route is wrong."""
    shortlist, chances = standing.shortlist, standing.chances[place]
    route = shortlist.clusters.route[place]
    rival = int(np.where(np.arange(len(chances)) == route, -1, chances).argmax())
    # Naming a skill that the request clearly resembles is more useful than saying "none".
    if rival == NO_ROUTE and (guesses := standing.guesses(place)):
        best = shortlist.beliefs.column[guesses[0]]
        if chances[best] >= chances[route] and reasons_for(standing, place, best):
            rival = best
    return reasons_missed(standing, place, rival)


def _earlier_answer(standing: Standing, place: int, route: int) -> str | None:
    shortlist = standing.shortlist
    given = [index for index, right in standing.labelled.items() if right == route]
    closest = max(given, key=lambda index: shortlist.likeness(index)[place], default=None)
    least = shortlist.beliefs.vectors.much_the_same
    if closest is None or shortlist.likeness(closest)[place] < least:
        return None
    phrase = _quoted(standing.answered[closest].candidate.cluster.phrase)
    return f"like {phrase}, which you gave to {shortlist.beliefs.routes[route] or 'no skill'}"


def _likeness(standing: Standing, place: int, route: int) -> str | None:
    shortlist, beliefs = standing.shortlist, standing.shortlist.beliefs
    index, skill = shortlist.indexes[place], str(beliefs.routes[route])
    alike, examples = shortlist.to_examples(route)[place], beliefs.examples[skill]
    example = examples[alike.argmax()] if alike.max(initial=0) >= NOTICEABLE else None
    if example and example.origin == "fixture":
        return f"like {_quoted(example.text)}, a test for {skill}"
    if example and example.origin == "case":
        return f"like {_quoted(example.text)}, which was picked for {skill}"
    if example and example.origin == "trigger":
        return f"like {_quoted(example.text)}, in the description of {skill}"
    if beliefs.holds_name[index, route]:
        return f"contains the name of {skill}"
    if example:
        return f"like the {example.origin} of {skill}"
    if beliefs.typical[index, route] < _STANDS_OUT:
        return None
    routed, known = ((of == route).sum() for of in (beliefs.clusters.route, beliefs.belongs))
    if max(routed, known) <= len(examples) and examples:
        return f"like the description of {skill}"
    return f"like the requests {'routed' if routed >= known else 'known to belong'} to {skill}"


def _quoted(phrase: str) -> str:
    return f'"{phrase}"' if len(phrase) <= _LONGEST_QUOTE else f'"{phrase[:_LONGEST_QUOTE]}…"'
