"""`trigmine trust`: record audit verdicts, and show each skill's pass rate."""

from pathlib import Path

import click
from click.core import ParameterSource

from authoring import terminal
from authoring.cli.options import project_options, skill_argument
from authoring.project.catalog import CatalogError
from authoring.project.ledger import (
    DEFAULT_LEDGER,
    VERDICTS,
    Standing,
    check_cell,
    read_ledger,
    record_verdict,
)
from authoring.project.workspace import Workspace

_LISTED_FAULTS = 20


@click.group(invoke_without_command=True, subcommand_metavar="[record SKILL pass|fail TASK_ID]")
@click.option("--json", "as_json", is_flag=True, help="Print the table as one JSON object.")
@project_options
def trust(workspace: Workspace, as_json: bool) -> None:
    """Show each skill's runs, passes, pass rate and tier, from the ledger of audit verdicts.

    A tier is information only: nothing reads it to decide anything, and it never changes the
    exit code.

    \b
    auto     20 runs or more, and 95% or more passed
    watch    fewer than 10 runs, or less than 90% passed
    trial    between the two
    no data  no runs
    """
    context = click.get_current_context()
    if context.invoked_subcommand:
        if ParameterSource.COMMANDLINE in map(context.get_parameter_source, context.params):
            context.fail("Put options after `record`, as in: trust record ... --skills DIR")
        return
    path = _ledger_path(workspace)
    tally = read_ledger(path, workspace.skill_names)
    _warn_of(tally.malformed, workspace.show_path(path))
    if as_json:
        skills = [
            {"skill": s.skill, "runs": s.runs, "passes": s.passes, "rate": s.rate, "tier": s.tier}
            for s in tally.standings
        ]
        malformed = [{"line": line, "message": fault} for line, fault in tally.malformed]
        terminal.print_json({"skills": skills, "malformed": malformed})
    else:
        _print_table(tally.standings, workspace.show_path(path))


@trust.command(short_help="Append one audit verdict to the ledger.")
@skill_argument("skill")
@click.argument("verdict", type=click.Choice(VERDICTS), metavar="pass|fail")
@click.argument("task_id")
@project_options
def record(workspace: Workspace, skill: str, verdict: str, task_id: str) -> None:
    """Append one audit verdict on SKILL to the ledger.

    Record nothing for a run that broke off: it reached no verdict, so it is no failure.
    """
    check_cell("skill", skill)
    check_cell("task id", task_id)
    doubt = None
    try:
        skill = workspace.skill(skill.strip()).id
    except CatalogError as error:
        skill = workspace.masker.mask(skill.strip())
        doubt = f"'{skill}' was recorded as typed. {workspace.masker.mask(str(error))}"
    task_id = workspace.masker.mask(task_id)
    path = _ledger_path(workspace)
    record_verdict(path, skill, task_id, passed=verdict == "pass")
    if doubt:
        terminal.warn(doubt)
    done = f"Recorded {verdict} for {skill} ({task_id}) in {workspace.show_path(path)}"
    click.echo(terminal.visible(done))


def _ledger_path(workspace: Workspace) -> Path:
    return workspace.config.ledger or workspace.root / DEFAULT_LEDGER


def _warn_of(malformed: tuple[tuple[int, str], ...], ledger: str) -> None:
    for line, fault in malformed[:_LISTED_FAULTS]:
        terminal.warn(f"{ledger}:{line}: not counted: {fault}. Mend or delete the line.")
    if more := malformed[_LISTED_FAULTS:]:
        terminal.warn(f"{ledger}: {len(more):,} more not counted; --json lists every line.")


def _print_table(standings: tuple[Standing, ...], ledger: str) -> None:
    from authoring.reports.layout import print_rows

    console = terminal.out()
    runs = sum(standing.runs for standing in standings)
    title = f"{terminal.plural(runs, 'verdict')} in {terminal.visible(ledger)}"
    console.print(title, style="bold", soft_wrap=True)
    if standings:
        console.print()
        print_rows(
            console,
            [
                ("skill", "left"),
                ("runs", "right"),
                ("passes", "right"),
                ("rate", "right"),
                ("tier", "left"),
            ],
            [
                (s.skill, f"{s.runs:,}", f"{s.passes:,}", terminal.percent(s.rate), s.tier)
                for s in standings
            ],
        )
    if runs:
        console.print("\nA tier is information only: nothing reads it to decide anything.")
    else:
        console.print("\nNext: trigmine trust record SKILL pass|fail TASK_ID")
