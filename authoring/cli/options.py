"""Options that commands share. They reach a command as one `project` argument."""

import functools
import os
import re
import shlex
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from authoring.cli import terminal
from authoring.project import Project
from authoring.setting_values import (
    GivenValue,
    read_columns,
    read_flag,
    read_folder,
    read_log_paths,
    read_path,
)
from authoring.settings import SETTINGS, OptionGroup, Setting
from authoring.wording import visible
from authoring.workspace import Workspace
from miner.errors import TrigmineError

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]


_PATH_READERS = (read_folder, read_log_paths, read_path)
_RANKING_COMMANDS = ("gaps", "accuracy", "triage", "suggest", "init", "topics")


def skill_argument(name: str, *, required: bool = True) -> Callable[[Command], Command]:
    """A skill's name or path, which the shell can complete."""
    metavar = "SKILL" if required else "[SKILL]"
    return click.argument(name, metavar=metavar, required=required, shell_complete=complete_skill)


def json_option(about: str = "Print one JSON object.") -> Decorator:
    return click.option("--json", "as_json", is_flag=True, help=about)


def yes_option(about: str) -> Decorator:
    return click.option("--yes", "-y", is_flag=True, help=about)


def verbose_option(about: str) -> Decorator:
    return click.option("--verbose", "-v", is_flag=True, help=about)


def limit_option(about: str, default: int | None = None) -> Decorator:
    return click.option(
        "--limit", metavar="N", type=click.IntRange(min=1), default=default, help=about
    )


def revisit_option(what: str) -> Decorator:
    return click.option(
        "--revisit", is_flag=True, help=f"Offer the {what} that were decided earlier too."
    )


overwrite_option = yes_option("Replace a file that trigmine did not write, without asking.")
queue_limit_option = limit_option("Candidates in each queue (default 10).", 10)
junit_option = click.option(
    "--junit",
    metavar="FILE",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    help="Also write the verdicts as JUnit XML.",
)


def complete_skill(context: click.Context, argument: click.Parameter, start: str) -> list[str]:
    # Print nothing: a warning or an error would land in the middle of the line being typed.
    with suppress(TrigmineError):
        names = Workspace(skills=context.params.get("skills")).read_catalog().skills
        # bash puts a completion on the line unquoted.
        return [name for name in names if name.startswith(start) and shlex.quote(name) == name]
    return []


def command_line(*words: str, relative: bool = False) -> str:
    """A command to suggest, with the options that give it the same skills, logs and settings.

    Use `relative` for a command that others will read: it then holds no absolute path.
    """
    given = click.get_current_context().params
    path = _relative if relative else shlex.quote
    arguments = ["trigmine", *map(path, words)]
    for setting in _settings_in("project", "logs"):
        name = setting.keyword
        # Whoever else runs the command has to give their own permission.
        is_left_out = name == "no_cache" or (name == "allow" and relative)
        if is_left_out or not (values := given.get(name)):
            continue
        if isinstance(values, dict):
            values = tuple(map("=".join, values.items()))
        elif name == "loki":
            values = re.sub(r"(?<=//)[^/]*@", "", values)  # remove the credentials
        for value in values if isinstance(values, tuple) else [values]:
            quote = path if setting.read in _PATH_READERS else shlex.quote
            arguments += [setting.flag] if value is True else [setting.flag, quote(str(value))]
    if given.get("semantic") is not None and words[0] in _RANKING_COMMANDS:
        arguments.append("--semantic" if given["semantic"] else "--no-semantic")
    return visible(" ".join(arguments))


def typed_command(*words: str, without: Sequence[str] = ()) -> str:
    """`command_line` with the command's own options too, except those named in `without`.

    A router that is a URL or a command is not repeated, since it may hold a token.
    """
    context, own = click.get_current_context(), list[str]()
    shared = {setting.keyword for setting in _settings_in("project", "logs")}
    for option in context.command.params:
        name = option.name or ""
        is_typed = context.get_parameter_source(name) == click.core.ParameterSource.COMMANDLINE
        is_left_out = name in (*shared, *without, "yes", "fresh")
        if isinstance(option, click.Option) and is_typed and not is_left_out:
            value = context.params[name]
            is_hidden = name == "router" and re.match("cmd:|(?i:https?):", value)
            own += [option.opts[0], *[f"{'ROUTER' if is_hidden else value}"] * (not option.is_flag)]
    return " ".join([command_line(*words), *(visible(shlex.quote(word)) for word in own)])


