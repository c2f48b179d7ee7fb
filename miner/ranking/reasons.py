"""The one line that says why a candidate is offered."""

import math

from miner.evidence.confusion import CLOSE_RUNNER_UP
from miner.evidence.records import Queue
from miner.ranking.leads import Lead, Nearest

# Below this, two phrases share too little for a reader to see it.
NOTICEABLE = 0.2
_FAINT = 0.05  # a resemblance that is no evidence
_LOW_STANDING = 0.25
_LONGEST_QUOTE = 60
_MOST_REASONS = 3


def explain(queue: Queue, lead: Lead, skill: str, like_answer: str | None) -> str:
    """`like_answer` is a phrase answered in this review that speaks for the offer."""
    reasons = {
        "positive": _for_positive,
        "missed": _for_missed,
        "suspect": _for_suspect,
        "negative": _for_negative,
    }[queue](lead, skill)
    if like_answer:
        label = "positive" if queue == "missed" else "negative"
        reasons.insert(0, f"like {_quoted(like_answer)}, which you marked {label}")
    given = [reason for reason in reasons if reason]
    return "; ".join([*given[:_MOST_REASONS], *_hesitation(lead)])


def _for_positive(lead: Lead, skill: str) -> list[str | None]:
    requests = "1 request" if lead.requests == 1 else f"{lead.requests:,} requests"
    nearest = lead.nearest_positive
    is_new = nearest is None or nearest.likeness < NOTICEABLE
    return [
        f"would cover {requests} that no fixture tests",
        "worded unlike any positive so far" if is_new else None,
    ]


def _for_missed(lead: Lead, skill: str) -> list[str | None]:
    evidence = [_correction(lead, skill), _runner_up(lead, skill), _likeness_here(lead, skill)]
    if not any(evidence):
        is_faint = lead.resemblance < _FAINT
        evidence = ["it is little like any skill" if is_faint else f"its words point to {skill}"]
    return [*evidence, "it got no route" if lead.route is None else _low_confidence(lead)]


def _for_suspect(lead: Lead, skill: str) -> list[str | None]:
    rival = f"little like the other requests and examples of {skill}"
    if lead.rival is not None and lead.rival_resemblance >= _FAINT:
        rival = _like(lead.rival_nearest) or f"worded like requests for {lead.rival}"
    negative, positive = lead.nearest_negative, lead.nearest_positive
    if negative and negative.likeness > max(2 * NOTICEABLE, positive.likeness if positive else 0):
        rival = f"like this skill's negative {_quoted(negative.example.phrase)}"
    return [_correction(lead, None), rival, _runner_up(lead, lead.runner_up), _low_confidence(lead)]


def _for_negative(lead: Lead, skill: str) -> list[str | None]:
    went = {
        "sibling": f"went to the sibling {lead.route}",
        "other persona": f"went to {lead.route}",
    }.get(lead.pool or "none", "got no route")
    alike = _likeness_here(lead, skill) or f"shares some wording with requests for {skill}"
    return [f"a near miss that {went}", _runner_up(lead, skill), alike]


def _likeness_here(lead: Lead, skill: str) -> str | None:
    nearest = lead.nearest_positive
    if lead.neighbour >= max(NOTICEABLE, 2 * nearest.likeness if nearest else 0):
        return f"like requests confidently routed to {skill}"
    return _like(nearest)


def _like(nearest: Nearest | None) -> str | None:
    if nearest is None or nearest.likeness < NOTICEABLE:
        return None
    example = nearest.example
    if example.origin in ("name", "description"):
        return f"echoes the {example.origin} of {example.route}"
    source = "fixture phrase" if example.origin == "fixture" else "ratified case"
    return f"like {_quoted(example.phrase)}, a {source} for {example.route}"


def _correction(lead: Lead, skill: str | None) -> str | None:
    """To this skill, or with None to any."""
    for wanted, times in lead.corrections:
        if skill in (None, wanted):
            often = "once" if times == 1 else f"{times:,} times"
            return f"the user's next message invoked {wanted}, or asked again and got it ({often})"
    return None


def _runner_up(lead: Lead, skill: str | None) -> str | None:
    if skill is None or lead.runner_up != skill or lead.closeness < CLOSE_RUNNER_UP:
        return None
    if lead.route is None:
        return f"{skill} scored best ({lead.runner_up_confidence:.2f})"
    scores = f"{lead.runner_up_confidence:.2f} against {lead.confidence:.2f}"
    return f"{skill} was a close runner-up ({scores})"


def _low_confidence(lead: Lead) -> str | None:
    if math.isnan(lead.confidence) or lead.standing >= _LOW_STANDING:
        return None
    return f"confidence {lead.confidence:.2f} is low for this log"


def _hesitation(lead: Lead) -> list[str]:
    if not lead.hesitated:
        return []
    share = "" if lead.hesitated >= lead.requests else f" on {lead.hesitated} of {lead.requests}"
    return [f"the router hesitated{share}"]


def _quoted(phrase: str) -> str:
    return f'"{phrase}"' if len(phrase) <= _LONGEST_QUOTE else f'"{phrase[:_LONGEST_QUOTE]}…"'
