"""The requests that whoever made a change may have seen. A change can be fitted to them, so in a
trial they are tests, and no evidence that it is better.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

from authoring.improve.versions import TriedChange
from authoring.state.cases import load_cases
from authoring.state.trials import TrialRecord
from authoring.testing.judging import SuiteRow, exact_phrase
from authoring.testing.run import choose_suites
from authoring.workspace import Workspace
from miner.evidence.estimates import is_right
from miner.records import Decision, Probe, failure_of
from miner.text.keys import key_digest, key_of, keys_of
from miner.text.runs import runs_in

QUOTED_RUN = 40  # bytes, or about seven words

# "rerouted": a `→ none` that passes because yet another skill took it, which may be as wrong.
Passing = Literal["pass", "rerouted", "fail"]


@dataclass(frozen=True, slots=True)
class KnownRequest:
    """A phrase whose right route is known, from a test or a label."""

    skill: str | None  # whose test it is, or where its label says that it belongs
    phrase: str
    unmasked_phrase: str
    digest: str
    belongs: str | None  # None for no skill, and for a test that only says "not here"
    passing: Callable[[Decision], Passing]


class Seen:
    def __init__(
        self, workspace: Workspace, change: TriedChange, trials: Iterable[TrialRecord]
    ) -> None:
        """`trials` are the earlier ones whose verdicts may have shaped this change."""
        self._workspace, traffic = workspace, workspace.traffic()
        cases = load_cases(workspace, traffic)
        groups = [(sorted(label.members), label.belongs) for label in cases.labels()]
        self._ambiguous = {m for c in cases.all() if c.label == "ambiguous" for m in c.members}
        self._digests = {m for c in cases.all() if c.status == "ratified" for m in c.members}
        for trial in trials:
            labelled = (one for one in trial.answers.values() if one.verdict == "labelled")
            groups += (([answer.digest], answer.belongs) for answer in labelled)
            self._digests |= trial.answers.keys() | trial.reused
        self._groups = groups
        self._labels = {digest: belongs for members, belongs in groups[::-1] for digest in members}
        rows = [
            row for suite in choose_suites(workspace, None, every_set=True) for row in suite.rows
        ]
        digests = map(key_digest, keys_of([row.phrase for row in rows]))
        self._tests = list(map(_known_by_test, rows, digests))
        self._tests_by_digest: dict[str, list[KnownRequest]] = {}
        for test in self._tests:
            self._tests_by_digest.setdefault(test.digest, []).append(test)
        self._digests |= self._ambiguous | self._labels.keys() | self._tests_by_digest.keys()
        self._texts = [
            (f" {key_of(old or '')} ", f" {key_of(new or '')} ")
            for old, new in map(change.texts, change.edited)
        ]
        self._runs = set[str]().union(
            *(runs_in(old, QUOTED_RUN) ^ runs_in(new, QUOTED_RUN) for old, new in self._texts)
        )

    def __contains__(self, probe: Probe) -> bool:
        is_on_record = not self._digests.isdisjoint(map(key_digest, probe.keys))
        return is_on_record or bool(probe.corrected_to) or self._is_quoted(probe)

    def is_ambiguous(self, probe: Probe) -> bool:
        return not self._ambiguous.isdisjoint(map(key_digest, probe.keys))

    def known_of(self, probe: Probe) -> list[KnownRequest]:
        """What a label, the tests or else a user's correction say of the probe's requests."""
        for digest in map(key_digest, probe.keys):
            if digest in self._labels:
                return [known_by_label(probe.phrase, digest, self._labels[digest])]
            if digest in self._tests_by_digest:
                return self._tests_by_digest[digest]
        digest = key_digest(probe.keys[0])
        return [known_by_label(probe.phrase, digest, probe.corrected_to)] * bool(probe.corrected_to)

    def tests(self, probes: Sequence[Probe]) -> list[KnownRequest]:
        """The catalog's tests, then a phrase for each label or correction that has no test."""
        from miner.evidence.sampling import phrases_of  # loads numpy

        untested = [one for one in self._groups if self._tests_by_digest.keys().isdisjoint(one[0])]
        digests = {digest for members, _ in untested for digest in members}
        traffic, min_users = self._workspace.traffic(), self._workspace.settings.min_users
        logged = phrases_of(traffic, digests, min_users) if digests else {}
        labels: dict[str, KnownRequest] = {}
        for members, _ in untested:
            if digest := next((one for one in members if one in logged), None):
                labels[digest] = known_by_label(logged[digest], digest, self._labels[digest])
        for probe in probes:
            if probe.corrected_to and self._digests.isdisjoint(map(key_digest, probe.keys)):
                labels |= {known.digest: known for known in self.known_of(probe)}
        return [*self._tests, *labels.values()]

    def _is_quoted(self, probe: Probe) -> bool:
        """Whether the edit adds or removes the request's text, or a long run of it."""
        if not self._texts:
            return False
        wholes = [f" {key} " for key in probe.keys]
        if any((key in old) != (key in new) for key in wholes for old, new in self._texts):
            return True
        return not self._runs.isdisjoint(runs_in(probe.keys[0], QUOTED_RUN))


def known_by_label(phrase: str, digest: str, belongs: str | None) -> KnownRequest:
    def passing(decision: Decision) -> Passing:
        return "pass" if is_right(decision, belongs) else "fail"

    return KnownRequest(belongs, phrase, phrase, digest, belongs, passing)


def _known_by_test(row: SuiteRow, digest: str) -> KnownRequest:
    exact = exact_phrase(row)
    return KnownRequest(row.skill, row.phrase, exact, digest, row.route, partial(_passing, row))


def _passing(row: SuiteRow, decision: Decision) -> Passing:
    if failure_of(row, decision):
        return "fail"
    return "rerouted" if row.route is None and decision.skills else "pass"
