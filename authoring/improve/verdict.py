"""From a trial's moves and labels to its verdict."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import ceil, floor

from authoring.improve.moves import Asked, MovedProbe
from authoring.improve.results import (
    Draws,
    Harm,
    Move,
    MoveEffect,
    RouteMove,
    TestChanges,
    TrialResult,
    TrialVerdict,
)
from authoring.improve.seen import KnownRequest
from authoring.improve.versions import LOGS, TriedChange
from authoring.testing.report import NamedTest
from authoring.wording import abbreviated_list, plural
from miner.evidence.paired import MOST_ANSWERS, DrawCounts, Gain
from miner.records import Decision
from miner.text.keys import key_digest

_MOST_NAMED = 3
_GAINS: dict[MoveEffect | None, Gain] = {"gain": 1, "harm": -1}


@dataclass(frozen=True)
class TrialEvidence:
    """Moves are given by their place in `asked.moves`."""

    change: TriedChange
    router: str | None
    asked: Asked
    fresh: frozenset[int]  # those that the writer has not seen
    known: Mapping[int, Sequence[KnownRequest]]
    skipped: frozenset[int]  # no one route is right
    sampled: frozenset[int]  # the accuracy sample's, whose labels must not be shown
    net_set_aside: int  # the known gains less the known losses among the others
    counts: DrawCounts
    answers: int


def gain_of(known: Sequence[KnownRequest], move: MovedProbe) -> Gain:
    return _GAINS.get(_effect(known, *_without_confidence(move)), 0)


def _without_confidence(move: MovedProbe) -> tuple[Decision, Decision]:
    """A request is gained or lost by its route. Only a test also has a least confidence."""
    return Decision(move.before.skills), Decision(move.after.skills)


def _effect(known: Sequence[KnownRequest], before: Decision, after: Decision) -> MoveEffect | None:
    if not known:
        return None
    was, now = ({one.passing(decision) for one in known} for decision in (before, after))
    if "fail" in now:
        return "still wrong" if "fail" in was else "harm"
    if "pass" not in now:  # tests that only say "not here" cannot tell if another skill is right
        return None
    return "gain" if "fail" in was else "still right" if "pass" in was else None


def result_of(evidence: TrialEvidence) -> TrialResult:
    asked, counts = evidence.asked, evidence.counts
    moves, fresh = asked.moves, evidence.fresh
    gains = {number: gain_of(known, moves[number]) for number, known in evidence.known.items()}

    def requests(numbers: Iterable[int]) -> int:
        return sum(moves[number].probe.drawn for number in numbers)

    moved, judged = requests(range(len(moves))), requests(fresh)
    if is_exact := fresh <= gains.keys() | evidence.skipped:
        gained, lost = (requests(n for n in fresh if gains.get(n) == sign) for sign in (1, -1))
    else:
        gained, lost = (
            round(judged * n / (counts.draws or 1)) for n in (counts.gained, counts.lost)
        )
    share = counts.net_share
    # Rounded so that the interval holds 0 only if the unrounded one does.
    low = max(1, floor(judged * share.low)) if share.low > 0 else floor(judged * share.low)
    high = min(-1, ceil(judged * share.high)) if share.high < 0 else ceil(judged * share.high)
    verdict, doubt = _verdict(evidence, gained - lost, judged, is_exact=is_exact)
    unchecked = _unchecked_rivals(evidence) if verdict == "better" else None
    return TrialResult(
        verdict=verdict,
        is_finished=counts.waits_for is None,
        router=evidence.router,
        against=evidence.change.against,
        asked=len(asked.probes),
        clusters=asked.clusters,
        asked_requests=sum(probe.drawn for probe in asked.probes),
        moved_requests=moved,
        set_aside=moved - judged,
        labelled=len(counts.phrases - evidence.skipped),
        answers=evidence.answers,
        draws=Draws(counts.draws, counts.gained, counts.lost),
        gained=gained,
        lost=lost,
        low=min(low, gained - lost),
        high=max(high, gained - lost),
        is_exact=is_exact,
        harm=_harm(evidence, gains),
        routes=_route_moves(moves, gains),
        tests=_test_changes(asked),
        unsteady=asked.unsteady,
        errors=asked.errors,
        notes=tuple(filter(None, [doubt, unchecked, *_scope_notes(evidence)])),
        moves=_listed_moves(evidence),
    )


def _verdict(
    evidence: TrialEvidence, net: int, judged: int, *, is_exact: bool
) -> tuple[TrialVerdict, str | None]:
    """The verdict, and the reason if it is neither better nor worse."""
    asked, counts = evidence.asked, evidence.counts
    if not asked.moves and asked.newly_unanswered <= 0:
        return "unchanged", _why_unchanged(evidence)
    sign, aside = counts.direction() if counts.waits_for is None else 0, evidence.net_set_aside
    unanswered = max(asked.newly_unanswered, 0)
    if unanswered and net <= unanswered and sign >= 0:
        return "unclear", f"The router now gives no answer to {plural(unanswered, 'request')}."
    if not evidence.fresh:
        return (
            "unclear",
            "Only requests that the writer may have seen move, and they prove nothing.",
        )
    if counts.waits_for is not None:
        return "unclear", None
    if sign * net <= 0:
        if evidence.answers >= MOST_ANSWERS:
            return "unclear", f"After {MOST_ANSWERS} answers, the difference could be chance."
        more = "Raise --limit" if len(asked.probes) < asked.clusters else "Try again on more logs"
        return "unclear", f"With so few moves, the difference could be chance. {more}."
    # A review finds the misses that are easiest to fix, and leaves the rest with too few gains. So
    # the requests that were set aside cannot make a verdict, but it must hold with them too.
    if sign * (net + aside) <= 0 or not (is_exact or counts.direction(-aside / judged)):
        return "unclear", (
            f"The requests that were set aside go the other way, by {aside:+,}, and may "
            "outweigh the rest."
        )
    return "better" if sign > 0 else "worse", None


def _why_unchanged(evidence: TrialEvidence) -> str | None:
    change, asked = evidence.change, evidence.asked
    if evidence.router is None:
        return None
    if change.is_past_the_cut:
        return "The whole edit lies past the cut, so the model would see the same text."
    if not asked.probes:
        return "These logs hold no request to ask about."
    tests = _test_changes(asked)
    if not change.edited or tests.fixed or tests.broken or asked.unsteady:
        return None
    return (
        "This router may not read descriptions. A program must read them from the folder that it "
        "runs in, and a function must take them as its second parameter."
    )


def _unchecked_rivals(evidence: TrialEvidence) -> str | None:
    """Names the skills that give up requests of which none has a label, so harm would not show."""
    moves = evidence.asked.moves
    checked = {moves[number].routes[0] for number, known in evidence.known.items() if known}
    taken = Counter[str]()
    for move in moves:
        if (source := move.routes[0]) and source not in (*checked, *evidence.change.edited):
            taken[source] += move.probe.drawn
    if not taken:
        return None
    names = abbreviated_list([name for name, _ in taken.most_common()], _MOST_NAMED)
    return f"It also takes {plural(taken.total(), 'request')} from {names}, none of them labelled."


def _scope_notes(evidence: TrialEvidence) -> Iterator[str]:
    change, asked = evidence.change, evidence.asked
    if asked.is_nearest:
        subject = abbreviated_list(change.edited, _MOST_NAMED) or "the skills"
        yield (
            f"The verdict is about the {plural(len(asked.probes), 'phrase')} nearest to {subject} "
            f"and any rivals, of {asked.clusters:,} in the logs."
        )
    elif 0 < len(asked.probes) < asked.clusters:
        yield (
            f"The requests are a random draw: {len(asked.probes):,} of the "
            f"{plural(asked.clusters, 'phrase')} in the logs."
        )
    if change.against == LOGS and asked.moves:
        yield (
            "This compares with the logged routes, so it includes every change since they were "
            "logged. For one change alone: --against REF"
        )
    for name in [name for name in change.edited if name in change.cut][:_MOST_NAMED]:
        yield f"{name} was tried as the logs show it: cut to {change.cut[name]:,} characters."
    if asked.unsteady:
        yield f"Left out {plural(asked.unsteady, 'phrase')} that went elsewhere when asked again."
    if asked.tests_left_out:
        tests = plural(asked.tests_left_out, "test")
        yield f"To save runs, {tests} did not run. For all of them: trigmine check"


def _test_changes(asked: Asked) -> TestChanges:
    by_effect: defaultdict[MoveEffect | None, dict[NamedTest, None]] = defaultdict(dict)
    for test, before, after in asked.tests:
        by_effect[_effect([test], before, after)][NamedTest(test.skill, test.phrase)] = None
    return TestChanges(len(asked.tests), tuple(by_effect["gain"]), tuple(by_effect["harm"]))


def _harm(evidence: TrialEvidence, gains: Mapping[int, Gain]) -> tuple[Harm, ...]:
    counts: defaultdict[str | None, Counter[Gain]] = defaultdict(Counter)
    examples: dict[str | None, str] = {}

    def count(belongs: str | None, wrong: str | None, gain: Gain, n: int, phrase: str) -> None:
        """A request for no skill concerns the skill that wrongly has it on one side."""
        counts[belongs or wrong][gain] += n
        if gain < 0 and phrase:
            examples.setdefault(belongs or wrong, phrase)

    moves, counted = evidence.asked.moves, set[str]()
    for number in sorted(gains, key=lambda number: -moves[number].probe.drawn):
        move, gain = moves[number], gains[number]
        belongs = next((one.belongs for one in evidence.known[number] if one.belongs), None)
        shown = "" if number in evidence.sampled else move.probe.phrase
        count(belongs, move.routes[gain < 0], gain, move.probe.drawn, shown)
        counted.update(map(key_digest, move.probe.keys))
    for test, before, after in evidence.asked.tests:
        if (gain := _GAINS.get(_effect([test], before, after), 0)) and test.digest not in counted:
            count(test.belongs, (after if gain < 0 else before).route, gain, 1, test.phrase)
            counted.add(test.digest)
    harm = (
        Harm(skill, own[-1], own[1], examples.get(skill))
        for skill, own in counts.items()
        if skill and own[-1] > own[1]
    )
    return tuple(sorted(harm, key=lambda one: (one.gained - one.lost, one.skill)))


def _route_moves(moves: Sequence[MovedProbe], gains: Mapping[int, Gain]) -> tuple[RouteMove, ...]:
    pairs: defaultdict[tuple[str | None, str | None], Counter[Gain]] = defaultdict(Counter)
    for number, move in enumerate(moves):
        pairs[move.routes][gains.get(number, 0)] += move.probe.drawn
    found = (RouteMove(*routes, own.total(), own[1], own[-1]) for routes, own in pairs.items())
    return tuple(sorted(found, key=lambda one: (-one.requests, one.before or "", one.after or "")))


def _listed_moves(evidence: TrialEvidence) -> tuple[Move, ...]:
    def effect(number: int, move: MovedProbe) -> MoveEffect | None:
        known = () if number in evidence.sampled else evidence.known.get(number, ())
        found = _effect(known, *_without_confidence(move))
        return found or ("ambiguous" if number in evidence.skipped else None)

    moves = (
        Move(move.probe.phrase, move.probe.requests, *move.routes, effect(number, move))
        for number, move in enumerate(evidence.asked.moves)
    )
    return tuple(sorted(moves, key=lambda move: (-move.requests, move.phrase)))
