"""`trigmine trust`: record audit verdicts, and show each skill's pass rate."""

import click
from click.core import ParameterSource

from authoring.cli import terminal
from authoring.cli.options import json_option, project_options, skill_argument
from authoring.project import Project
from authoring.state.ledger import (
    VERDICTS,
    SkillTrust,
)
from authoring.wording import percent, plural, visible


@click.group(invoke_without_command=True, subcommand_metavar="[record SKILL pass|fail TASK_ID]")
@json_option("Print the table as one JSON object.")
@project_options
def trust(project: Project, as_json: bool) -> None:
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
    report = project.trust()
    if as_json:
        terminal.print_json(report.to_dict())
    else:
        _print_table(report.skills, project.workspace.show_path(report.ledger))


@trust.command(short_help="Append one audit verdict to the ledger.")
@skill_argument("skill")
@click.argument("verdict", type=click.Choice(VERDICTS), metavar="pass|fail")
@click.argument("task_id")
@project_options
def record(project: Project, skill: str, verdict: str, task_id: str) -> None:
    """Append one audit verdict on SKILL to the ledger.

    Record nothing for an interrupted run: it reached no verdict, so it is not a failure.
    """
    row = project.trust_record(skill, task_id, passed=verdict == "pass")
    ledger = project.workspace.show_path(row.ledger)
    click.echo(visible(f"Recorded {verdict} for {row.skill} ({row.task_id}) in {ledger}"))


def _print_table(skills: tuple[SkillTrust, ...], ledger: str) -> None:
    from authoring.cli.terminal import print_rows

    console = terminal.out()
    runs = sum(trust.runs for trust in skills)
    title = f"{plural(runs, 'verdict')} in {visible(ledger)}"
    console.print(title, style="bold", soft_wrap=True)
    if skills:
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
            [(s.skill, f"{s.runs:,}", f"{s.passes:,}", percent(s.rate), s.tier) for s in skills],
        )
    if runs:
        console.print("\nA tier is information only: nothing reads it to decide anything.")
    else:
        console.print("\nNext: trigmine trust record SKILL pass|fail TASK_ID")
