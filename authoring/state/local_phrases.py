"""The phrases of picks that nobody has confirmed yet, in a folder that git ignores."""

import json
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from authoring.files import append_lines, create_file, read_lines, rewrite_lines

FORMAT_VERSION = 1


class LocalPhrases:
    """By the revision of the pick. One whose case is on another branch lies idle until then."""

    def __init__(self, state_folder: Path) -> None:
        self._path = state_folder / "local" / "picks.jsonl"

    def read(self) -> dict[str, str]:
        return dict(filter(None, map(_entry, read_lines(self._path))))

    def add(self, phrases: Mapping[str, str]) -> None:
        if not phrases:
            return
        if not (ignore := self._path.with_name(".gitignore")).exists():
            create_file(ignore, "*\n")
        records = (
            {"version": FORMAT_VERSION, "revision": revision, "phrase": phrase}
            for revision, phrase in phrases.items()
        )
        append_lines(self._path, (json.dumps(record, ensure_ascii=False) for record in records))

    def drop(self, revisions: Collection[str]) -> None:
        def kept(line: str) -> str:
            entry = _entry(line)
            return line if entry and entry[0] not in revisions else ""

        if any(revision in revisions for revision in self.read()):
            rewrite_lines(self._path, kept)


def _entry(line: str) -> tuple[str, str] | None:
    """None for a torn line, whose case was never recorded."""
    with suppress(ValueError, RecursionError):
        match json.loads(line.encode()):
            case {"revision": str(revision), "phrase": str(phrase)} if phrase:
                return revision, phrase
    return None
