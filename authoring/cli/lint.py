"""`trigmine lint`: check fixtures and skills, and mend the layout of fixtures."""

import os
import sys
from collections.abc import Iterable
from functools import partial

import click

from authoring import terminal
from authoring.cli.options import project_options, skill_argument
from authoring.fixtures.encoding import read_text
from authoring.fixtures.errors import FixtureError
from authoring.lint import formats
from authoring.lint.codes import ignored_codes
from authoring.lint.run import run_lint
from authoring.lint.scope import Scope, load_scope
from authoring.project.workspace import Workspace

CHECK_FAILED = 1


@click.command()
@skill_argument("skill", required=False)
@click.option("--fix", is_flag=True, help="Mend layout, never phrases; then report what is left.")
@click.option("--diff", is_flag=True, help="Print what --fix would change, and write nothing.")
@click.option(
    "--strict", is_flag=True, help="Report SKILL.md keys outside the Agent Skills format."
)
@click.option("--all", "show_all", is_flag=True, help="List every finding of a long report.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "issues", "github"]),
    help="Text (the default), ISSUE blocks, or GitHub annotations.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the findings as one JSON object.")
@project_options
def lint(
    workspace: Workspace,
    *,
    skill: str | None,
    fix: bool,
    diff: bool,
    strict: bool,
    show_all: bool,
    form: str | None,
    as_json: bool,
) -> None:
    """Check the fixture and SKILL.md of every skill, or of one SKILL.

    Exits with 1 if there is an error. A skill whose status is draft or scaffold gets only
    warnings.
    """
    if sum((diff, as_json, form is not None)) > 1:
        raise click.UsageError("--diff, --json and --format each choose the output. Give one.")
    ignored_codes(workspace.config)  # a mistyped code stops the run before anything is written
    scope = load_scope(workspace, skill)
    if fix or diff:
        mended = terminal.plural(_mend(workspace, scope, write=not diff), "fixture")
        click.echo(f"{'Would mend' if diff else 'Mended'} the layout of {mended}.", err=True)
        if diff:
            return
        scope = load_scope(workspace, skill)

    report = run_lint(workspace, scope, strict=strict)
    if as_json:
        terminal.print_json(formats.as_json(report))
    elif form in (None, "text"):
        _print(formats.text_lines(report, show_all=show_all))
    else:
        _print(formats.issue_lines(report) if form == "issues" else formats.github_lines(report))
        click.echo(formats.summary(report), err=True)
    if report.count("error"):
        sys.exit(CHECK_FAILED)


def _mend(workspace: Workspace, scope: Scope, *, write: bool) -> int:
    """How many fixtures changed, or would. One that cannot be mended does not stop the rest."""
    from authoring.fixtures.files import unified_diff, update_file
    from authoring.lint.repair import repair

    mask = workspace.masker.mask
    changed = 0
    for skill in scope.chosen:
        path, name = skill.fixture_path, workspace.show_path(skill.fixture_path)
        try:
            if skill.fixture is None and not skill.fixture_error:
                continue
            before, encoding = read_text(path)  # some that cannot be parsed can still be mended
            if encoding != "utf-8":
                # It would be written back in its encoding, without the mark that names it.
                raise FixtureError(f"{name}: it is {encoding.upper()}. Save it as UTF-8.")
            after = repair(before, path)
            if write and after != before:
                before, after = update_file(path, partial(repair, path=path))
        except FixtureError as error:
            terminal.warn(f"not mended: {mask(str(error).replace(str(skill.fixture_path), name))}")
            continue
        changed += after != before
        if not write:
            lines = unified_diff(before, after, terminal.visible(name)).split("\n")[:-1]
            _print(
                [*lines[:2], *(terminal.visible(line[0] + mask(line[1:])) for line in lines[2:])]
            )
    return changed


def _print(lines: Iterable[str]) -> None:
    text = "".join(f"{line}\n" for line in lines)
    click.echo(text, nl=False, color=False if os.environ.get("NO_COLOR") else None)
