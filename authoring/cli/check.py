"""`trigmine check`: every layer in order, against one baseline."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

import click

from authoring.cli import terminal
from authoring.cli.options import (
    json_option,
    junit_option,
    mining_options,
    skill_argument,
    verbose_option,
)
from authoring.cli.router_options import router_options
from authoring.outputs import Outputs
from authoring.project import Project
from authoring.state.outcomes import CHANGES, transition_lines
from authoring.testing.check_report import CheckReport, LayerName
from authoring.wording import visible
from miner.errors import TrigmineError

_LISTED = 30
# Without a baseline, or on an update, every old failure may count as broken, so fewer are listed.
_LISTED_WITHOUT_GATE = 5
_NEXT_STEPS = {
    "absent": "To fail only for what gets worse, run this with --update-baseline and commit {}.",
    "behind": "To keep these results, run this with --update-baseline and commit {}.",
    "updated": "Commit {}.",
}


def check_lines(report: CheckReport, *, verbose: bool) -> Iterator[str]:
    most = _LISTED if report.baseline_state in ("current", "behind") else _LISTED_WITHOUT_GATE
    for layer in report.layers:
        yield from (
            transition_lines(layer.outcomes)
            if verbose
            else transition_lines(layer.outcomes, CHANGES, most)
        )
    yield from (f"{name:<11}{status:<9}{figures}" for name, status, figures in report.rows())
    yield ""
    if any(one.router == "replay" for layer in report.layers for one in layer.outcomes):
        yield "Replay only checks the logged routes. To test a change, name a live --router."
    yield report.verdict
    step = _NEXT_STEPS.get(report.baseline_state)
    if step and not report.error and (report.passed or report.baseline_state == "absent"):
        yield step.format(report.baseline)


@click.command()
@skill_argument("skill", required=False)
@click.option(
    "--baseline",
    metavar="FILE",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The file of known failures (default: .trigmine/baseline.json).",
)
@click.option("--update-baseline", is_flag=True, help="Save the results as the new baseline.")
@click.option(
    "--only",
    multiple=True,
    type=click.Choice(get_args(LayerName)),
    help="Run this layer alone. Repeatable.",
)
@router_options
@verbose_option("List everything, known failures too.")
@json_option("Print the layers as one JSON object.")
@click.option(
    "--summary",
    metavar="FILE",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    help="Also append a summary in Markdown to FILE.",
)
@junit_option
@mining_options
def check(
    project: Project,
    yes: bool,
    verbose: bool,
    as_json: bool,
    summary: Path | None,
    junit: Path | None,
    **options: Any,
) -> None:
    """Run lint, trigger tests and trees; with an agent, scenarios and the comparison too.

    Stops at the first layer that fails. Exits with 1 only for what is worse than in the baseline,
    and with 2 if a layer cannot be run.
    """
    outputs = Outputs(project.workspace, terminal.may_overwrite(yes), [options["baseline"]])
    outputs.refuse_input(summary)
    outputs.reserve(junit)
    consent = terminal.consent(yes, "name a SKILL, lower --runs or use --only")
    with terminal.unwinding_on_signals():
        report = project.check(**options, yes=consent)
    if summary:
        outputs.append(summary, report.markdown())
    if junit:
        outputs.write({junit: report.junit().decode()})
    if as_json:
        terminal.print_json(report.to_dict())
    else:
        for line in check_lines(report, verbose=verbose):
            click.echo(visible(line))
    if report.error:
        raise TrigmineError(report.error)
    if not report.passed:
        raise SystemExit(1)
