"""Tables in JSON Lines and in JSON documents."""

from dataclasses import replace

from miner.logs.adapter import NO_FIELDS, Selection, TableAdapter
from miner.logs.content import Content
from miner.logs.sql import json_values
from miner.logs.tables.columns import Column
from miner.logs.tables.documents import as_lines, is_document
from miner.logs.tables.selection import Table, pointer, select_table
from miner.query import ReadOptions

_KEY = "key "


def _select(content: Content, options: ReadOptions) -> Selection:
    db = content.db
    scan = json_values(content)
    # Every row is asked, since a field can first appear anywhere.
    found = db.execute(f"SELECT DISTINCT unnest(json_keys(json)) FROM {scan}").fetchall()
    names = {name for (name,) in found}
    names |= {fact.removeprefix(_KEY) for fact in content.earlier if fact.startswith(_KEY)}
    selection = select_table(Table(scan, names, _text, _reason), content, options)
    return replace(selection, survey=selection.survey | {_KEY + name: 1 for name in sorted(names)})


def _text(name: str, inside: tuple[str, ...]) -> str:
    if not inside:
        return f"(json ->> {pointer((name,))})"
    # Exports often hold an object as a string of JSON.
    return f"(try_cast(json ->> {pointer((name,))} AS JSON) ->> {pointer(inside)})"


def _reason(chosen: dict[str, Column]) -> str:
    phrase = chosen["phrase"]
    kinds = (f"json_type(json, {pointer((name, *phrase.inside))})" for name in phrase.spellings)
    texts = ", ".join(_text(name, phrase.inside) for name in phrase.spellings)
    return f"""CASE coalesce({", ".join(kinds)}, if(coalesce({texts}) IS NULL, '', 'text'))
        WHEN '' THEN '{NO_FIELDS}'
        WHEN 'OBJECT' THEN 'phrase_not_text' WHEN 'ARRAY' THEN 'phrase_not_text' END"""


JSON = TableAdapter(
    "json",
    is_document,
    lambda content, options: replace(_select(as_lines(content), options), has_lines=False),
)
JSON_LINES = TableAdapter(
    "jsonl", lambda content: any(content.first_objects), _select, line_by_line=True
)
