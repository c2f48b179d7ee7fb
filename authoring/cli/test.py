"""`trigmine test`: run fixtures against a router."""

from pathlib import Path

import click

from authoring import terminal
from authoring.cli.options import mining_options
from authoring.processes import unwinding_on_signals
from authoring.project.workspace import Workspace
from authoring.runner.junit import junit_xml
from authoring.runner.report import Record, build_report
from authoring.runner.routers import DEFAULT_TIMEOUT, choose_routers
from authoring.runner.run import has_fixture, run_skills
from authoring.runner.text import report_lines

_LONGEST_TIMEOUT = 86_400


def _seconds(context: click.Context, option: click.Parameter, seconds: float) -> float:
    if not 0 < seconds <= _LONGEST_TIMEOUT:  # click's FloatRange lets NaN through
        raise click.BadParameter(f"give a number above 0 and at most {_LONGEST_TIMEOUT}.")
    return seconds


@click.command()
@click.argument("skill", required=False)
@click.option(
    "--router",
    "routers",
    metavar="ROUTER",
    multiple=True,
    help="replay (the default), python:MODULE:FUNCTION, cmd:COMMAND or a URL. Repeatable.",
)
@click.option(
    "--timeout",
    metavar="SECONDS",
    default=DEFAULT_TIMEOUT,
    callback=_seconds,
    help=f"How long a live router may take over one phrase (default {DEFAULT_TIMEOUT:g}).",
)
@click.option("--classifier-version", metavar="VERSION", help="The router's version.")
@click.option(
    "--strict", is_flag=True, help="Fail unknown phrases, and `→ none` ones that route anywhere."
)
@click.option("--verbose", "-v", is_flag=True, help="List the phrases that pass too.")
@click.option("--json", "as_json", is_flag=True, help="Print the verdicts as one JSON object.")
@click.option(
    "--junit",
    metavar="FILE",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    help="Also write the verdicts as JUnit XML.",
)
@mining_options
def test(
    workspace: Workspace,
    skill: str | None,
    routers: tuple[str, ...],
    timeout: float,
    classifier_version: str | None,
    strict: bool,
    verbose: bool,
    as_json: bool,
    junit: Path | None,
) -> None:
    """Run every fixture, or that of one SKILL, against a router.

    Exits with 1 if a production skill fails, or if nothing was tested. Drafts only warn.
    """
    if skill is None:
        catalog = workspace.catalog.skills.values()
        skills = list(filter(has_fixture, catalog))
        without_fixture = [other.id for other in catalog if not has_fixture(other)]
    else:
        skills, without_fixture = [workspace.skill(skill)], []
    with unwinding_on_signals():
        runs = [
            run_skills(
                skills,
                router,
                strict=strict,
                version=classifier_version,
                default_version=workspace.config.classifier_version,
            )
            for router in choose_routers(workspace, routers, timeout)
        ]
    report = build_report(runs, without_fixture, workspace)
    _warn(report)
    if as_json:
        terminal.print_json(report)
    else:
        for line in report_lines(report, list_passes=verbose or skill is not None):
            click.echo(terminal.visible(line))
    if junit:
        junit.parent.mkdir(parents=True, exist_ok=True)
        junit.write_bytes(junit_xml(report))
    if not report["passed"]:
        raise SystemExit(1)


def _warn(report: Record) -> None:
    warnings = []
    for skill in report["skills"]:
        warnings += [f"{skill['path']}: {warning}" for warning in skill["warnings"]]
        if skill["failed"] and not skill["is_production"]:
            warnings.append(f"{skill['skill_id']} fails, but is a draft, so the run can pass.")
    for warning in dict.fromkeys(warnings):
        terminal.warn(warning)
