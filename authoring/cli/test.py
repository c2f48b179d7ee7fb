"""`trigmine test`: run fixtures against a router."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from authoring.cli import terminal
from authoring.cli.main import fail
from authoring.cli.options import (
    json_option,
    junit_option,
    mining_options,
    skill_argument,
    verbose_option,
)
from authoring.cli.router_options import router_options
from authoring.lint.findings import FIXTURE
from authoring.outputs import Outputs
from authoring.project import Project
from authoring.state.outcomes import transition_counts, transition_lines
from authoring.testing.advice import advice_lines
from authoring.testing.explanations import counts_text, explain, score_lines
from authoring.testing.report import TriggerReport
from authoring.testing.trigger_results import MISMATCH, RouterResult, SkillResult
from authoring.wording import abbreviated_list, plural, shortened, visible
from miner.errors import TrigmineError

_MAX_NAMED = 10
_MAX_EXPLAINED = 20  # failures; later skills get one line each


def report_lines(report: TriggerReport, *, list_passes: bool) -> Iterator[str]:
    """The report as text. With a baseline, only changes are listed, unless `list_passes`."""
    for router in report.routers:
        yield f"Router: {router.router}"
        yield ""
        yield from _cause_lines(router)
        skills = report.skills_of(router)
        if list_passes or not report.has_baseline:
            yield from _catalog_lines(skills, list_passes)
            yield ""
        own = [outcome for outcome in report.outcomes if outcome.router == router.router]
        yield from transition_lines(own, most=None if list_passes else _MAX_EXPLAINED)
        yield from _summary(router, skills)
        if report.has_baseline:
            yield f"Since the baseline: {transition_counts(own) or 'no change'}."
        yield ""
    if names := report.without_fixture:
        yield f"No fixture, so not run: {abbreviated_list(names, _MAX_NAMED)}."
    if report.swept is not None:
        yield f"Set classifier_version in {plural(len(report.swept), 'fixture')}."
    has_mismatch = any(one.blocks and one.verdict == "fail" for one in report.outcomes)
    yield "Passed." if report.passed else f"Failed: {MISMATCH}." if has_mismatch else "Failed."


def _cause_lines(router: RouterResult) -> Iterator[str]:
    if not router.causes:
        return
    yield "Failures by cause"
    width = len(f"{router.causes[0].tests:,}")
    for one in router.causes:
        yield f"  {one.tests:>{width},} {one.cause}" + (one.detail and f" ({one.detail})")
    yield ""


def _catalog_lines(skills: list[SkillResult], list_passes: bool) -> Iterator[str]:
    explained = left_out = 0
    for skill in skills:
        heading, *details = _skill_lines(skill, list_passes)
        failures = sum(row.failed for row in skill.rows)
        yield heading
        if list_passes or explained < _MAX_EXPLAINED or not failures:
            explained += failures
            yield from details
        else:
            left_out += failures
    if left_out:
        yield f"{plural(left_out, 'failure')} not listed. Name a SKILL, or pass --verbose."


def _skill_lines(skill: SkillResult, list_passes: bool) -> Iterator[str]:
    rows = skill.rows
    status = "PASS" if skill.passed else "UNTESTED"
    if skill.failed:
        status = "FAIL" if skill.is_production else "WARN"
    draft = "" if skill.is_production else " (draft)"
    passes = sum(row.passed for row in rows)
    counted = sum(row.verdict != "unavailable" for row in rows)
    tally = skill.error or f"{passes} of {plural(counted, 'phrase')} passed"
    yield f"{status} {skill.skill_id}{draft}: {tally}"
    for row in rows:
        if list_passes or row.has_warning or not row.passed:
            label = "warning" if row.has_warning else row.runs_status or row.verdict
            counts = counts_text(row)
            yield f'  {label:<7} "{shortened(row.phrase, 200)}"' + (counts and f" ({counts})")
        if (row.has_warning or row.failed) and not row.runs_status:
            yield from (f"          {line}" for line in explain(skill, row))
    yield from (f"  {line}" for line in (*advice_lines(skill.advice), *score_lines(skill.scores)))
    if skill.scores:
        yield f"  results: {skill.scores.results_file}"


def _summary(router: RouterResult, skills: list[SkillResult]) -> Iterator[str]:
    counts = router.counts
    yield (
        f"{plural(counts.total, 'phrase')}: {counts.passed:,} passed, "
        f"{counts.failed:,} failed, {plural(counts.errors, 'error')}, "
        f"{counts.unknown:,} unknown."
    )
    if broken := sum(bool(skill.error) for skill in skills):
        yield f"{plural(broken, 'fixture')} could not be run."
    if counts.unknown:
        yield "Unknown phrases are not in the logs. To test them, name a live router with --router."
    if router.agent and (timeouts := router.agent.unavailable):
        yield (
            f"{plural(timeouts, 'phrase')} unavailable and left out of the totals: every run timed "
            "out. Try a longer --timeout."
        )
    if cause := router.cli_error:
        yield f"Stopped, so this run does not pass: {cause}"
    if not router.tested:
        yield "Nothing was tested, so this run does not pass."


@click.command()
@skill_argument("skill", required=False)
@router_options
@click.option(
    "--evals",
    metavar="FILE",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Run this JSON trigger set in place of SKILL's fixture.",
)
@click.option("--classifier-version", metavar="VERSION", help="The router's version.")
@click.option(
    "--sweep", is_flag=True, help="Write that version into each fixture whose phrases all pass."
)
@click.option(
    "--baseline",
    metavar="FILE",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Compare with an earlier --json, and fail only for what broke.",
)
@click.option(
    "--strict",
    is_flag=True,
    help="Fail unknown and unavailable phrases, and `→ none` ones that route anywhere.",
)
@verbose_option("List every failure, and the phrases that pass too.")
@json_option("Print the verdicts as one JSON object.")
@junit_option
@mining_options
def test(
    project: Project, yes: bool, verbose: bool, as_json: bool, junit: Path | None, **options: Any
) -> None:
    """Run every fixture, or that of one SKILL, against a router.

    A skill's evals/evals.json runs too, if it is a trigger set. Exits with 1 if a production
    skill fails, or if nothing was tested. Drafts only warn.
    """
    inputs = [options["baseline"], options["evals"]]
    outputs = Outputs(project.workspace, terminal.may_overwrite(yes), inputs)
    outputs.reserve(junit)
    consent = terminal.consent(yes, "name a SKILL or lower --runs")
    with terminal.unwinding_on_signals():
        report = project.test(**options, yes=consent, on_run=terminal.tell)
    if as_json:
        terminal.print_json(report.to_dict())
    else:
        list_passes = verbose or bool(
            (options["skill"] or options["evals"]) and not report.has_baseline
        )
        for line in report_lines(report, list_passes=list_passes):
            click.echo(visible(line))
    if junit:
        outputs.write({junit: report.junit().decode()})
    if not report.passed:
        raise SystemExit(1)


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.argument("skill", required=False, type=click.Path(exists=True, file_okay=False))
@click.option("--catalog", metavar="DIR", type=click.Path(exists=True, file_okay=False))
@click.option("--router", metavar="ROUTER", multiple=True, help="As for `trigmine test`.")
def convention_gate(skill: str | None, catalog: str | None, router: tuple[str, ...]) -> None:
    """Run every fixture under --catalog, or apply rule FM-113 to the SKILL folder.

    Exits with 1 if a production skill fails. The codes of what failed go to stderr.
    """
    if (skill is None) == (catalog is None):
        raise click.UsageError("Give a skill's folder or --catalog DIR.")
    folder = Path(skill or catalog or "").resolve()
    # As in `run_all`, a folder outside the working folder uses its own trigmine.yaml.
    root = None if router or folder.is_relative_to(Path.cwd()) else folder
    try:
        ask = terminal.confirm if terminal.can_confirm() else None
        project = Project(root, skills=catalog and folder, warn=terminal.warn, ask=ask)
        findings = project.lint(folder).findings if skill else ()
        errors = [f for f in findings if (f.rule_id, f.severity) == (FIXTURE, "error")]
        for finding in errors:
            terminal.tell(f"{finding.code}: {finding.path}:{finding.line}: {finding.message}")
        if errors:
            raise SystemExit(1)
        with terminal.unwinding_on_signals():
            report = project.test(skill and folder, router)
    except TrigmineError as error:
        fail(str(error))
    for line in report_lines(report, list_passes=False):
        click.echo(visible(line))
    for outcome in report.outcomes:
        if outcome.blocks and outcome.verdict == "fail":
            terminal.tell(f"{MISMATCH}: {outcome.title}")
    raise SystemExit(0 if report.passed else 1)
