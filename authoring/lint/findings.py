"""The registry of lint rules, and the types for their findings and the lint report."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING

from authoring.catalog.folders import FIXTURE_FILE
from authoring.json_output import Json, JsonResult, with_schema
from authoring.state.baseline import Baseline
from authoring.state.outcomes import Outcome, finding_name
from miner.errors import Diagnostic, Severity

if TYPE_CHECKING:
    from authoring.lint.scope import Scope

FIXTURE = "FM-113"
STRUCTURE = "L1"
# The codes of an incomplete fixture, each with the list that is too short.
SHORT_LISTS = {"insufficient_positive": "positive", "insufficient_negative": "negative"}


@dataclass(frozen=True, slots=True)
class Problem:
    """A rule's raw result. Its text is unmasked, so it is shown only as a masked `Finding`."""

    path: Path
    line: int
    message: str
    evidence: str = ""  # the user's own text, whole: a secret cut in half would escape masking
    is_warning: bool = False  # a warning, even if its rule gives errors

    @classmethod
    def of(cls, found: Diagnostic) -> Problem:
        """Convert an error or a warning that came from reading a file."""
        return cls(Path(found.path or ""), found.line or 1, found.message)


RuleCheck = Callable[["Scope"], Iterable[Problem]]


@dataclass(frozen=True, slots=True)
class Rule:
    rule_id: str
    code: str
    severity: Severity  # for a production skill; others get only warnings
    suggestion: str
    check: RuleCheck


RULES: dict[str, Rule] = {}


def rule(rule_id: str, severity: Severity, suggestion: str) -> Callable[[RuleCheck], RuleCheck]:
    """Register a function as a lint rule. Its name is the code that users put in `lint_ignore`."""

    def register(check: RuleCheck) -> RuleCheck:
        RULES[check.__name__] = Rule(rule_id, check.__name__, severity, suggestion, check)
        return check

    return register


@dataclass(frozen=True, slots=True)
class Finding:
    skill: str | None  # None for an agent file or a folder
    rule_id: str
    code: str
    severity: Severity
    path: str
    line: int
    message: str
    evidence: str
    suggestion: str
    verdict: str = "needs_human"

    def outcome(self, baseline: Baseline) -> Outcome:
        """An incomplete fixture is a known failure if `baseline` accepts that there is none."""
        absent = (self.skill, finding_name("fixture_missing", str(FIXTURE_FILE), ""))
        is_just_started = self.code in SHORT_LISTS and any(
            (old.skill, old.name) == absent for old in baseline.layers.get("lint", ())
        )
        return Outcome(
            self.skill,
            finding_name(self.code, self.path, self.evidence),
            f"no {self.severity}",
            "fail",
            details=(f"{self.path}:{self.line}: {self.message}", self.suggestion),
            is_advisory=self.severity != "error",
            is_expected_to_fail=is_just_started,
        )


@dataclass(frozen=True)
class Repairs(JsonResult):
    """What repairing the layout changed, or would change."""

    diffs: dict[str, str]  # masked, by the fixture's path


@dataclass(frozen=True, slots=True)
class LintReport:
    findings: tuple[Finding, ...]
    skills: int
    ignored: int
    repairs: Repairs | None = None  # made before the check, if they were asked for
    # Set when compared with a baseline: one outcome for each finding, then one for each baseline
    # finding that has been fixed.
    outcomes: tuple[Outcome, ...] | None = None

    @property
    def new_findings(self) -> list[Finding]:
        """The findings that are new since the baseline, or all findings if there is no baseline."""
        if self.outcomes is None:
            return list(self.findings)
        pairs = zip(self.findings, self.outcomes, strict=False)
        return [finding for finding, outcome in pairs if outcome.transition == "broken"]

    @property
    def passed(self) -> bool:
        return all(finding.severity != "error" for finding in self.new_findings)

    def against(self, baseline: Baseline, skill: str | None) -> LintReport:
        now = [finding.outcome(baseline) for finding in self.findings]
        compared = (
            replace(one, transition=None)
            if one.is_advisory and not baseline.records_warnings
            else one
            for one in baseline.compare("lint", now)
        )
        return replace(self, outcomes=(*compared, *baseline.fixed_failures("lint", now, skill)))

    def count(self, severity: Severity) -> int:
        return sum(finding.severity == severity for finding in self.findings)

    def to_dict(self) -> Json:
        transitions: Json = {"fixed": [], "broken": [], "still_failing": []}
        for finding, one in zip_longest(self.findings, self.outcomes or ()):
            if one and one.transition:
                gone = one.reported_as or {"skill": one.skill, "message": one.name}
                transitions[one.transition].append(finding or gone)
        return with_schema(
            {
                "skills": self.skills,
                "errors": self.count("error"),
                "warnings": self.count("warning"),
                "ignored": self.ignored,
                "findings": self.findings,
                **({} if self.outcomes is None else {"baseline": transitions}),
            }
        )
