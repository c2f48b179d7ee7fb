"""The phrases of picks that nobody has confirmed yet, in a folder that git ignores."""

from collections.abc import Collection, Mapping
from pathlib import Path

from authoring.files import create_file
from authoring.json_output import Json
from authoring.state.record_files import STATE_FOLDER, RecordFile

FORMAT_VERSION = 1
LOCAL_FOLDER = STATE_FOLDER / "local"


def keep_out_of_git(root: Path) -> None:
    if not (ignore := root / LOCAL_FOLDER / ".gitignore").exists():
        create_file(ignore, "*\n")


class LocalPhrases:
    """Phrases by pick revision. A phrase whose case is on another branch is kept, but not used."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._file = RecordFile(root / LOCAL_FOLDER / "picks.jsonl", FORMAT_VERSION, "pick")

    def read(self) -> dict[str, str]:
        # No warning: a line that was cut short belongs to a case that was never recorded.
        return dict(self._file.read(_entry, lambda _: None))

    def add(self, phrases: Mapping[str, str]) -> None:
        if not phrases:
            return
        keep_out_of_git(self._root)
        self._file.append({"revision": key, "phrase": phrase} for key, phrase in phrases.items())

    def drop(self, revisions: Collection[str]) -> None:
        if any(revision in revisions for revision in self.read()):
            self._file.rewrite(lambda record: None if record["revision"] in revisions else record)


def _entry(record: Json) -> tuple[str, str]:
    match record:
        case {"revision": str(revision), "phrase": str(phrase)} if phrase:
            return revision, phrase
    raise ValueError("not a pick")
