"""`trigmine lint`: check fixtures and skills, and repair the layout of fixtures."""

import json
import os
import sys
from collections.abc import Iterable, Iterator

import click

from authoring.cli import terminal
from authoring.cli.options import catalog_options, json_option, skill_argument
from authoring.lint.findings import Finding, LintReport
from authoring.project import Project
from authoring.state.outcomes import TRANSITION_TITLES, transition_counts
from authoring.wording import plural, visible

SHORT_REPORT = 40  # up to this many findings, every one is listed
SHOWN_FOR_A_CODE = 3
_SHOWN_FOR_A_TRANSITION = 10
_EVIDENCE_WIDTH = 100
_COLORS = {"error": "red", "warning": "yellow"}
_GITHUB_MESSAGE = str.maketrans({"%": "%25"})
_GITHUB_PROPERTY = str.maketrans({"%": "%25", ":": "%3A", ",": "%2C", "\r": "%0D", "\n": "%0A"})
CHECK_FAILED = 1


@click.command()
@skill_argument("skill", required=False)
@click.option("--fix", is_flag=True, help="Repair layout, never phrases; report what is left.")
@click.option("--diff", is_flag=True, help="Print what --fix would change, and write nothing.")
@click.option(
    "--strict", is_flag=True, help="Report SKILL.md keys outside the Agent Skills format."
)
@click.option(
    "--baseline",
    metavar="FILE",
    type=click.Path(dir_okay=False),
    help="Compare with an earlier --json: report, and fail for, only what is new.",
)
@click.option("--all", "show_all", is_flag=True, help="List every finding of a long report.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "issues", "github"]),
    help="Text (the default), ISSUE blocks, or GitHub annotations.",
)
@json_option("Print the findings as one JSON object.")
@catalog_options
def lint(
    project: Project,
    *,
    skill: str | None,
    fix: bool,
    diff: bool,
    strict: bool,
    baseline: str | None,
    show_all: bool,
    form: str | None,
    as_json: bool,
) -> None:
    """Check the fixture and SKILL.md of every skill, or of one SKILL.

    Exits with 1 if there is an error. A skill whose status is draft or scaffold gets only
    warnings.
    """
    if sum((diff, as_json, form is not None)) > 1:
        raise click.UsageError("--diff, --json and --format each choose the output. Give one.")
    if diff:
        diffs = project.lint_diff(skill).diffs
        _print(map(visible, "".join(diffs.values()).split("\n")[:-1]))
        click.echo(f"Would repair the layout of {plural(len(diffs), 'fixture')}.", err=True)
        return
    report = project.lint(skill, strict=strict, fix=fix, baseline=baseline)
    if report.repairs:
        repaired = plural(len(report.repairs.diffs), "fixture")
        click.echo(f"Repaired the layout of {repaired}.", err=True)
    if as_json:
        terminal.print_json(report.to_dict())
    elif form in (None, "text"):
        _print(text_lines(report, show_all=show_all))
    else:
        _print(issue_lines(report) if form == "issues" else github_lines(report))
        click.echo(summary(report), err=True)
    if not report.passed:
        sys.exit(CHECK_FAILED)


def _print(lines: Iterable[str]) -> None:
    text = "".join(f"{line}\n" for line in lines)
    click.echo(text, nl=False, color=False if os.environ.get("NO_COLOR") else None)


def summary(report: LintReport) -> str:
    counts = (
        f"{plural(report.count('error'), 'error')}, {plural(report.count('warning'), 'warning')}"
    )
    ignored = f" {report.ignored:,} more ignored by lint_ignore." if report.ignored else ""
    since = ""
    if (outcomes := report.outcomes) is not None:
        since = f" Since the baseline: {transition_counts(outcomes) or 'no change'}."
    return f"Checked {plural(report.skills, 'skill')}: {counts}.{ignored}{since}"


def text_lines(report: LintReport, *, show_all: bool) -> Iterator[str]:
    """The findings grouped by code, so that a problem in two hundred files takes a few lines.

    Errors come last, where they stay on the screen.
    """
    groups: dict[tuple[bool, str], list[Finding]] = {}
    for finding in (new := report.new_findings):
        groups.setdefault((finding.severity == "error", finding.code), []).append(finding)
    is_cut = not show_all and len(new) > SHORT_REPORT
    for transition in ("still_failing", "fixed"):
        titles = [
            outcome.title for outcome in report.outcomes or () if outcome.transition == transition
        ]
        if titles:
            yield f"{TRANSITION_TITLES[transition].capitalize()} ({len(titles):,})"
            shown = (
                titles
                if show_all or len(titles) <= _SHOWN_FOR_A_TRANSITION
                else titles[:SHOWN_FOR_A_CODE]
            )
            yield from (visible(f"  {title}") for title in shown)
            if more := len(titles) - len(shown):
                yield f"  ... and {more:,} more (--all lists them)"
            yield ""
    for _, findings in sorted(groups.items()):
        first = findings[0]
        title = click.style(f"{first.severity}: {first.code}", _COLORS[first.severity], bold=True)
        yield f"{title} ({len(findings):,})"
        is_long = is_cut and len(findings) > SHOWN_FOR_A_CODE + 1
        for finding in findings[:SHOWN_FOR_A_CODE] if is_long else findings:
            yield visible(f"  {finding.path}:{finding.line}: {_sentence(finding)}")
        if is_long:
            yield f"  ... and {len(findings) - SHOWN_FOR_A_CODE:,} more (--all lists them)"
        yield f"  {first.suggestion}"
        yield ""
    yield summary(report)


def issue_lines(report: LintReport) -> Iterator[str]:
    for number, finding in enumerate(report.new_findings, 1):
        fields = {
            "id": f"ISS-{number:03}",
            "rule_id": finding.rule_id,
            "severity": finding.severity,
            "category": finding.code,
            "location": _quoted(f"{finding.path}:{finding.line}"),
            "evidence": _quoted(finding.evidence or finding.message),
            "description": _quoted(finding.message),
            "suggestion": _quoted(finding.suggestion),
            "verdict": finding.verdict,
            "auto_fix_applied": "false",
            "resolution": "null",
            # Timestamps would make the output of two runs differ.
            "opened_at": "null",
            "updated_at": "null",
        }
        yield "ISSUE"
        yield from (f"{key + ':':<16} {value}" for key, value in fields.items())
        yield ""


def github_lines(report: LintReport) -> Iterator[str]:
    for finding in report.new_findings:
        file = visible(finding.path.translate(_GITHUB_PROPERTY))
        place = f"file={file},line={finding.line},title={finding.rule_id} {finding.code}"
        message = visible(f"{_sentence(finding).removesuffix('.')}. {finding.suggestion}")
        yield f"::{finding.severity} {place}::{message.translate(_GITHUB_MESSAGE)}"


def _sentence(finding: Finding) -> str:
    evidence = finding.evidence
    if len(evidence) > _EVIDENCE_WIDTH:
        evidence = f"{evidence[:_EVIDENCE_WIDTH]}..."
    return f"{finding.message}: {evidence}" if evidence else finding.message


def _quoted(text: str) -> str:
    """A double-quoted string on one line, which JSON and YAML both read."""
    return json.dumps(visible(text), ensure_ascii=False)
