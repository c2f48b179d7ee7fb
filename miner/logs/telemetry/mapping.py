"""--map for rows that are read in Python: each field is a dotted path into the row."""

import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from miner.logs.adapter import MAX_PHRASE_CHARACTERS, ROUTE_SEPARATOR, Reading
from miner.logs.content import Content
from miner.logs.tables.columns import FIELDS
from miner.logs.tables.json_rows import JSON_LINES
from miner.logs.telemetry.values import Row, at_path
from miner.query import ReadOptions
from miner.store.database import connect


def paths_in(rows: Sequence[Row], options: ReadOptions) -> dict[str, str]:
    """The part of --map that these rows have. The rest may be meant for another file."""
    return {
        name: path
        for name, path in options.mapping
        if name != "tool" and any(has_path(row, path) for row in rows)
    }


def has_path(row: Row, path: str) -> bool:
    """Also where the value is null, as a route is when no skill was chosen."""
    return at_path(row, path, null="") is not None


def skills_in(columns: Row) -> list[str]:
    return list(filter(None, (columns.get("routes") or "").split(ROUTE_SEPARATOR)))


def mapped_columns(rows: Sequence[Row], paths: dict[str, str], reading: Reading) -> list[Row]:
    """Each row's request columns but the phrase, and a warning about values that are unusable.

    They go through the reader of tables, so that a value is spelled the same way everywhere.
    """
    fields = [field for field in FIELDS if field in paths and field != "phrase"]
    if not fields or not rows:
        return [{} for _ in rows]
    with TemporaryDirectory(prefix="trigmine-") as folder, connect(Path(folder)) as db:
        path = Path(folder, "mapped.jsonl")
        with path.open("w", encoding="utf-8", errors="replace") as file:
            for row in rows:
                cells = {field: _cell(at_path(row, paths[field])) for field in fields}
                line = json.dumps({"phrase": "", "route": None} | cells, ensure_ascii=False)
                file.write(line + "\n")
        options = ReadOptions(tuple((field, field) for field in fields))
        selection = JSON_LINES.select(Content(path, path, connection=db), options)
        names = [{"route": "routes", "count": "weight"}.get(field, field) for field in fields]
        names.append("reason")
        wanted = [*(selection.columns[name] for name in names), *selection.unusable.values()]
        found = db.execute(f"SELECT {', '.join(wanted)} FROM {selection.source}").fetchall()
    unusable = Counter(
        warning
        for values in found
        for warning, applies in zip(selection.unusable, values[len(names) :], strict=True)
        if applies
    )
    counted = (f"in {n:,} row{'s' * (n > 1)}, {warning}" for warning, n in unusable.items())
    reading.problem = "; ".join(filter(None, [reading.problem, *counted])) or None
    return [dict(zip(names, values, strict=False)) for values in found]


def _cell(value: object) -> str | None:
    try:
        text = value if value is None or isinstance(value, str) else json.dumps(value)
    except RecursionError:
        return "(nested too deeply)"
    return text and text[:MAX_PHRASE_CHARACTERS]
