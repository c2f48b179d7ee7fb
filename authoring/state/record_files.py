"""The append-only JSON Lines files in .trigmine/. Each line is a record with a format version."""

import json
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from authoring.files import FileError, append_lines, create_file, read_lines, rewrite_lines
from authoring.git import is_conflict_marker
from authoring.json_output import Json

STATE_FOLDER = Path(".trigmine")
Parsed = TypeVar("Parsed")
# What reading a truncated or hand-edited line can raise.
_BAD_RECORD = (ValueError, KeyError, TypeError, OverflowError, RecursionError)


@dataclass(frozen=True, slots=True)
class RecordFile:
    path: Path
    version: int  # the format version that is written, and the newest that can be read
    noun: str  # what a line holds, for messages

    def read(self, parse: Callable[[Json], Parsed], warn: Callable[[str], None]) -> list[Parsed]:
        """Parse every line. If `parse` raises on a record, that line is skipped with a warning."""
        found = []
        for number, line in enumerate(read_lines(self.path), 1):
            if line.startswith("<<<<<<<"):  # the merge was made without .gitattributes
                warn(
                    f"{self.path}:{number}: git's conflict markers are here. Both sides were read. "
                    "To remove the markers, run: trigmine settle"
                )
            if not line.strip() or is_conflict_marker(line):
                continue
            try:
                found.append(parse(self._record_in(line, number)))
            except _BAD_RECORD:
                warn(
                    f"{self.path}:{number}: not a valid {self.noun}, so it was skipped. "
                    "Fix or delete the line."
                )
        return found

    def append(self, records: Iterable[Json]) -> None:
        """Write the records to disk before returning. After an error, none of them is written."""
        append_lines(self.path, (_line_of({"version": self.version} | one) for one in records))

    def rewrite(self, change: Callable[[Json], Json | None]) -> int:
        """Replace each record with `change(record)`; None removes it. Returns the lines changed."""

        def changed(line: str) -> str:
            try:
                record = self._record_in(line)
                new = change(record)
            except _BAD_RECORD:
                return line
            return line if new == record else "" if new is None else f"{_line_of(new)}\n"

        return rewrite_lines(self.path, changed)

    def keep_mergeable(self) -> None:
        """Have git merges keep both sides' lines in every .jsonl file in this folder."""
        if not (attributes := self.path.with_name(".gitattributes")).exists():
            with suppress(FileError):  # another run got there first
                create_file(attributes, "*.jsonl merge=union\n")

    def _record_in(self, line: str, number: int | None = None) -> Json:
        record: Json = json.loads(line.encode())  # encoding fails on bytes that were not UTF-8
        if record["version"] > self.version:
            raise FileError(
                f"this line has format version {record['version']}, and this trigmine reads "
                f"up to {self.version}. Upgrade trigmine.",
                self.path,
                number,
                code="newer_format",
            )
        return record


def _line_of(record: Json) -> str:
    return json.dumps(record, ensure_ascii=False)
