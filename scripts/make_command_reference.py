"""Write docs/reference/commands.md from the help of the commands. Run it with `make docs`."""

import inspect
import re
from collections.abc import Iterator
from pathlib import Path

import click

from authoring.cli.main import main

PAGE = Path(__file__).resolve().parent.parent / "docs/reference/commands.md"
INTRODUCTION = """# Commands

<!-- Written by `make docs` from the commands' help. Edit that, not this page. -->

Options follow the command. Many have a default in [trigmine.yaml](formats.md#trigmineyaml)."""
# Each group holds the option named here, plus every option taken by exactly the same commands.
SHARED = {
    "Project options": "--skills DIR",
    "Log options": "--logs PATH",
    "Ranking option": "--semantic, --no-semantic",
    "Router options": "--timeout SECONDS",
    "Model options": "--api URL",
}
# Flags, URLs and <tags> go in code spans, or Markdown would interpret them.
_LITERAL = re.compile(r"`[^`]*`|((?<!\w)--[a-z][a-z-]*|https?://|<\w+>)")

Row = tuple[str, str]  # an option, and what it does


def commands(parent: click.Context) -> Iterator[click.Context]:
    group = parent.command
    if isinstance(group, click.Group):
        for name in group.list_commands(parent):
            command = group.get_command(parent, name)
            if command and not command.hidden:
                context = click.Context(command, parent, info_name=name)
                yield context
                yield from commands(context)


def prose(text: str) -> str:
    return _LITERAL.sub(lambda found: f"`{found[1]}`" if found[1] else found[0], text)


def row(option: click.Option) -> Row:
    """An option's label and help. Avoids click's `get_help_record`, which varies by version."""
    label, does = ", ".join([*option.opts, *option.secondary_opts]), prose(option.help or "")
    if isinstance(option.type, click.Choice) and not option.metavar:
        label += " " + "|".join(option.type.choices)
    elif not option.is_flag:
        label += f" {option.metavar or option.type.name.upper()}"
    return label, (f"{does} Required." if option.required else does).strip()


def rows(command: click.Command) -> list[Row]:
    return [row(p) for p in command.params if isinstance(p, click.Option) and not p.hidden]


def table(options: list[Row]) -> str:
    cells = [(f"`{label}`", does) for label, does in options]
    lines = [" | ".join(cell.replace("|", r"\|") for cell in pair) for pair in cells]
    return "\n".join(["| Option | Does |", "|---|---|", *(f"| {line} |" for line in lines)])


def link(title: str, text: str) -> str:
    return f"[{text}](#{title.lower().replace(' ', '-')})"


def paragraphs(command: click.Command) -> Iterator[str]:
    for text in inspect.cleandoc(command.help or "").split("\n\n"):
        # click keeps the lines of a paragraph that starts with \b.
        yield f"```text{text[1:]}\n```" if text.startswith("\b") else prose(text)


def shared_groups(options: dict[str, list[Row]]) -> dict[str, list[Row]]:
    commands_with: dict[Row, set[str]] = {}
    for name, own in options.items():
        for option in own:
            commands_with.setdefault(option, set()).add(name)
    groups = {}
    for title, label in SHARED.items():
        names = max(
            (names for option, names in commands_with.items() if option[0] == label), key=len
        )
        groups[title] = [option for option in commands_with if commands_with[option] == names]
    return groups


def page() -> str:
    contexts = commands(click.Context(main, info_name="trigmine"))
    named = {" ".join(command_names(context)): context for context in contexts}
    options = {name: rows(context.command) for name, context in named.items()}
    groups = shared_groups(options)
    shared = {option for group in groups.values() for option in group}
    blocks = [INTRODUCTION, " · ".join(link(name, name) for name in named if " " not in name)]
    for name, context in named.items():
        pieces = [p for p in context.command.collect_usage_pieces(context) if p != "[OPTIONS]"]
        blocks += [f"## {name}", f"`{' '.join(['trigmine', name, *pieces])}`"]
        blocks += paragraphs(context.command)
        if own := [option for option in options[name] if option not in shared]:
            blocks.append(table(own))
        if taken := [title for title, group in groups.items() if group[0] in options[name]]:
            blocks.append(f"Shared: {', '.join(link(title, title.lower()) for title in taken)}.")
    for title, group in groups.items():
        blocks += [f"## {title}", table(group)]
    return "\n\n".join(blocks) + "\n"


def command_names(context: click.Context) -> list[str]:
    return [*command_names(context.parent), str(context.info_name)] if context.parent else []


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
