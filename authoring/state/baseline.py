"""The baseline: how the checks came out in an earlier run, and what has changed since."""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from authoring.catalog.skills import Skill
from authoring.json_output import JSON_SCHEMA
from authoring.state.outcomes import Outcome, Transition, expects
from authoring.state.record_files import STATE_FOLDER
from authoring.wording import visible
from miner.records import Expectation

DEFAULT_BASELINE = STATE_FOLDER / "baseline.json"
FORMAT_VERSION = 1
STORED_FIELDS = ("skill", "name", "expects", "verdict", "router", "min_confidence")
Key = TypeVar("Key")
Value = TypeVar("Value")


@dataclass(frozen=True)
class Baseline:
    """The outcomes of an earlier run, by check layer."""

    layers: Mapping[str, Sequence[Outcome]] = field(default_factory=dict)
    # By skill, the digest of the description that was tested.
    descriptions: Mapping[str, str] = field(default_factory=dict)
    records_warnings: bool = False  # true for `lint --json`, false for the baseline of `check`
    is_merged: bool = False  # read from a file with git's conflict markers

    def compare(
        self, layer: str, now: Sequence[Outcome], *, allow_drift: bool = False
    ) -> list[Outcome]:
        """The outcomes in `now`, each with its transition from the baseline.

        A test with no earlier outcome from the same router is compared with another router's.
        """
        earlier = defaultdict(list)
        for key, old in _numbered(self.layers.get(layer, ())):
            earlier[key].append(old)

        def with_transition(key: object, new: Outcome) -> Outcome:
            olds = [old for old in earlier[key] if old.router == new.router] or earlier[key]
            return replace(new, transition=_transition(next(iter(olds), None), new, allow_drift))

        return [with_transition(key, new) for key, new in _numbered(now)]

    def fixed_failures(
        self, layer: str, now: Sequence[Outcome], skill: str | None
    ) -> list[Outcome]:
        """For a layer that reports only failures: the ones missing from `now`, marked as fixed."""
        current = {key for key, _ in _numbered(now)}
        return [
            replace(old, verdict="pass", transition="fixed")
            for key, old in _numbered(self.layers.get(layer, ()))
            if key not in current and skill in (None, old.skill)
        ]

    def has_passed(self, skill: Skill, *, by_replay: bool = False) -> bool:
        """Whether every row of the skill's fixture has passed with its current description.

        With `by_replay`, a row needs no recorded pass, unless the description has changed since
        the baseline. A recorded failure on a live router counts either way.
        """
        is_current = self.descriptions.get(skill.id) == description_digest(skill)
        by_replay &= is_current or skill.id not in self.descriptions
        recorded = defaultdict(list)
        for old in self.layers.get("triggers", ()):
            if old.skill == skill.id and is_current:
                recorded[old.name, old.expects].append(old)

        def passed(row: Expectation) -> bool:
            olds = recorded[row.phrase, expects(row.is_positive, row.route)]
            if any(old.failed and old.router != "replay" for old in olds):
                return False
            floors = (old.min_confidence or 0 for old in olds if old.verdict == "pass")
            return by_replay or any(floor >= row.min_confidence for floor in floors)

        return all(map(passed, skill.rows))

    def passing(self, skills: Iterable[Skill], tests: Iterable[Expectation]) -> list[Expectation]:
        """The tests that passed on a live router, with their skill's current description.

        A phrase does not count while any of its tests fails there.
        """
        current = {s.id for s in skills if self.descriptions.get(s.id) == description_digest(s)}
        outcomes = self.layers.get("triggers", ())
        live = [old for old in outcomes if old.router != "replay" and old.skill in current]
        failing = {old.name for old in live if old.failed}
        passed = {(old.skill, old.name, old.expects) for old in live if old.verdict == "pass"}
        return [
            test
            for test in tests
            if (test.skill, test.phrase, expects(test.is_positive, test.route)) in passed
            and test.phrase not in failing
        ]

    def updated(self, layer: str, now: Sequence[Outcome], skill: str | None) -> "Baseline":
        """The baseline with `now` as the layer's outcomes for `skill`, or for all skills if None.

        The outcomes of other skills, and of live routers that were not run, are kept.
        """
        renewed = {None, "replay", *(outcome.router for outcome in now)}
        old = self.layers.get(layer, ())
        kept = [one for one in old if skill not in (None, one.skill) or one.router not in renewed]
        return replace(self, layers={**self.layers, layer: [*kept, *now]})

    def without(self, tests: Collection[tuple[str, str, str]]) -> "Baseline":
        """The baseline without these tests, each given as (skill, name, expectation)."""
        layers = {
            layer: [one for one in some if (one.skill, one.name, one.expects) not in tests]
            for layer, some in self.layers.items()
        }
        return replace(self, layers=layers)

    def merged(self, theirs: "Baseline", base: "Baseline") -> "Baseline":
        """A three-way merge with another branch's baseline.

        If both changed an outcome, a pass wins, so that a merge cannot add a known failure.
        """

        def by_identity(side: Baseline, layer: str) -> dict[object, Outcome]:
            return {(key, one.router): one for key, one in _numbered(side.layers.get(layer, ()))}

        layers = {}
        for layer in {**self.layers, **theirs.layers}:
            ours, other, before = (by_identity(side, layer) for side in (self, theirs, base))
            merged = _three_way(ours, other, before, lambda a, b: b if b.verdict == "pass" else a)
            layers[layer] = list(merged.values())
        digests = _three_way(self.descriptions, theirs.descriptions, base.descriptions, min)
        return Baseline(layers, digests, is_merged=True)

    def text(self) -> str:
        """The file's JSON: one sorted line per outcome, for short diffs and few merge conflicts."""

        def block(lines: Iterable[str]) -> str:
            return ",".join(f"\n{line}" for line in sorted(lines)) + "\n"

        def line(layer: str, outcome: Outcome) -> str:
            kept = {
                key: value for key in STORED_FIELDS if (value := getattr(outcome, key)) is not None
            }
            return json.dumps({"layer": layer, **kept}, ensure_ascii=False)

        digests = (f'{json.dumps(name)}: "{digest}"' for name, digest in self.descriptions.items())
        lines = (line(layer, one) for layer, outcomes in self.layers.items() for one in outcomes)
        return (
            f'{{"schema": {JSON_SCHEMA}, "version": {FORMAT_VERSION},\n'
            f'"descriptions": {{{block(digests)}}},\n"outcomes": [{block(lines)}]}}\n'
        )


