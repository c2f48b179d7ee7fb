"""Quoting for the few places where DuckDB takes no bound parameter."""

import glob
from collections.abc import Mapping
from pathlib import Path

from miner.logs.content import Content

# DuckDB sizes its read buffers by this, so it is raised only for a file that needs it.
_USUAL_LINE_BYTES = 16 * 2**20


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def file_literal(path: Path) -> str:
    """DuckDB expands every file name as a glob: `a[1].jsonl` would read `a1.jsonl`."""
    return literal(glob.escape(str(path.absolute())))


def column_types(columns: Mapping[str, str]) -> str:
    return "{" + ", ".join(f"{literal(n)}: {literal(t)}" for n, t in columns.items()) + "}"


def json_lines(content: Content, fields: Mapping[str, str]) -> str:
    """A scan with one row for each line that is not blank; a broken line is all NULL."""
    return (
        f"read_json({_json_file(content)}, format = 'newline_delimited', "
        f"columns = {column_types(fields)}, ignore_errors = true)"
    )


def json_values(content: Content, layout: str = "newline_delimited") -> str:
    """A scan with one column, `json`. Only lines can be skipped when broken: those are NULL."""
    return (
        f"read_json_objects({_json_file(content)}, format = '{layout}', "
        f"ignore_errors = {layout == 'newline_delimited'})"
    )


def _json_file(content: Content) -> str:
    return (
        f"{file_literal(content.path)}, hive_partitioning = false, compression = 'uncompressed', "
        f"maximum_object_size = {max(_USUAL_LINE_BYTES, content.line_bytes)}"
    )
