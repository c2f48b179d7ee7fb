"""`trigmine demo`: the gaps and a review, on a copy of the samples."""

import shlex
from pathlib import Path

import click

from authoring import terminal
from authoring.project.samples import copy_samples
from authoring.project.workspace import Workspace
from authoring.reports.gaps import build_gap_report
from authoring.reports.gaps_terminal import print_gap_report

_SKILL = "task-author"
# Short lists: a first review should take a couple of minutes.
_LIMIT = 5


@click.command()
@click.argument("folder", metavar="[DIR]", default="trigmine-demo", type=click.Path(path_type=Path))
def demo(folder: Path) -> None:
    """Copy the samples to DIR (trigmine-demo), show the gaps and review task-author there.

    The samples are synthetic. A second run carries on in the same folder; delete the folder to
    start again. Without a terminal, the candidates are listed and no fixture is changed.
    """
    console = terminal.out()
    shown = terminal.visible(shlex.quote(str(folder)))
    if copy_samples(folder):
        console.print(f"Copied synthetic skills and routing logs to {shown}", soft_wrap=True)
    else:
        console.print(f"Carrying on in {shown} (delete it to start again)", soft_wrap=True)
    workspace = Workspace(folder)

    _announce("trigmine gaps")
    print_gap_report(console, build_gap_report(workspace, limit=_LIMIT), _LIMIT)

    _announce(f"trigmine suggest {_SKILL} --limit {_LIMIT}")
    _review(workspace, resume=f"trigmine demo {shown}")

    console.print("\nTry next", style="bold")
    console.print(f"  cd {shown}", soft_wrap=True)
    for command, purpose in _next_steps(workspace):
        console.print(f"  {command:<39}# {purpose}", soft_wrap=True)


def _announce(command: str) -> None:
    terminal.out().print(f"\n$ {command}\n", style="bold")


def _review(workspace: Workspace, resume: str) -> None:
    skill = workspace.skill(_SKILL)
    if terminal.is_interactive():
        from authoring.review.flow import review_skill

        review_skill(workspace, skill, limit=_LIMIT, resume=resume)
    else:
        from authoring.review.listing import print_candidates

        print_candidates(workspace, [skill], limit=_LIMIT)


def _next_steps(workspace: Workspace) -> list[tuple[str, str]]:
    steps = [
        (f"trigmine gaps {_SKILL}", "what is still untested"),
        ("trigmine suggest task-audit", "review another skill"),
    ]
    without_fixture = workspace.catalog.skills.get("task-to-tech-spec")
    if without_fixture and not without_fixture.fixture:
        steps.append((f"trigmine init {without_fixture.id}", "start a fixture from the logs"))
    return [*steps, ("trigmine gaps --skills DIR --logs LOG", "your own skills and logs")]
