"""Checking a pick before it is written: fixture rules, logged routing, and its counterpart."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from authoring.fixtures.attribution import Pick
from authoring.fixtures.rules import MAX_PHRASE_LENGTH, Violation, check_pick
from authoring.json_output import Json
from miner.errors import did_you_mean
from miner.records import Decision, Expectation, failure_of
from miner.text.keys import key_of

if TYPE_CHECKING:
    from miner.evidence.traffic import Traffic

# These come from how a fixture is laid out, and do not bind a trigger set.
_RULES_OF_LAYOUT = ("too_long", "edge_quote", "bad_target")


def violations(pick: Pick, known: Sequence[Expectation], *, whole: bool = False) -> list[Violation]:
    """With `whole`, a prompt that is too long for a fixture is bound for the trigger set."""
    found = check_pick(pick.skill, pick.phrase, pick.is_positive, pick.target, known)
    waived = _RULES_OF_LAYOUT if whole and is_whole_prompt(pick) else ()
    return [violation for violation in found if violation.code not in waived]


def broken_rule(
    pick: Pick, known: Sequence[Expectation], *, whole: bool = False
) -> Violation | None:
    """The first rule that keeps the pick out of a fixture with these rows."""
    return next((one for one in violations(pick, known, whole=whole) if one.blocking), None)


def is_among(pick: Pick, known: Iterable[Expectation]) -> bool:
    wanted = (pick.skill, pick.phrase, pick.is_positive, pick.target)
    return any((row.skill, row.phrase, row.is_positive, row.target) == wanted for row in known)


def router_failure(pick: Pick, min_confidence: float, traffic: "Traffic | None") -> str | None:
    """Why this row would fail with the routing in the logs; None if it passes or is not logged."""
    if pick.routing and (failure := _failure(pick, pick.routing, min_confidence)):
        it = "the unedited phrase" if pick.attribution.source == "obs-edited" else "it"
        return f"{it} {failure}"
    return _latest_failure(pick, min_confidence, traffic) if traffic and traffic.requests else None


def _latest_failure(pick: Pick, min_confidence: float, traffic: "Traffic") -> str | None:
    """Why the newest request with this key would fail the row.

    `trigmine test` replays that request, whose routing may differ from the most common one.
    """
    key = key_of(pick.phrase)
    # Finding the newest scans the logs, so look only if some request would fail.
    if not any(
        _failure(pick, least, min_confidence) for least in traffic.lowest_confidence_decisions(key)
    ):
        return None
    latest = traffic.latest_decisions([key], wanted={key: pick.route} if pick.route else None)
    failure = _failure(pick, latest[key], min_confidence) if key in latest else None
    return failure and f"its latest request {failure}"


def _failure(pick: Pick, decision: Decision, min_confidence: float) -> str | None:
    match failure_of(replace(pick, min_confidence=min_confidence), decision):
        case "came here":
            return f"went to {pick.skill}"
        case "went astray":
            return f"went to {decision.route or 'no skill'}"
        case "low confidence":
            return f"scored {decision.confidence:g}, under min_confidence {min_confidence:g}"
    return None


def counterpart(pick: Pick) -> Pick | None:
    """The same misroute, as the other skill's fixture would state it."""
    route = pick.routing.route if pick.routing else None
    if pick.is_positive and route and route != pick.skill:
        return replace(pick, skill=route, is_positive=False, target=pick.skill)
    if not pick.is_positive and pick.target and pick.routing and route != pick.target:
        return replace(pick, skill=pick.target, is_positive=True, target=None)
    return None


def target_problem(skill: str, target: str, targets: Sequence[str]) -> str | None:
    """Why a negative of this skill cannot point at `target`, which is a skill or `none`."""
    if target == skill:
        return f"A negative of {skill} goes somewhere else: name another skill, or none."
    if target == "none" or target in targets:
        return None
    others = [name for name in (*targets, "none") if name != skill]
    return f"No skill is named {target!r}. {did_you_mean(target, others)}Name a skill, or none."


def is_whole_prompt(pick: Pick) -> bool:
    """Whether the phrase is too long for a fixture, and so goes to the skill's trigger set."""
    return len(pick.phrase) > MAX_PHRASE_LENGTH


def needs_json(needs: tuple[int, int]) -> Json:
    return {"positives": needs[0], "negatives": needs[1]}


def pick_json(pick: Pick) -> Json:
    return {"skill": pick.skill, "phrase": pick.phrase, "label": pick.label}
