"""A skill's candidate description between two runs, in a folder that git ignores."""

from pathlib import Path

from authoring.catalog.skills import file_stem
from authoring.files import read_text, write_file
from authoring.state.local_phrases import LOCAL_FOLDER, keep_out_of_git


class DraftDescription:
    def __init__(self, root: Path, skill: str) -> None:
        self._root = root
        self._path = root / LOCAL_FOLDER / "descriptions" / f"{file_stem(skill)}.txt"

    def read(self) -> str | None:
        text = read_text(self._path) if self._path.exists() else ""
        return text.strip() or None

    def keep(self, description: str) -> None:
        keep_out_of_git(self._root)
        write_file(self._path, f"{description}\n")

    def discard(self) -> None:
        self._path.unlink(missing_ok=True)
