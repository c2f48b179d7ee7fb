"""Options that commands share. They reach a command as one `project` argument."""

import functools
import os
import re
import shlex
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from authoring.catalog.config import parse_similarity
from authoring.cli import terminal
from authoring.permissions import GUARDED_SETTINGS
from authoring.project import Project
from authoring.wording import visible
from authoring.workspace import Workspace
from miner.agents import AGENTS
from miner.errors import TrigmineError
from miner.query import MAPPED_FIELDS

Command = Callable[..., Any]


def _similarity(context: click.Context, option: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    if (number := parse_similarity(text)) is None:
        raise click.BadParameter(f"{text!r} is not above 0 and at most 1. Try 0.8.")
    return number


def _not_blank(context: click.Context, option: click.Parameter, value: Any) -> Any:
    # An unset shell variable must not turn into "the working folder" or "every tenant".
    if value == "" or (isinstance(value, tuple) and "" in value):
        raise click.BadParameter("it is empty. Give a value, or leave the option out.")
    return value


def _mapping(
    context: click.Context, option: click.Parameter, texts: tuple[str, ...]
) -> dict[str, str]:
    mapping: dict[str, str] = {}
    # A column's name may hold a comma, so only one before `field=` separates.
    for pair in (pair for text in texts for pair in re.split(r",(?=\s*\w+\s*=)", text)):
        field, _, column = map(str.strip, pair.partition("="))
        if field not in MAPPED_FIELDS or not column or field in mapping:
            raise click.BadParameter(
                f"cannot use {pair!r}. Write FIELD=COLUMN, once for a field, as in "
                f"phrase=text,route=intent.name. Fields: {', '.join(MAPPED_FIELDS)}."
            )
        mapping[field] = column
    return mapping


# By the name of the `Project` argument that each one sets.
_PROJECT_OPTIONS = {
    "skills": click.option(
        "--skills",
        metavar="DIR",
        type=click.Path(exists=True, file_okay=False, path_type=Path),
        help="The folder that holds the skills.",
    ),
    "allow": click.option(
        "--allow",
        metavar="SETTING",
        multiple=True,
        type=click.Choice(GUARDED_SETTINGS),
        help="Let this setting of trigmine.yaml, such as router, run a program, use the network "
        "or leave the project, without asking. Repeatable.",
    ),
}
_LOG_OPTIONS = {
    "logs": click.option(
        "--logs",
        metavar="PATH",
        multiple=True,
        callback=_not_blank,
        help="A log file, folder or glob. Repeatable.",
    ),
    "from_": click.option(
        "--from",
        "from_",
        multiple=True,
        type=click.Choice(AGENTS),
        help="Read this agent's own transcripts and skills. Repeatable.",
    ),
    "loki": click.option(
        "--loki", metavar="URL", callback=_not_blank, help="Read from this Loki; needs --query."
    ),
    "query": click.option(
        "--query", metavar="LOGQL", callback=_not_blank, help="The lines to ask Loki for."
    ),
    "map": click.option(
        "--map",
        metavar="FIELD=COLUMN,...",
        multiple=True,
        callback=_mapping,
        help="A table's columns, as in phrase=text,route=intent.name,confidence=score.",
    ),
    "no_route": click.option(
        "--no-route",
        metavar="VALUE",
        multiple=True,
        help="The logs' word for no route. Repeatable.",
    ),
    "include_headless": click.option(
        "--include-headless",
        is_flag=True,
        help="Keep prompts that a script or an SDK sent to an agent.",
    ),
    "project": click.option(
        "--project",
        is_flag=True,
        help="Keep only this project's conversations, also of transcripts that --logs names.",
    ),
    "all_projects": click.option(
        "--all-projects",
        is_flag=True,
        help="With --from, read the conversations of every project, not only this one's.",
    ),
    "encoding": click.option(
        "--encoding",
        metavar="NAME",
        help="The encoding of logs that are not UTF-8, as in cp1250 (default: detected).",
    ),
    "since": click.option(
        "--since",
        metavar="WHEN",
        callback=_not_blank,
        help="Start of the window (UTC): 2026-05-01, 2026-W18, or 30d before the newest request.",
    ),
    "until": click.option(
        "--until", metavar="WHEN", callback=_not_blank, help="End of the window, in the same forms."
    ),
    "tenant": click.option(
        "--tenant", metavar="ID", callback=_not_blank, help="Count only this tenant's requests."
    ),
    "similarity": click.option(
        "--similarity",
        metavar="0..1",
        callback=_similarity,
        help="How alike two phrases must be to count as one (default 0.8).",
    ),
    "min_users": click.option(
        "--min-users",
        metavar="N",
        type=click.IntRange(min=1),
        help="Hide phrases that fewer people typed (default 1). They still count in the rates.",
    ),
    "no_cache": click.option(
        "--no-cache",
        is_flag=True,
        help="Read the logs afresh, without the cache.",
    ),
}
_RANKING_COMMANDS = ("gaps", "accuracy", "triage", "suggest", "init")
_RANKING_OPTIONS = {
    "semantic": click.option(
        "--semantic/--no-semantic",
        default=None,
        help="Rank by meaning, downloading the model if need be, or by wording alone "
        "(default: by meaning if the model is there).",
    ),
}


def skill_argument(name: str, *, required: bool = True) -> Callable[[Command], Command]:
    """A skill's name or path, which the shell can complete."""
    metavar = "SKILL" if required else "[SKILL]"
    return click.argument(name, metavar=metavar, required=required, shell_complete=complete_skill)


overwrite_option = click.option(
    "--yes", "-y", is_flag=True, help="Replace a file that trigmine did not write, without asking."
)


def complete_skill(context: click.Context, argument: click.Parameter, start: str) -> list[str]:
    # Quietly: a warning or an error would land in the middle of the line being typed.
    with suppress(TrigmineError):
        names = Workspace(skills=context.params.get("skills")).read_catalog().skills
        # bash puts a completion on the line unquoted.
        return [name for name in names if name.startswith(start) and shlex.quote(name) == name]
    return []


def command_line(*words: str, relative: bool = False) -> str:
    """A command to suggest, with the options that make it see what this one sees.

    One that others will read is `relative`: it holds no absolute path.
    """
    given = click.get_current_context().params
    path = _relative if relative else shlex.quote
    arguments = ["trigmine", *map(path, words)]
    for name in _PROJECT_OPTIONS | _LOG_OPTIONS:
        # Whoever else runs the command has to give their own permission.
        is_left_out = name == "no_cache" or (name == "allow" and relative)
        if is_left_out or not (values := given.get(name)):
            continue
        option = f"--{name.strip('_').replace('_', '-')}"
        if isinstance(values, dict):
            values = tuple(map("=".join, values.items()))
        elif name == "loki":
            values = re.sub(r"(?<=//)[^/]*@", "", values)  # the password
        for value in values if isinstance(values, tuple) else [values]:
            quote = path if name in ("skills", "logs") else shlex.quote
            arguments += [option] if value is True else [option, quote(str(value))]
    if given.get("semantic") is not None and words[0] in _RANKING_COMMANDS:
        arguments.append("--semantic" if given["semantic"] else "--no-semantic")
    return visible(" ".join(arguments))


def _relative(word: str) -> str:
    """Quoted. The way into the home folder would name its owner."""
    path, home = Path(word), Path.home()
    if not path.is_absolute():
        return shlex.quote(word)
    if path.is_relative_to(home) and not Path.cwd().is_relative_to(home):
        return f"~/{shlex.quote(str(path.relative_to(home)))}"
    return shlex.quote(os.path.relpath(path))


def project_options(command: Command) -> Command:
    """For a command that needs the skills and no logs."""
    return _with_workspace(command, _PROJECT_OPTIONS)


def mining_options(command: Command) -> Command:
    """For a command that needs the skills and the logs."""
    return _with_workspace(command, _PROJECT_OPTIONS | _LOG_OPTIONS)


def ranking_options(command: Command) -> Command:
    """For a command that ranks candidates from the logs."""
    return _with_workspace(command, _PROJECT_OPTIONS | _LOG_OPTIONS | _RANKING_OPTIONS)


def _with_workspace(command: Command, options: dict[str, Any]) -> Command:
    @functools.wraps(command)
    def run(*args: Any, **arguments: Any) -> Any:
        given = {name: arguments.pop(name) for name in options}
        ask = terminal.confirm if terminal.can_confirm() else None
        project = Project(**given, warn=terminal.warn, progress=terminal.progress, ask=ask)
        return command(*args, project=project, **arguments)

    decorated: Command = run
    for option in reversed(options.values()):
        decorated = option(decorated)
    return decorated
