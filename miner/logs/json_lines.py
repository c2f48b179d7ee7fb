"""Reading JSON Lines in Python, for formats whose rows only make sense together."""

from collections.abc import Generator
from itertools import islice
from pathlib import Path
from typing import Any

import orjson

from miner.errors import UnreadableError

MAX_LINE_BYTES = 256 * 2**20


def numbered_lines(path: Path) -> Generator[tuple[int, bytes]]:
    """Each line that is not blank, with its number."""
    with path.open("rb", buffering=2**18) as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_BYTES + 1), b""), 1):
            if len(line) > MAX_LINE_BYTES:
                raise UnreadableError(
                    f"line {number} is over the limit of {MAX_LINE_BYTES // 2**20} MB. "
                    "Write one record a line"
                )
            if not line.isspace():
                yield number, line


def json_objects(
    path: Path, most_lines: int | None = None
) -> Generator[tuple[int, dict[str, Any] | None]]:
    """Each line's number and object; None for a broken line."""
    for number, line in islice(numbered_lines(path), most_lines):
        yield number, parse_object(line)


def parse_object(text: bytes | str) -> dict[str, Any] | None:
    try:
        value = orjson.loads(text)
    except orjson.JSONDecodeError:
        return None
    return value if isinstance(value, dict) else None