def description_digest(skill: Skill) -> str:
    text = visible(f"{skill.description}\n{skill.when_to_use}")
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def _numbered(outcomes: Iterable[Outcome]) -> Iterator[tuple[object, Outcome]]:
    """(key, outcome) pairs. Duplicates are numbered, so a repeat of a known failure is new."""
    seen = Counter[object]()
    for one in outcomes:
        identity = (one.skill, one.name, one.expects)
        seen[identity, one.router] += 1
        yield (identity, seen[identity, one.router]), one


def _transition(old: Outcome | None, new: Outcome, allow_drift: bool) -> Transition | None:
    if not new.failed:
        if not (old and old.failed and new.verdict == "pass") or old.is_unanswered:
            return None
        # A pass has a reason only if a `→ none` went to some other skill.
        return "rerouted" if new.reason else "fixed"
    # A test that the router did not answer last time is not a known failure. The exception is
    # replay, where "unknown" only means that the phrase was not in the logs.
    is_excused = old and old.verdict == "unknown" and new.router == "replay"
    if old and old.is_unanswered and not is_excused:
        return "still_failing" if new.is_expected_to_fail and new.verdict == "fail" else "failing"
    if new.verdict == "error":  # a router error is a new failure, even on a known misroute
        return "still_failing" if old and old.verdict == "error" else "broken"
    if old is None:
        return "still_failing" if new.is_expected_to_fail else "broken"
    if old.verdict != "pass":
        return "still_failing"
    is_same_test = old.min_confidence == new.min_confidence
    return "drifted" if allow_drift and new.router == "replay" and is_same_test else "broken"


def _three_way(
    ours: Mapping[Key, Value],
    theirs: Mapping[Key, Value],
    base: Mapping[Key, Value],
    choose: Callable[[Value, Value], Value],
) -> dict[Key, Value]:
    """Apply both sides' changes to `base`. Where both changed a value, `choose` takes one."""
    merged = {}
    for key in {**ours, **theirs}:
        one, other, before = ours.get(key), theirs.get(key), base.get(key)
        if before in (one, other):
            value = other if one == before else one
        else:
            value = choose(one, other) if one and other else one or other
        if value is not None:
            merged[key] = value
    return merged
