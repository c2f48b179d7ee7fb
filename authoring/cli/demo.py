"""`trigmine demo`: a walkthrough of finding, fixing and verifying a misroute in the samples."""

import shlex
from contextlib import chdir, suppress
from pathlib import Path

import click

from authoring.catalog.folders import SKILL_FILE
from authoring.cli import display, terminal
from authoring.cli.gaps import print_gaps
from authoring.cli.terminal import line, say
from authoring.demo import ROUTER, copy_samples, quote_in_description
from authoring.project import Project
from authoring.state.outcomes import Outcome
from authoring.wording import visible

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
    """Copy synthetic samples to DIR (trigmine-demo), then find one misroute and fix it.

    A second run carries on in the same folder; delete it to start again. Without a terminal, the
    gaps and the first cards are listed, and no skill is changed.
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
        if terminal.is_interactive():
            _walk_through(project, resume=f"trigmine demo {shown}")
        else:
            _step("2. Decide")
            _announce("triage")
            display.triage_listing(project.triage(limit=_LIMIT))
    _step("Try next")
    line(f"  cd {shown}")
    for command, purpose in _NEXT_COMMANDS.items():
        line(f"  {command:<39}# {purpose}")


def _walk_through(project: Project, resume: str) -> None:
    from authoring.cli import prompts
    from authoring.cli.triage_screen import TriageScreen

    say()
    if not prompts.ask_yes("Go on and fix one?"):
        return
    _step(
        "2. Decide",
        "Press 1 for the first guess. If requests like it are listed, tick any and press Enter. "
        "Then q finishes, and w writes.",
    )
    _announce("triage")
    TriageScreen(project.triage(), resume=resume).run()
    if (misroute := _known_misroute(project)) is None:
        say(f"There is no misroute to fix. To try again: {resume}")
        return
    skill = project.workspace.catalog.skills[str(misroute.skill)]
    _step("3. Fix", f'The router fails your test "{misroute.name}", as .trigmine/ now records.')
    say(f"{skill.id}'s description: {skill.description}", "dim")
    say("This router follows phrases that a description quotes. Keep the words that matter.")
    words = prompts.ask_masked("Words to quote", misroute.name, project.workspace.mask)
    if not words:
        return
    quote_in_description(skill, words)
    line(f"Added them to {project.workspace.show_path(skill.folder / SKILL_FILE)}", "green")
    _step("4. Prove it", "Did the tests pass, and which logged requests would change route?")
    _run("check", "--router", ROUTER)
    say()
    _run("impact", "--router", ROUTER)


def _known_misroute(project: Project) -> Outcome | None:
    """Record the results as the baseline, and return a picked positive that the router fails."""
    report = project.check(router=ROUTER, update_baseline=True)
    outcomes = (outcome for layer in report.layers for outcome in layer.outcomes)
    failing = (one for one in outcomes if one.failed and one.is_expected_to_fail)
    return next((one for one in failing if one.expects.startswith("positive")), None)


def _step(title: str, hint: str = "") -> None:
    say()
    say(title, "bold cyan")
    if hint:
        say(hint)


def _announce(*words: str) -> None:
    line(f"$ trigmine {' '.join(words)}", "bold")
    say()


def _run(name: str, *arguments: str) -> None:
    _announce(name, *arguments)
    root = click.get_current_context().find_root()
    assert isinstance(root.command, click.Group)
    command = root.command.get_command(root, name)
    assert command
    # A fix that breaks a test is part of the lesson, so a failed check does not end the demo.
    with suppress(SystemExit), command.make_context(name, list(arguments), root) as context:
        command.invoke(context)
