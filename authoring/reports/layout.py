"""Headings and lists for reports in the terminal. Every cell is shown as plain, safe text."""

from collections.abc import Sequence
from typing import Literal

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from authoring.terminal import visible

Align = Literal["left", "right"]

_INDENT = (0, 0, 0, 2)


def print_heading(console: Console, title: str) -> None:
    console.print()
    console.print(visible(title), style="bold")


def print_rows(
    console: Console,
    columns: Sequence[tuple[str, Align]],
    rows: Sequence[Sequence[str]],
    limit: int | None = None,
) -> None:
    """An indented table of the first `limit` rows. Long cells wrap; none is cut."""
    has_titles = any(title for title, _ in columns)
    table = Table(box=None, pad_edge=False, show_header=has_titles, header_style="dim")
    for title, align in columns:
        table.add_column(title, justify=align, overflow="fold")
    for row in rows[:limit]:
        table.add_row(*(Text(visible(cell)) for cell in row))
    for segments in console.render_lines(Padding(table, _INDENT), pad=False):
        line = Text.assemble(*((part.text, part.style or "") for part in segments))
        line.rstrip()
        console.print(line, soft_wrap=True)
    if limit is not None and len(rows) > limit:
        console.print(f"  and {len(rows) - limit:,} more; raise --limit to see them", style="dim")
