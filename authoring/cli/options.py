"""Options that commands share. They reach a command as one `workspace` argument."""

import functools
import re
import shlex
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from authoring.project.catalog import load_catalog
from authoring.project.config_keys import parse_similarity
from authoring.project.workspace import Workspace
from miner.errors import TrigmineError
from miner.query import AGENTS, MAPPED_FIELDS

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
) -> tuple[tuple[str, str], ...]:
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
    return tuple(mapping.items())


# By the name of the `Workspace` argument that each one sets.
_PROJECT_OPTIONS = {
    "skills": click.option(
        "--skills",
        metavar="DIR",
        type=click.Path(exists=True, file_okay=False, path_type=Path),
        help="The folder that holds the skills.",
    ),
}
_LOG_OPTIONS = {
    "logs": click.option(
        "--logs",
        metavar="PATH",
        multiple=True,
        callback=_not_blank,
        help="A log file, folder or glob. Repeat it for more.",
    ),
    "agents": click.option(
        "--from",
        "agents",
        multiple=True,
        type=click.Choice(AGENTS),
        help="Read this agent's transcripts from its usual folder. Repeatable.",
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
        "--no-route", metavar="VALUE", multiple=True, help="The logs' word for no route."
    ),
    "include_headless": click.option(
        "--include-headless",
        is_flag=True,
        help="Keep prompts that a script or an SDK sent to an agent.",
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
        help="Hide phrases that fewer people typed (default 1).",
    ),
    "use_cache": click.option(
        "--no-cache",
        "use_cache",
        flag_value=False,
        default=True,
        help="Read the logs afresh, without the cache.",
    ),
}
_RANKING_OPTIONS = {
    "semantic": click.option(
        "--semantic",
        is_flag=True,
        help="Rank by meaning too, with an embedding model (needs the extra `semantic`).",
    ),
}


def skill_argument(name: str, *, required: bool = True) -> Callable[[Command], Command]:
    """A skill's name or path, which the shell can complete."""
    metavar = "SKILL" if required else "[SKILL]"
    return click.argument(name, metavar=metavar, required=required, shell_complete=complete_skill)


def complete_skill(context: click.Context, argument: click.Parameter, start: str) -> list[str]:
    # Quietly: a warning or an error would land in the middle of the line being typed.
    with suppress(TrigmineError):
        if folder := Workspace(skills=context.params.get("skills")).skills_folder:
            names = load_catalog(folder).skills
            # bash puts a completion on the line unquoted.
            return [name for name in names if name.startswith(start) and shlex.quote(name) == name]
    return []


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
        workspace = Workspace(**{name: arguments.pop(name) for name in options})
        return command(*args, workspace=workspace, **arguments)

    decorated: Command = run
    for option in reversed(options.values()):
        decorated = option(decorated)
    return decorated
