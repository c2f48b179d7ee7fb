"""Run every lint rule, set each finding's severity and mask it. Also repair fixture layouts."""

from functools import partial
from pathlib import Path

import authoring.lint.rules  # noqa: F401 (fills RULES)
from authoring.files import FileError, read_exact, unified_diff, update_file
from authoring.fixtures.repair import repair
from authoring.lint.findings import RULES, Finding, LintReport, Repairs
from authoring.lint.scope import Scope
from authoring.setting_values import ConfigError
from authoring.wording import visible
from authoring.workspace import Workspace
from miner.errors import did_you_mean


def lint(workspace: Workspace, skill: str | Path | None, *, strict: bool, fix: bool) -> LintReport:
    _refuse_unknown_codes(workspace)
    repairs = repair_layouts(workspace, skill, write=True) if fix else None
    scope = Scope(workspace, skill, strict)
    owners = {path: s for s in scope.skills for path in (s.fixture_path, s.path)}
    owners |= {path: evals.skill for evals in scope.evals for path in evals.paths}
    findings, ignored = [], 0
    for rule in RULES.values():
        for problem in rule.check(scope):
            if rule.code in workspace.settings.lint_ignore:
                ignored += 1
                continue
            owner = owners.get(problem.path)
            is_warning = problem.is_warning or (owner and not owner.is_production)
            findings.append(
                Finding(
                    skill=owner.id if owner else None,
                    rule_id=rule.rule_id,
                    code=rule.code,
                    severity="warning" if is_warning else rule.severity,
                    path=scope.show_path(problem.path),
                    line=problem.line,
                    message=scope.mask(problem.message),
                    evidence=scope.mask(problem.evidence),
                    suggestion=rule.suggestion,
                )
            )
    findings.sort(key=lambda f: (f.path, f.line, f.code, f.message, f.evidence))
    return LintReport(tuple(findings), len(scope.skills), ignored, repairs)


def repair_layouts(workspace: Workspace, skill: str | Path | None, *, write: bool) -> Repairs:
    """Repair each fixture's layout. A fixture that cannot be repaired is skipped with a warning."""
    _refuse_unknown_codes(workspace)
    scope, diffs = Scope(workspace, skill), {}
    # Some fixtures that cannot be parsed can still be repaired.
    for path in (s.fixture_path for s in scope.skills if s.fixture or s.fixture_error):
        name = scope.show_path(path)
        try:
            before, encoding = read_exact(path)
            if encoding != "utf-8":
                # The file would be written back in that encoding, but without its byte order mark.
                raise FileError(f"it is {encoding.upper()}. Save it as UTF-8.", path)
            after = repair(before, path)
            if write and after != before:
                before, after = update_file(path, partial(repair, path=path))
        except FileError as error:
            workspace.warn(f"not repaired: {workspace.show_diagnostic(error.diagnostic)}")
            continue
        if after != before:
            lines = unified_diff(before, after, visible(name)).split("\n")[:-1]
            lines[2:] = (line[0] + scope.mask(line[1:]) for line in lines[2:])
            diffs[name] = "".join(f"{line}\n" for line in lines)
    if write:
        workspace.reload_catalog()
    return Repairs(diffs)


def _refuse_unknown_codes(workspace: Workspace) -> None:
    for code in workspace.settings.lint_ignore:
        if code not in RULES:
            hint = did_you_mean(code, RULES, most=1).strip() or f"Codes: {', '.join(RULES)}."
            raise ConfigError(
                f"lint_ignore has the unknown code {code!r}. {hint}", workspace.settings.path
            )
