"""Taking values out of rows whose shape no vendor promises. A wrong type counts as absent."""

from datetime import datetime, timedelta
from typing import Any

from miner.errors import UnreadableError
from miner.logs.content import Content
from miner.logs.json_lines import MAX_LINE_BYTES, parse_object
from miner.store.window import epoch_ns

Row = dict[str, Any]


def text_at(row: Row, key: str) -> str:
    value = row.get(key)
    return value if isinstance(value, str) else ""


def object_at(row: Row, key: str) -> Row:
    value = row.get(key)
    return value if isinstance(value, dict) else {}


def objects_at(row: Row, key: str) -> list[Row]:
    value = row.get(key)
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def text_of(content: object) -> str:
    """The text of a message's content: a string, one part, or a list of either."""
    parts = content if isinstance(content, list) else [content]
    texts = (part.get("text") if isinstance(part, dict) else part for part in parts)
    return "\n".join(text for text in texts if isinstance(text, str) and text).strip()


def nanoseconds(time: object) -> int | None:
    """From ISO 8601 text or epoch milliseconds."""
    try:
        if isinstance(time, str):
            count = epoch_ns(datetime.fromisoformat(time))
        elif isinstance(time, int | float):
            count = timedelta(milliseconds=time) // timedelta(microseconds=1) * 1000
        else:
            return None
    except (ValueError, OverflowError):
        return None
    return count if 0 <= count < 2**63 else None


def whole_document(content: Content) -> Row:
    """A session that is saved as one JSON object."""
    if content.path.stat().st_size > MAX_LINE_BYTES:
        limit = MAX_LINE_BYTES // 2**20
        raise UnreadableError(f"the session is over the limit of {limit} MB. Leave this file out")
    text = content.path.read_bytes()
    # An export that was saved with its stderr opens with a line of progress.
    document = parse_object(text[max(text.find(b"{"), 0) :])
    if document is None:
        raise UnreadableError("the session's JSON is cut off or damaged. Copy or export it again")
    return document
