"""Sending logged requests to another router: which change route, and whether it does better."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Literal

from authoring.json_output import Json, JsonResult, not_in_json, with_schema
from authoring.routers.answers import RouterError
from authoring.routers.choice import RouterSpec, ask_router, choose_routers
from authoring.state.cases import load_cases
from miner.errors import TrigmineError
from miner.evidence.estimates import Accuracy, Difference, LabelledSample, is_right
from miner.records import Candidate, Decision, Expectation, failure_of
from miner.text.keys import key_digest, key_of, keys_of

if TYPE_CHECKING:
    from authoring.routers.options import RunOptions
    from authoring.state.samples import Estimate
    from authoring.workspace import Workspace

MoveEffect = Literal["harm", "gain", "still wrong", "ambiguous"]


@dataclass(frozen=True, slots=True)
class Move:
    phrase: str
    requests: int  # in its cluster
    before: str | None
    after: str | None
    effect: MoveEffect | None  # None if no label or fixture decides it
    rows: tuple[int, ...] = not_in_json()  # its cluster's rows, within one `Traffic`


@dataclass(frozen=True)
class Impact(JsonResult):
    asked: int  # clusters
    clusters: int  # all the clusters that could have been asked
    moved: tuple[Move, ...]  # most used first
    errors: Mapping[str, int]  # phrases without an answer, by cause; they are not moves

    @property
    def unlabelled(self) -> list[Move]:
        return [move for move in self.moved if move.effect is None]

    def by_pair(self) -> list[list[Move]]:
        """The moves grouped by old and new route.

        Groups, and the moves within each, are sorted by harmful moves and then by requests.
        """

        def urgency(moves: Sequence[Move]) -> tuple[int, int]:
            return -sum(m.effect == "harm" for m in moves), -sum(m.requests for m in moves)

        pairs: dict[object, list[Move]] = defaultdict(list)
        for move in sorted(self.moved, key=lambda move: urgency([move])):
            pairs[move.before, move.after].append(move)
        return sorted(pairs.values(), key=urgency)


@dataclass(frozen=True, slots=True)
class RouterComparison:
    """The logged routes and another router's, compared on the labelled sample.

    It holds no phrases, so that nobody can tune a router to the sample.
    """

    estimate: Estimate  # of the log
    compared: int  # labelled phrases that the router answered
    before: Accuracy
    after: Accuracy
    difference: Difference
    in_fixtures: int  # compared phrases that a fixture holds: the router may be tuned to them
    outside_fixtures: Difference  # gives no credit for fixing phrases that a fixture holds
    errors: Mapping[str, int]  # labelled phrases without an answer, by cause

    def to_dict(self) -> Json:
        def figures(difference: Difference) -> Json:
            return {
                "mended": difference.fixed,
                "broken": difference.broken,
                "gain": difference.gain,
                "could_be_chance": difference.could_be_chance,
            }

        fields = asdict(self) | {"outside_fixtures": figures(self.outside_fixtures)}
        del fields["estimate"], fields["difference"]
        return with_schema(self.estimate.to_dict() | {"router": fields | figures(self.difference)})


def find_impact(
    workspace: Workspace, router: RouterSpec | None, limit: int, seed: int, options: RunOptions
) -> Impact:
    from miner.evidence.sampling import probes

    traffic, effect_of = workspace.traffic(), _judge(workspace)
    traffic.require_complete()
    chosen, clusters = probes(traffic, limit, seed, workspace.settings.min_users)
    decisions, errors = _decide(workspace, router, [probe.phrase for probe in chosen], options)
    moved = [
        Move(
            p.phrase,
            p.requests,
            p.logged.route,
            now.route,
            effect_of(p.keys, p.logged, now),
            p.rows,
        )
        for p in chosen
        if (now := decisions.get(p.phrase)) is not None
        # Of the several skills that a request used, a router need only name one.
        and not any(is_right(now, route) for route in p.logged.skills or [None])
        # The logs do not show a skill that was already loaded, so naming it is no change.
        and min(p.rows) not in traffic.clusters_with_skill_available.get(now.route or "", ())
    ]
    return Impact(len(chosen), clusters, tuple(moved), errors)


def candidates_of(workspace: Workspace, impact: Impact) -> list[Candidate]:
    """Candidates for the moves that no label or fixture decides. The new route is the guess."""
    clusters = workspace.traffic().describe([move.rows for move in impact.unlabelled])
    return [
        Candidate(
            "missed" if move.after else "suspect",
            cluster,
            why=f"the other router sends it to {move.after or 'no skill'}",
            score=move.requests,
            guesses=(move.after,) if move.after else (),
        )
        for move, cluster in zip(impact.unlabelled, clusters, strict=True)
    ]


def compare_on_sample(
    workspace: Workspace,
    router: RouterSpec,
    sample: LabelledSample,
    phrases: Mapping[str, str],
    estimate: Estimate,
    options: RunOptions,
) -> RouterComparison:
    """`phrases` maps each digest in the sample to its phrase."""
    if not sample.labels:
        raise TrigmineError(
            "No sample of these logs has labels yet. Label one in a terminal: trigmine accuracy"
        )
    asked = {digest: phrases[digest] for digest in sample.labels if digest in phrases}
    decisions, errors = _decide(workspace, router, asked.values(), options)
    if gone := len(sample.labels) - len(asked):
        errors["no longer in the logs"] = gone
    after = {digest: decisions[phrase] for digest, phrase in asked.items() if phrase in decisions}
    paired = replace(sample, labels={digest: sample.labels[digest] for digest in after})
    tested = _fixture_rows(workspace)
    known = [digest for digest in after if key_of(asked[digest]) in tested]
    return RouterComparison(
        estimate,
        len(after),
        paired.accuracy(),
        paired.accuracy(after),
        paired.difference(after),
        len(known),
        paired.difference(after, no_credit=frozenset(known)),
        errors,
    )


def _decide(
    workspace: Workspace, router: RouterSpec | None, phrases: Iterable[str], options: RunOptions
) -> tuple[dict[str, Decision], dict[str, int]]:
    """The router's decisions, with skills named as in the logs, and its error counts by cause."""
    from miner.store.rollup import skills_by_spelling

    if choose_routers(workspace, router or ())[0][0] == "replay":
        raise RouterError("This compares a live router with the logs. Name one with --router.")
    if not (asked := list(phrases)):
        return {}, {}
    answers = ask_router(workspace, router, asked, options)
    skills = {
        phrase: answer.decision.skills for phrase, answer in answers.items() if answer.decision
    }
    errors = Counter(
        answer.error or "not in the logs" for answer in answers.values() if not answer.decision
    )
    if not skills:
        raise RouterError(f"The router answered no phrase: {next(iter(errors))}. Check it.")
    names = skills_by_spelling(set[str]().union(*skills.values()), workspace.traffic().store.query)
    decisions = {
        phrase: Decision(tuple(name for spelling in spellings for name in names[spelling]))
        for phrase, spellings in skills.items()
    }
    return decisions, dict(errors.most_common())


