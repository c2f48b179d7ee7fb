"""`trigmine test`: run fixtures against a router."""

from contextlib import ExitStack
from pathlib import Path

import click

from authoring import terminal
from authoring.cli.options import mining_options, skill_argument
from authoring.processes import unwinding_on_signals
from authoring.project.trigger_sets import read_trigger_set
from authoring.project.workspace import Workspace
from authoring.runner.agent_runs.options import AGENT_TIMEOUT, DEFAULT_RUNS, RunOptions
from authoring.runner.answers import Router
from authoring.runner.junit import junit_xml
from authoring.runner.report import Record, build_report
from authoring.runner.routers import DEFAULT_TIMEOUT, make_router, router_specs
from authoring.runner.run import run_suites
from authoring.runner.suites import Suite, catalog_suites, fixture_suite, has_fixture, set_suite
from authoring.runner.text import report_lines
from miner.query import AGENTS

_LONGEST_TIMEOUT = 86_400


def _seconds(
    context: click.Context, option: click.Parameter, seconds: float | None
) -> float | None:
    # click's FloatRange lets NaN through.
    if seconds is not None and not 0 < seconds <= _LONGEST_TIMEOUT:
        raise click.BadParameter(f"give a number above 0 and at most {_LONGEST_TIMEOUT}.")
    return seconds


@click.command()
@skill_argument("skill", required=False)
@click.option(
    "--router",
    "routers",
    metavar="ROUTER",
    multiple=True,
    help="replay (the default), python:MODULE:FUNCTION, cmd:COMMAND, a URL, or an agent: "
    f"{', '.join(AGENTS)}. Repeatable.",
)
@click.option(
    "--evals",
    metavar="FILE",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Run this JSON trigger set in place of SKILL's fixture.",
)
@click.option(
    "--timeout",
    metavar="SECONDS",
    type=float,
    callback=_seconds,
    help=f"How long a live router may take over one phrase (default {DEFAULT_TIMEOUT:g}; "
    f"{AGENT_TIMEOUT:g} for an agent).",
)
@click.option(
    "--runs",
    metavar="N",
    type=click.IntRange(1, 1000),
    default=DEFAULT_RUNS,
    help=f"Agents: runs for each phrase, of which most must pass (default {DEFAULT_RUNS}).",
)
@click.option(
    "--jobs",
    metavar="N",
    type=click.IntRange(1, 64),
    default=1,
    help="Agents: runs at once (default 1).",
)
@click.option("--model", metavar="NAME", help="Agents: the model, in place of the CLI's own.")
@click.option("--fresh", is_flag=True, help="Agents: start again instead of resuming.")
@click.option("--yes", "-y", is_flag=True, help="Agents: make the runs without asking.")
@click.option("--classifier-version", metavar="VERSION", help="The router's version.")
@click.option(
    "--strict",
    is_flag=True,
    help="Fail unknown and unavailable phrases, and `→ none` ones that route anywhere.",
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
    evals: Path | None,
    timeout: float | None,
    runs: int,
    jobs: int,
    model: str | None,
    fresh: bool,
    yes: bool,
    classifier_version: str | None,
    strict: bool,
    verbose: bool,
    as_json: bool,
    junit: Path | None,
) -> None:
    """Run every fixture, or that of one SKILL, against a router.

    Exits with 1 if a production skill fails, or if nothing was tested. Drafts only warn.
    """
    suites, without_fixture = _suites(workspace, skill, evals, strict=strict)
    specs = router_specs(workspace, routers)
    options = RunOptions(runs, timeout or AGENT_TIMEOUT, jobs, model, fresh, yes)
    with unwinding_on_signals(), ExitStack() as stack:
        chosen: dict[str, Router] = {
            spec: make_router(spec, workspace, timeout or DEFAULT_TIMEOUT, is_given=bool(routers))
            for spec in specs
            if spec not in AGENTS
        }
        if agents := [spec for spec in specs if spec in AGENTS]:
            from authoring.runner.agent_runs.start import agent_routers

            chosen |= stack.enter_context(agent_routers(agents, workspace, suites, options))
        # Agents come last, so that a router that cannot start wastes none of their runs.
        results = {
            spec: run_suites(
                suites,
                router,
                strict=strict,
                version=classifier_version,
                default_version=None if spec in AGENTS else workspace.config.classifier_version,
            )
            for spec, router in chosen.items()
        }
    report = build_report([results[spec] for spec in specs], without_fixture, workspace)
    _warn(report)
    if as_json:
        terminal.print_json(report)
    else:
        for line in report_lines(report, list_passes=verbose or bool(skill or evals)):
            click.echo(terminal.visible(line))
    if junit:
        junit.parent.mkdir(parents=True, exist_ok=True)
        junit.write_bytes(junit_xml(report))
    if not report["passed"]:
        raise SystemExit(1)


def _suites(
    workspace: Workspace, skill: str | None, evals: Path | None, *, strict: bool
) -> tuple[list[Suite], list[str]]:
    """What to run, and the skills that are passed over for want of a fixture."""
    if evals:
        found = read_trigger_set(evals)
        if not (name := skill or found.skill_name):
            raise click.UsageError(f"{evals} names no skill. Give one: trigmine test SKILL --evals")
        tested = workspace.skill(name)
        if found.skill_name not in (None, tested.id):
            terminal.warn(f"{evals}: its skill_name is {found.skill_name!r}, not {tested.id}.")
        return [set_suite(tested, found, workspace.masker.mask)], []
    if skill is not None:
        return [fixture_suite(workspace.skill(skill))], []
    catalog = workspace.catalog
    bare = [other.id for other in catalog.skills.values() if not has_fixture(other)]
    return catalog_suites(catalog, strict=strict), bare


def _warn(report: Record) -> None:
    warnings = [
        f"{router['router']}: no skill triggered in any run, so the set-up may be at fault rather "
        "than the descriptions. Check that the CLI and its model use skills when run by hand."
        for router in report["routers"]
        if router.get("nothing_triggered")
    ]
    is_stopped = any(router.get("cli_error") for router in report["routers"])
    for skill in report["skills"]:
        warnings += [f"{skill['path']}: {warning}" for warning in skill["warnings"]]
        if skill["failed"] and not skill["is_production"] and not is_stopped:
            warnings.append(f"{skill['skill_id']} fails, but is a draft, so the run can pass.")
    for warning in dict.fromkeys(warnings):
        terminal.warn(warning)
