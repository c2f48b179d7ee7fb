"""--map for rows that are read in Python: each field is a dotted path into the row."""

from collections.abc import Sequence
from typing import Any

from miner.logs.telemetry.values import Row, at_path, decoded, text_of, time_ns, user_text
from miner.query import ReadOptions


def paths_in(rows: Sequence[Row], options: ReadOptions) -> dict[str, str]:
    """The part of --map that these rows have. The rest may be meant for another file."""
    return {
        name: path
        for name, path in options.mapping
        if name != "tool" and any(_has(row, path) for row in rows)
    }


def _has(row: Row, path: str) -> bool:
    return path in row or at_path(row, path) is not None


def skills_at(row: Row, path: str) -> list[str]:
    value = decoded(at_path(row, path))
    return list(filter(None, map(text_of, value if isinstance(value, list) else [value])))


def mapped_columns(row: Row, paths: dict[str, str]) -> dict[str, Any]:
    """Request columns, except the route."""
    return {
        "weight" if name == "count" else name: _READERS.get(name, text_of)(at_path(row, path))
        for name, path in paths.items()
        if name not in ("route", "conversation")
    }


def _fraction(value: Any) -> float | None:
    text = (text_of(value) or "").strip()
    try:
        number = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        return None
    return number if 0 <= number <= 1 else None


def _count(value: Any) -> int | None:
    text = text_of(value) or ""
    return int(text) or None if text.isdecimal() and len(text) < 16 else None


_READERS: dict[str, Any] = {
    "phrase": user_text,
    "time": time_ns,
    "confidence": _fraction,
    "runner_up_confidence": _fraction,
    "count": _count,
}
