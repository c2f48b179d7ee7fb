"""`trigmine demo`: a walkthrough of finding, fixing and verifying a misroute in the samples."""

import shlex
from contextlib import chdir
from pathlib import Path

import click

from authoring.cli import display, terminal
from authoring.cli.gaps import print_gaps
from authoring.cli.terminal import line, say
from authoring.cli.trial_screen import print_verdict
from authoring.demo import BETTER_EDIT, ROUTER, SKILL, WORSE_EDIT, copy_samples, true_routes
from authoring.project import Project
from authoring.wording import plural, visible
from miner.drafts import temporary_folder

_LIMIT = 3  # short lists, so that the walkthrough takes a couple of minutes
_NEXT_COMMANDS = {
    "trigmine suggest task-author": "review one skill's real phrases",
    "trigmine gaps --html report.html": "the report as a page",
    "trigmine gaps --logs transcripts": "an agent's use of skills, and what it saw",
    "trigmine triage --logs transcripts": "long prompts to an agent, most for no skill",
    "trigmine gaps --skills DIR --logs LOG": "your own skills and logs",
}


@click.command()
@click.argument("folder", metavar="[DIR]", default="trigmine-demo", type=click.Path(path_type=Path))
def demo(folder: Path) -> None:
    """Copy synthetic samples to DIR (trigmine-demo), and walk the loop: see, decide, improve.

    A second run carries on in the same folder; delete it to start again. Without a terminal, the
    samples' own labels answer, and no skill is changed.
    """
    shown = visible(shlex.quote(str(folder)))
    if copy_samples(folder):
        line(f"Copied synthetic skills, logs and a small router to {shown}")
    else:
        line(f"Carrying on in {shown} (delete it to start again)")
    with chdir(folder):
        # Rank by wording, so that the demo is the same everywhere and needs no network.
        project = Project(semantic=False, warn=terminal.warn, progress=terminal.progress)
        _step("1. See what is misrouted")
        _announce("gaps")
        print_gaps(terminal.out(), project.gaps(limit=_LIMIT), _LIMIT)
        if not terminal.is_interactive() or _wants_to_go_on():
            _decide(project, resume=f"trigmine demo {shown}")
            _improve(project)
    _step("Try next")
    line(f"  cd {shown}")
    for command, purpose in _NEXT_COMMANDS.items():
        line(f"  {command:<39}# {purpose}")


def _wants_to_go_on() -> bool:
    from authoring.cli import prompts

    say()
    return prompts.ask_yes("Go on and fix one?")


def _decide(project: Project, resume: str) -> None:
    from authoring.cli.triage_screen import TriageScreen

    if not terminal.is_interactive():
        _step("2. Decide")
        _announce("triage")
        display.triage_listing(project.triage(limit=_LIMIT))
        return
    _step(
        "2. Decide",
        "Press 1 for the first guess. If requests like it are listed, tick any and press Enter. "
        "Then q finishes, and w writes.",
    )
    _announce("triage")
    TriageScreen(project.triage(), resume=resume).run()


def _improve(project: Project) -> None:
    current = project.workspace.read_catalog().skills[SKILL].description
    if BETTER_EDIT in current:
        _step("3. Improve", f"{SKILL} already has the better description.")
        return
    _step(
        "3. Improve: a first try",
        f"{SKILL} misses requests about tasks. The sample router follows the words that a "
        f"description quotes, so try adding: {WORSE_EDIT}",
    )
    _try_with_true_labels(WORSE_EDIT)
    _step("4. Improve: a second try", f"Add this instead: {BETTER_EDIT}")
    if not terminal.is_interactive():
        _try_with_true_labels(BETTER_EDIT)
        return
    say("This time you say where the requests belong. After the verdict, w applies it.")
    _announce("improve", SKILL, "--router", ROUTER, "--description", "…")
    _run("improve", SKILL, "--router", ROUTER, "--description", f"{current} {BETTER_EDIT}")


def _try_with_true_labels(edit: str) -> None:
    """Runs in a copy of the samples, so that these answers are never taken for the person's."""
    _announce("improve", SKILL, "--router", ROUTER, "--description", "…")
    project = Project.demo(temporary_folder(), no_cache=True, progress=terminal.progress)
    description = f"{project.workspace.skill(SKILL).description} {edit}"
    trial, belongs = project.improve(SKILL, description, ROUTER), true_routes(project.workspace)
    while card := trial.next():
        trial.answer(card, belongs(card.phrase))
    say(f"The samples' own labels answered {plural(trial.answers, 'question')} for you.", "dim")
    print_verdict(trial.result())


def _step(title: str, hint: str = "") -> None:
    say()
    say(title, "bold cyan")
    if hint:
        say(hint)


def _announce(*words: str) -> None:
    line(f"$ trigmine {' '.join(words)}", "bold")
    say()


def _run(name: str, *arguments: str) -> None:
    root = click.get_current_context().find_root()
    assert isinstance(root.command, click.Group)
    command = root.command.get_command(root, name)
    assert command
    with command.make_context(name, list(arguments), root) as context:
        command.invoke(context)
