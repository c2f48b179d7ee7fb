"""The JSON objects of an export, saved as lines, as an array, or pretty-printed."""

import json
import re
from collections.abc import Iterator

from miner.errors import UnreadableError
from miner.logs.adapter import BROKEN, OTHER_KIND, Reading
from miner.logs.content import Content
from miner.logs.json_lines import MAX_LINE_BYTES
from miner.logs.telemetry.values import Row

_DOCUMENT_START = re.compile(rb"\s*(\[|\{[^\n]*(?<=[\[{,])[ \t\r]*\n\s+[\"{]|\{[ \t\r]*\n)")
_SPACE = re.compile(r"\s*")


def is_document(content: Content) -> bool:
    return bool(_DOCUMENT_START.match(content.head))


def objects_in(content: Content, reading: Reading) -> Iterator[Row]:
    """What is broken is counted here; the caller counts the rest."""
    return _documents(content, reading) if is_document(content) else reading.objects_in(content)


def _documents(content: Content, reading: Reading) -> Iterator[Row]:
    if content.path.stat().st_size > MAX_LINE_BYTES:
        raise UnreadableError(
            f"a JSON document is limited to {MAX_LINE_BYTES // 2**20} MB. Write one record a line"
        )
    text = content.path.read_text(encoding="utf-8", errors="replace")
    decoder, end = json.JSONDecoder(), 0
    # `jq .` turns JSON Lines into one document after another.
    while (space := _SPACE.match(text, end)) and space.end() < len(text):
        try:
            value, end = decoder.raw_decode(text, space.end())
        except (ValueError, RecursionError) as error:
            line = getattr(error, "lineno", None) or text.count("\n", 0, space.end()) + 1
            if not end:
                raise UnreadableError(
                    f"the JSON document is broken or cut off at line {line}. Export it again"
                ) from error
            reading.left_out[BROKEN] += 1
            reading.first_bad_line = line
            reading.problem = f"nothing was read past line {line}. Export the file again"
            return
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, dict):
                yield item
            else:
                reading.left_out[OTHER_KIND] += 1
