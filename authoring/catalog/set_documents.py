"""Parses a trigger set's file, whatever its format, into the lists and objects of JSON."""

import csv
import json
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from authoring.files import FileError, load_json, read_text, split_lines
from authoring.fixtures.frontmatter import load_yaml
from miner.errors import TrigmineError
from miner.logs.json_lines import objects_at, text_at

LINES, YAML, TABLES = (".jsonl", ".ndjson"), (".yaml", ".yml"), (".csv", ".tsv")
SET_SUFFIXES = (".json", *LINES, *YAML, *TABLES)
LABEL_KEY = r"(?:should[-_ ]?(?:not[-_ ]?)?trigger|expect(?:ed)?[-_ ]?(?:skill|route|intent))"
LABEL_COLUMN = re.compile(rf'(?:^|[,;\t|])\W{{0,3}}{LABEL_KEY}\w*[" ]*(?:[,;\t|\r]|$)', re.I | re.M)
# Rasa marks an entity as [text](entity), [text]{"entity": ...} or [text][{...}, {...}].
_RASA_ENTITY = re.compile(r"\[([^\]]+)\](?:\([^)]+\)|\{[^}]+\}|\[\s*\{.*?\}\s*\])")


class TriggerSetError(TrigmineError):
    """A trigger set that cannot be used."""


def is_json(path: Path) -> bool:
    return path.suffix.lower() not in (*LINES, *YAML, *TABLES)


def load_document(path: Path, shapes: str, single_keys: Collection[str]) -> object:
    """`shapes` and `single_keys` are as `load_json` takes them."""
    if is_json(path):
        document = load_json(path, TriggerSetError, shapes, single_keys)
    else:
        try:
            document = _parse(path, shapes)
        except FileError as error:
            raise TriggerSetError.of(error.diagnostic) from error
    if isinstance(document, dict) and isinstance(document.get("nlu"), list):
        return list(_rasa_examples(document))
    return document


def _parse(path: Path, shapes: str) -> object:
    text, suffix = read_text(path), path.suffix.lower()
    if not text.strip():
        raise FileError(f"the file is empty. {shapes}", path)
    if suffix in YAML:
        return load_yaml(text, path, 0, "the file", "Quote values that hold ': '.")
    return list(_rows(text, path) if suffix in TABLES else _lines(text, path))


def _lines(text: str, path: Path) -> Iterator[object]:
    for number, line in enumerate(split_lines(text), 1):
        if line.strip() and not line.lstrip().startswith(("//", "#")):
            try:
                yield json.loads(line)
            except (ValueError, RecursionError) as error:
                raise FileError("not valid JSON. Write one object a line.", path, number) from error


def _rows(text: str, path: Path) -> Iterator[dict[str, str]]:
    declared = re.match(r"sep=(.)\s+\S", text)  # as Excel writes it
    lines = split_lines(text)
    # A title may come before the header.
    skipped = next((n for n, line in enumerate(lines) if LABEL_COLUMN.search(line)), bool(declared))
    delimiter = declared[1] if declared else max(",;\t|", key=lines[skipped].count)
    # Strict, so that a quote that is never closed cannot swallow the rows after it.
    rows = csv.reader(lines[skipped:], delimiter=delimiter, strict=True)
    try:
        names = [re.sub(r"[\s-]+", "_", name.strip().lower()) for name in next(rows, [])]
        for cells in (cells for cells in rows if "".join(cells).strip()):
            if len(cells) < len(names) or "".join(cells[len(names) :]).strip():
                raise csv.Error(f"it has {len(cells)} cells, and the header has {len(names)}")
            row = dict(zip(names, cells, strict=False))
            yield {name: cell for name, cell in row.items() if cell or name != "id"}
    except csv.Error as error:
        message = f"not a valid row ({error}). Put a cell in quotes if it holds {delimiter!r}."
        raise FileError(message, path, rows.line_num + skipped) from error


def _rasa_examples(document: dict[str, object]) -> Iterator[dict[str, str]]:
    for entry in objects_at(document, "nlu"):
        if intent := text_at(entry, "intent"):  # the other entries are synonyms and lookups
            lines = re.findall(r"^\s*- +(.+)", text_at(entry, "examples"), re.MULTILINE)
            for text in lines or [text_at(one, "text") for one in objects_at(entry, "examples")]:
                yield {"query": _RASA_ENTITY.sub(r"\1", text).strip(), "expected_skill": intent}
