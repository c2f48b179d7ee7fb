"""Reading JSON rows in Python, for formats whose rows only make sense together."""

import codecs
import re
from collections.abc import Generator
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

import orjson

from miner.errors import UnreadableError

# No vendor guarantees a row's schema, so these getters treat a value of the wrong type as absent.
JsonObject = dict[str, Any]


def text_at(row: JsonObject, key: str) -> str:
    value = row.get(key)
    return value if isinstance(value, str) else ""


def texts_at(row: JsonObject, key: str) -> list[str]:
    value = row.get(key)
    return [one for one in value if one and isinstance(one, str)] if isinstance(value, list) else []


def object_at(row: JsonObject, key: str) -> JsonObject:
    value = row.get(key)
    return value if isinstance(value, dict) else {}


def objects_at(row: JsonObject, key: str) -> list[JsonObject]:
    return objects_of(row.get(key))


def objects_of(value: object) -> list[JsonObject]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def text_of(content: object) -> str:
    """The text of a message's content: a string, one part, or a list of either."""
    parts = content if isinstance(content, list) else [content]
    texts = (part.get("text") if isinstance(part, dict) else part for part in parts)
    return "\n".join(text for text in texts if isinstance(text, str) and text).strip()


MAX_LINE_BYTES = 256 * 2**20

_BOMS = re.compile(rb"^(?:\xef\xbb\xbf)+", re.MULTILINE)
# Escaped backslashes and complete surrogate pairs are matched only so that they are left unchanged.
_SURROGATES = re.compile(
    rb"\\(?:\\|ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(ud[89a-f][0-9a-f]{2}))", re.IGNORECASE
)


def every_line(file: BinaryIO, first: int = 1) -> Generator[tuple[int, bytes]]:
    """The lines from the file's current position, with their numbers."""
    for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_BYTES + 1), b""), first):
        if len(line) > MAX_LINE_BYTES:
            raise UnreadableError(
                f"line {number} is over the limit of {MAX_LINE_BYTES // 2**20} MB. "
                "Write one record a line"
            )
        yield number, line


def numbered_lines(path: Path) -> Generator[tuple[int, bytes]]:
    """Each line that is not blank, with its number."""
    with path.open("rb", buffering=2**18) as file:
        yield from (numbered for numbered in every_line(file) if not numbered[1].isspace())


def json_objects(
    path: Path, most_lines: int | None = None
) -> Generator[tuple[int, JsonObject | None]]:
    """Each line's number and object; None for a broken line."""
    for number, line in islice(numbered_lines(path), most_lines):
        yield number, parse_object(line)


def parse_object(text: bytes | str) -> JsonObject | None:
    try:
        value = orjson.loads(text)
    except orjson.JSONDecodeError:
        line = text.encode(errors="replace") if isinstance(text, str) else text
        try:
            value = orjson.loads(without_lone_surrogates(without_boms(line)))
        except orjson.JSONDecodeError:
            return None
    return value if isinstance(value, dict) else None


def without_boms(lines: bytes) -> bytes:
    """Strips a byte order mark from every line: concatenated files have them past the first."""
    return _BOMS.sub(b"", lines) if codecs.BOM_UTF8 in lines else lines


def without_lone_surrogates(json: bytes) -> bytes:
    """Replaces lone surrogates, which JavaScript writes when it cuts a string inside an emoji."""
    return _SURROGATES.sub(lambda found: rb"\ufffd" if found[1] else found[0], json)


def line_at(path: Path, offset: int) -> int:
    """The number of the line that holds the byte at `offset`."""
    with path.open("rb") as file:
        chunks = iter(lambda: file.read(min(2**20, offset - file.tell())), b"")
        return 1 + sum(chunk.count(b"\n") for chunk in chunks)
