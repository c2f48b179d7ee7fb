"""The three JSON shapes of a trigger set."""

import json
from collections.abc import Sequence

from authoring.exchange.rows import Row
from authoring.terminal import visible


def json_set(shape: str, skill: str, rows: Sequence[Row]) -> object:
    items = [{"query": row.query, "should_trigger": row.should_trigger} for row in rows]
    if shape == "evals":
        return [{"id": row.id, **item} for row, item in zip(rows, items, strict=True)]
    return {"skill_name": skill, "evals": items} if shape == "trigger-evals" else items


def json_text(document: object) -> str:
    """Readable in any script, with what a terminal would obey or hide as JSON escapes."""
    text = json.dumps(document, indent=2, ensure_ascii=False)
    hidden = {ord(c): json.dumps(c)[1:-1] for c in set(text) - {"\n"} if visible(c) != c}
    return text.translate(hidden) + "\n"
