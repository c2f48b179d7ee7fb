"""Quoting for the few places where DuckDB takes no bound parameter."""

import glob
from collections.abc import Iterable, Mapping
from pathlib import Path


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def file_literal(path: Path) -> str:
    """DuckDB expands every file name as a glob: `a[1].jsonl` would read `a1.jsonl`."""
    return literal(glob.escape(str(path.absolute())))


def file_list(paths: Iterable[Path]) -> str:
    return f"[{', '.join(map(file_literal, paths))}]"


def text_list(texts: Iterable[str | None]) -> str:
    return f"[{', '.join('NULL' if text is None else literal(text) for text in texts)}]::VARCHAR[]"


def column_types(columns: Mapping[str, str]) -> str:
    return "{" + ", ".join(f"{literal(n)}: {literal(t)}" for n, t in columns.items()) + "}"


def matches_any(text: str, regexes: Iterable[str]) -> str:
    return f"({' OR '.join(f'regexp_matches({text}, {literal(regex)})' for regex in regexes)})"
