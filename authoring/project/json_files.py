"""Reading a JSON file that a person wrote."""

import json
from collections.abc import Collection
from pathlib import Path

from authoring.fixtures.encoding import BOM, read_text
from authoring.fixtures.errors import FixtureError
from miner.errors import TrigmineError


def load_json(
    path: Path, refusal: type[TrigmineError], shape: str, single: Collection[str] | None = None
) -> object:
    """`shape` says what is expected. The keys in `single`, or all, may not have two values."""

    def without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
        fields: dict[str, object] = {}
        for key, value in pairs:
            if (single is None or key in single) and key in fields and fields[key] != value:
                raise refusal(f'{path}: an object has two values for "{key}". Keep one.')
            fields[key] = value
        return fields

    try:
        text = read_text(path)[0].lstrip(BOM)
    except FixtureError as error:
        raise refusal(str(error)) from error
    if not text.strip():
        raise refusal(f"{path}: the file is empty. {shape}")
    try:
        return json.loads(text, object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        raise refusal(
            f"{path}:{error.lineno}:{error.colno}: not valid JSON ({error.msg}). Write one JSON "
            "value, with straight double quotes, doubled backslashes, and no comments or trailing "
            "commas."
        ) from error
    except (RecursionError, ValueError) as error:
        raise refusal(f"{path}: too deeply nested, or a huge number. {shape}") from error
