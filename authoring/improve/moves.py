"""Asking the router before and after a change, to find the requests that move."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice

from authoring.improve.seen import KnownRequest, Seen
from authoring.improve.sides import Answers, LiveRouter, open_sides
from authoring.improve.versions import TriedChange
from authoring.routers.decisions import decisions_as_logged, errors_in
from authoring.routers.options import DEFAULT_AGENT_PROBES, DEFAULT_PROBES, ProbeDraw
from authoring.workspace import Workspace
from miner.evidence.estimates import is_right
from miner.records import Decision, Probe
from miner.text.keys import key_digest, keys_of

_AGENT_POOL = 5000  # the clusters among which the nearest are looked for
_MOST_AGENT_TESTS = 20


@dataclass(frozen=True, slots=True)
class MovedProbe:
    probe: Probe
    before: Decision
    after: Decision

    @property
    def digest(self) -> str:
        return key_digest(self.probe.keys[0])

    @property
    def routes(self) -> tuple[str | None, str | None]:
        """Before and after. Of several skills, each is one that the other side lacks, if any is."""

        def own(one: Decision, other: Decision) -> str | None:
            return next((skill for skill in one.skills if skill not in other.skills), one.route)

        return own(self.before, self.after), own(self.after, self.before)


@dataclass(frozen=True)
class Asked:
    """What the router did with the requests and the tests."""

    probes: Sequence[Probe] = ()
    clusters: int = 0  # all that could have been asked
    is_nearest: bool = False  # the probes are the nearest, and no random draw
    moves: Sequence[MovedProbe] = ()
    tests: Sequence[tuple[KnownRequest, Decision, Decision]] = ()  # with before and after
    tests_left_out: int = 0
    unsteady: int = 0  # phrases that differed, and got another answer when asked again
    errors: Mapping[str, int] = field(default_factory=dict)  # phrases left out, by cause
    newly_unanswered: int = 0  # requests with an answer only before, less those with one only after


def ask_both(
    workspace: Workspace,
    router: LiveRouter,
    change: TriedChange,
    seen: Seen,
    rivals: Sequence[str],
    draw: ProbeDraw,
) -> Asked:
    from miner.evidence.probes import draw_probes  # loads numpy

    traffic, min_users = workspace.traffic(), workspace.settings.min_users
    limit = draw.limit or (DEFAULT_AGENT_PROBES if router.is_agent else DEFAULT_PROBES)
    pool_size = max(limit, _AGENT_POOL) if router.is_agent else limit
    probes, clusters = draw_probes(traffic, pool_size, draw.seed, min_users)
    tests = every_test = seen.tests(probes)
    logged: dict[str, Decision] = {}
    if change.before is None:  # only the tests that the logs have a route for can be compared
        keys = keys_of([test.phrase for test in tests])
        latest = traffic.latest_decisions(keys)
        logged = {
            t.digest: latest[key] for t, key in zip(tests, keys, strict=True) if key in latest
        }
        tests = [test for test in tests if test.digest in logged]
    is_nearest = router.is_agent and len(probes) > limit
    if is_nearest:
        probes = _nearest(workspace, [p for p in probes if p not in seen], change, rivals, limit)
    if router.is_agent:
        tests = _closest_tests(tests, change.edited, rivals, min(limit, _MOST_AGENT_TESTS))
    sent = [test.unmasked_phrase if router.takes_unmasked else test.phrase for test in tests]
    phrases = list(dict.fromkeys([*(probe.phrase for probe in probes), *sent]))
    if not phrases:
        return Asked(clusters=clusters)
    with open_sides(router, change, phrases) as ask:
        first = _Round(ask(phrases, False), workspace)
        moves = [
            MovedProbe(probe, *pair)
            for probe in probes
            if (pair := first.pair(probe.phrase, probe.logged))
            and (_differ(*pair) if change.before else _left_logged(workspace, probe, pair[1]))
        ]
        outcomes = [
            (test, phrase, *pair)
            for test, phrase in zip(tests, sent, strict=True)
            if (pair := first.pair(phrase, logged.get(test.digest)))
        ]
        differing = dict.fromkeys(move.probe.phrase for move in moves) | dict.fromkeys(
            phrase for test, phrase, old, new in outcomes if test.passing(old) != test.passing(new)
        )
        second = _Round(ask(list(differing), True) if differing else [], workspace)
    unconfirmed = {phrase for phrase in differing if not second.repeats(first, phrase)}
    return Asked(
        probes,
        clusters,
        is_nearest,
        [move for move in moves if move.probe.phrase not in unconfirmed],
        [(test, old, new) for test, phrase, old, new in outcomes if phrase not in unconfirmed],
        len(every_test) - len(tests) if change.before else 0,
        len(unconfirmed - second.unanswered.keys()),
        errors_in(first.unanswered | second.unanswered),
        first.newly_unanswered(probes),
    )


class _Round:
    """One answer to each phrase from each live version."""

    def __init__(self, sides: Sequence[Answers], workspace: Workspace) -> None:
        self._sides = [decisions_as_logged(answers, workspace) for answers in sides]
        self.unanswered: Answers = {
            phrase: answer
            for side in sides
            for phrase, answer in side.items()
            if not answer.decision
        }

    def pair(self, phrase: str, logged: Decision | None) -> tuple[Decision, Decision] | None:
        """The decisions before and after. `logged` is the first if only one version is live."""
        *_, before, after = logged, *(side.get(phrase) for side in self._sides)
        return (before, after) if before and after else None

    def repeats(self, other: "_Round", phrase: str) -> bool:
        return phrase not in self.unanswered and not any(
            _differ(own[phrase], theirs[phrase])
            for own, theirs in zip(self._sides, other._sides, strict=True)
        )

    def newly_unanswered(self, probes: Iterable[Probe]) -> int:
        *before, after = self._sides
        return sum(
            probe.drawn * (all(probe.phrase in side for side in before) - (probe.phrase in after))
            for probe in probes
        )


def _differ(one: Decision, other: Decision) -> bool:
    return set(one.skills) != set(other.skills)


def _left_logged(workspace: Workspace, probe: Probe, now: Decision) -> bool:
    # Of the several skills that a request used, a router need only name one.
    if any(is_right(now, route) for route in probe.logged.skills or [None]):
        return False
    # The logs do not show a skill that was already loaded, so naming it is no change.
    available = workspace.traffic().clusters_with_skill_available
    return probe.cluster not in available.get(now.route or "", ())


def _nearest(
    workspace: Workspace,
    probes: Sequence[Probe],
    change: TriedChange,
    rivals: Sequence[str],
    limit: int,
) -> list[Probe]:
    from miner.ranking.nearest import nearest_probes

    skills = change.edited or tuple(change.after.skills)
    texts = []
    for name in skills:
        old, new = change.texts(name)
        texts.append((f"{name} {old or new}", f"{name} {new or old}"))
    current = (change.after.skills[name] for name in skills if name in change.after.skills)
    texts += (
        (row.phrase, row.phrase) for skill in current for row in skill.rows if row.is_positive
    )
    embedder = workspace.embedder
    with workspace.progress() as progress:
        return nearest_probes(probes, texts, skills, rivals, limit, embedder, progress)


def _closest_tests(
    tests: Sequence[KnownRequest], edited: Sequence[str], rivals: Sequence[str], most: int
) -> list[KnownRequest]:
    """The tests of the edited skills, then those of their rivals, up to `most` phrases."""
    own = [test for test in tests if not edited or {test.skill, test.belongs} & {*edited}]
    near = [*own, *(test for test in tests if test.belongs in rivals)]
    phrases = set(islice(dict.fromkeys(test.phrase for test in near), most))
    return [test for test in tests if test.phrase in phrases]
