"""Reading JSON Lines in Python, for formats whose rows only make sense together."""

import codecs
import re
from collections.abc import Generator
from itertools import islice
from pathlib import Path
from typing import Any

import orjson

from miner.errors import UnreadableError

MAX_LINE_BYTES = 256 * 2**20

# An escaped backslash and a whole pair are matched only to be stepped over.
_SURROGATES = re.compile(
    rb"\\(?:\\|ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(ud[89a-f][0-9a-f]{2}))", re.IGNORECASE
)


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
        line = text.encode(errors="replace") if isinstance(text, str) else text
        try:
            value = orjson.loads(without_half_pairs(line.removeprefix(codecs.BOM_UTF8)))
        except orjson.JSONDecodeError:
            return None
    return value if isinstance(value, dict) else None


def without_half_pairs(json: bytes) -> bytes:
    """JavaScript writes half a surrogate pair when it cuts a string in the middle of an emoji."""
    return _SURROGATES.sub(lambda found: rb"\ufffd" if found[1] else found[0], json)


def line_at(path: Path, offset: int) -> int:
    """The number of the line that holds the byte at `offset`."""
    with path.open("rb") as file:
        chunks = iter(lambda: file.read(min(2**20, offset - file.tell())), b"")
        return 1 + sum(chunk.count(b"\n") for chunk in chunks)
