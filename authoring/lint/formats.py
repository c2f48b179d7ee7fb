"""Findings as text for a person, as ISSUE blocks, as GitHub annotations and as JSON."""

import json
from collections.abc import Iterator
from dataclasses import asdict

import click

from authoring.lint.findings import Finding
from authoring.lint.run import LintReport
from authoring.terminal import plural, visible

SHORT_REPORT = 40  # up to this many findings, every one is listed
SHOWN_FOR_A_CODE = 3
_EVIDENCE_WIDTH = 100
_COLORS = {"error": "red", "warning": "yellow"}
_GITHUB_MESSAGE = str.maketrans({"%": "%25"})
_GITHUB_PROPERTY = str.maketrans({"%": "%25", ":": "%3A", ",": "%2C", "\r": "%0D", "\n": "%0A"})


def as_json(report: LintReport) -> dict[str, object]:
    return {
        "skills": report.skills,
        "errors": report.count("error"),
        "warnings": report.count("warning"),
        "ignored": report.ignored,
        "findings": [asdict(finding) for finding in report.findings],
    }


def summary(report: LintReport) -> str:
    counts = (
        f"{plural(report.count('error'), 'error')}, {plural(report.count('warning'), 'warning')}"
    )
    ignored = f" {report.ignored:,} more ignored by lint_ignore." if report.ignored else ""
    return f"Checked {plural(report.skills, 'skill')}: {counts}.{ignored}"


def text_lines(report: LintReport, *, show_all: bool) -> Iterator[str]:
    """By code, so that a fault of two hundred files takes a few lines; errors last, in sight."""
    groups: dict[tuple[bool, str], list[Finding]] = {}
    for finding in report.findings:
        groups.setdefault((finding.severity == "error", finding.code), []).append(finding)
    is_cut = not show_all and len(report.findings) > SHORT_REPORT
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
    for number, finding in enumerate(report.findings, 1):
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
            # A clock would make two runs differ.
            "opened_at": "null",
            "updated_at": "null",
        }
        yield "ISSUE"
        yield from (f"{key + ':':<16} {value}" for key, value in fields.items())
        yield ""


def github_lines(report: LintReport) -> Iterator[str]:
    for finding in report.findings:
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