def _relative(word: str) -> str:
    """Shell-quote `word`, making an absolute path relative.

    From outside the home folder, a path inside it starts with `~`, to hide the user's name.
    """
    path, home = Path(word), Path.home()
    if not path.is_absolute():
        return shlex.quote(word)
    if path.is_relative_to(home) and not Path.cwd().is_relative_to(home):
        return f"~/{shlex.quote(str(path.relative_to(home)))}"
    return shlex.quote(os.path.relpath(path))


def project_options(command: Command) -> Command:
    """For a command that needs the skills and no logs."""
    return _with_project(command, _settings_in("project"))


def catalog_options(command: Command) -> Command:
    """The project options and --from, for a command that reads an agent's skills but no logs."""
    agents = (setting for setting in _settings_in("logs") if setting.key == "from")
    return _with_project(command, [*_settings_in("project"), *agents])


def mining_options(command: Command) -> Command:
    """For a command that needs the skills and the logs."""
    return _with_project(command, _settings_in("project", "logs"))


def ranking_options(command: Command) -> Command:
    """For a command that ranks candidates from the logs."""
    return _with_project(command, _settings_in("project", "logs", "ranking"))


def _settings_in(*groups: OptionGroup) -> list[Setting]:
    return [one for one in SETTINGS.values() if one.option and one.option.group in groups]


def _with_project(command: Command, settings: Sequence[Setting]) -> Command:
    @functools.wraps(command)
    def run(*args: Any, **arguments: Any) -> Any:
        given = {one.keyword: arguments.pop(one.keyword) for one in settings}
        ask = terminal.confirm if terminal.can_confirm() else None
        project = Project(**given, warn=terminal.warn, progress=terminal.progress, ask=ask)
        return command(*args, project=project, **arguments)

    return combined(*map(_option_for, settings))(run)


def combined(*options: Decorator) -> Decorator:
    """One decorator for several options, which help lists in this order."""
    return lambda command: functools.reduce(lambda inner, add: add(inner), options[::-1], command)


def _option_for(setting: Setting) -> Decorator:
    assert setting.option

    def checked(context: click.Context, option: click.Parameter, value: Any) -> Any:
        if setting.read is read_columns:
            value = _pairs_in(setting.flag, value)
        if value is not None:  # `Project` checks it too, but would name the keyword
            setting.read(GivenValue(setting.flag, value, Path.cwd()))
        return value

    flag, details = setting.flag, dict[str, Any]()
    if setting.read is read_flag:
        details = {"is_flag": True, "default": setting.default}
        flag += f"/--no-{flag.removeprefix('--')}" if setting.default is None else ""
    elif setting.option.choices:
        details = {"type": click.Choice(list(setting.option.choices()))}
    elif setting.read is read_folder:
        details = {"shell_complete": click.Path(file_okay=False).shell_complete}
    return click.option(
        flag,
        setting.keyword,
        metavar=setting.option.metavar,
        multiple=setting.default == (),
        callback=checked,
        help=setting.option.help,
        **details,
    )


def _pairs_in(flag: str, texts: Sequence[str]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    # A column's name may hold a comma, so split only at a comma that is followed by `field=`.
    for pair in (pair for text in texts for pair in re.split(r",(?=\s*\w+\s*=)", text)):
        field, _, column = map(str.strip, pair.partition("="))
        if not column or field in pairs:
            raise TrigmineError(
                f"{flag} cannot use {pair!r}. Write FIELD=COLUMN, once for a field, as in "
                "phrase=text,route=intent.name."
            )
        pairs[field] = column
    return pairs