def _fixture_rows(workspace: Workspace) -> dict[str, list[Expectation]]:
    """The catalog's fixture rows, grouped by key."""
    rows, by_key = workspace.catalog.expectations(), defaultdict(list)
    for row, key in zip(rows, keys_of([row.phrase for row in rows]), strict=True):
        by_key[key].append(row)
    return by_key


def _judge(
    workspace: Workspace,
) -> Callable[[Sequence[str], Decision, Decision], MoveEffect | None]:
    """A function that gives a move's effect.

    It judges by the first of the cluster's keys that has a label or a fixture row.
    """
    rows, cases = _fixture_rows(workspace), load_cases(workspace, workspace.traffic())
    labels = {member: label.belongs for label in cases.labels() for member in label.members}
    ambiguous = {m for case in cases.all() if case.label == "ambiguous" for m in case.members}

    def passes(key: str, decision: Decision) -> bool:
        if (digest := key_digest(key)) in labels:
            return is_right(decision, labels[digest])
        return not any(failure_of(row, decision) for row in rows[key])

    def effect_of(keys: Sequence[str], before: Decision, after: Decision) -> MoveEffect | None:
        for key in keys:
            if key in rows or key_digest(key) in labels:
                effect = _EFFECTS.get((passes(key, before), passes(key, after)))
                # Tests that only say "not here" cannot tell whether another skill is right.
                has_route = key_digest(key) in labels or any(row.route for row in rows[key])
                return None if effect == "gain" and after.skills and not has_route else effect
        return None if ambiguous.isdisjoint(map(key_digest, keys)) else "ambiguous"

    return effect_of


# Keyed by (passed before, passed after). (True, True) has no effect: it happens when the only test
# is a `→ none` negative of a third skill.
_EFFECTS: dict[tuple[bool, bool], MoveEffect] = {
    (True, False): "harm",
    (False, True): "gain",
    (False, False): "still wrong",
}
