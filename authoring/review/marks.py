"""Reading the marks that someone made in the HTML report."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

from authoring.files import load_json
from authoring.wording import visible
from miner.errors import TrigmineError

FORMAT = "trigmine-marks"
FORMAT_VERSION = 1
_HOW_TO_SAVE = "Save the marks from the page of `trigmine gaps --html`."


class MarksError(TrigmineError):
    """Marks that cannot be used."""


@dataclass(frozen=True, slots=True)
class Mark:
    phrase: str
    route: str | None  # the route that the request took
    belongs: str | None
    digest: str | None = None  # of the whole request, if `phrase` is an excerpt


def read_marks(path: Path) -> list[Mark]:
    return _marks_from_json(load_json(path, MarksError, _HOW_TO_SAVE), path)


def _marks_from_json(document: object, source: str | Path) -> list[Mark]:
    from pydantic import TypeAdapter, ValidationError  # slow to import

    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise MarksError(
            f"not a file of marks. {_HOW_TO_SAVE} For a trigger set, name its skill: "
            "trigmine import SKILL FILE",
            source,
        )
    version = document.get("version")
    if type(version) is int and version > FORMAT_VERSION:
        raise MarksError(
            f"the marks have format version {version}, and this trigmine reads up to "
            f"{FORMAT_VERSION}. Upgrade trigmine.",
            source,
            code="newer_format",
        )
    try:
        items = document.get("marks") if version == FORMAT_VERSION else None
        marks = TypeAdapter(list[Mark]).validate_python(items)
    except ValidationError as error:
        message = f'it lacks its "version" or its list of "marks". {_HOW_TO_SAVE}'
        if place := error.errors()[0]["loc"]:
            message = (
                f'mark {int(place[0]) + 1} needs a "phrase" as text, and "route" and "belongs" as '
                "a name or null. Fix or remove it."
            )
        raise MarksError(message, source) from None
    return [
        replace(
            mark,
            phrase=mark.phrase.encode(errors="replace").decode(),
            digest=mark.digest and visible(mark.digest),
        )
        for mark in marks
    ]


def parse_marks(text: str) -> list[Mark]:
    try:
        return _marks_from_json(json.loads(text), "--marks")
    except (ValueError, RecursionError) as error:
        raise MarksError("--marks: not valid JSON. Copy the whole command again.") from error
