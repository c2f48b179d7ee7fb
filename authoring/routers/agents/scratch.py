"""The temporary folder in which an agent runs, with copies of the skills."""

import os
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from authoring.catalog.folders import FIXTURE_FILE, SKILL_FILE, is_skill
from authoring.catalog.set_documents import SET_SUFFIXES
from authoring.catalog.set_finder import has_labels
from authoring.catalog.skills import Skill
from miner.agents import SCRATCH_PREFIX
from miner.errors import TrigmineError

_TEST_FOLDERS = {FIXTURE_FILE.parent.name, "evals"}
NOT_COPIED = {".git", ".venv", "node_modules", "__pycache__"}


class Scratch:
    """The agent works in `folder`. Its parent, `private`, holds the CLI's policy and state."""

    def __init__(self) -> None:
        try:
            self._root = tempfile.TemporaryDirectory(
                prefix=SCRATCH_PREFIX, ignore_cleanup_errors=True
            )
        except OSError as error:
            raise _not_written(error) from error
        self.private = Path(self._root.name).resolve()
        # Agents save transcripts under this folder's name, which lets the log readers skip them.
        self.folder = self.private / self.private.name

    def fill(self, skills: Sequence[Skill], place: str, files: Mapping[Path, str]) -> None:
        try:
            _start_repository(self.folder / ".git")
            for skill in skills:
                copied = self.folder / place / skill.id / SKILL_FILE
                if skill.is_command and skill.path.is_file():
                    copied.parent.mkdir(parents=True)
                    shutil.copy(skill.path, copied)
                elif (skill.folder / SKILL_FILE).is_file():
                    _copy(skill.folder, copied.parent)
                if skill.candidate_text and copied.exists():
                    copied.unlink()  # the copy of a read-only file is read-only
                    copied.write_bytes(skill.candidate_text.encode())
            for path, text in files.items():
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(text, encoding="utf-8")
        except OSError as error:
            raise _not_written(error) from error

    def remove(self) -> None:
        self._root.cleanup()


def _start_repository(git: Path) -> None:
    """Create an empty git repository, so that the agent looks no further up.

    Agents look for skills and instructions in parent folders, up to a repository's root.
    """
    for name in ("objects", "refs"):
        (git / name).mkdir(parents=True)
    (git / "HEAD").write_bytes(b"ref: refs/heads/main\n")


def _copy(source: Path, target: Path, above: tuple[Path, ...] = ()) -> None:
    """Links become copies, so that no path in the workspace leads to an original."""
    inside = (*above, source.resolve())
    target.mkdir(parents=True)
    for path in source.iterdir():
        if path.name in NOT_COPIED or _reveals_test_answers(path):
            continue
        if path.is_file():
            shutil.copy(path, target / path.name)
        elif path.is_dir() and not is_skill(path):
            real = path.resolve()
            if not any(folder.is_relative_to(real) for folder in inside):
                _copy(path, target / path.name, inside)


def _reveals_test_answers(path: Path) -> bool:
    if path.is_dir():
        return path.name in _TEST_FOLDERS
    if path.suffix.lower() in SET_SUFFIXES:
        return has_labels(path)
    return path.name.startswith(FIXTURE_FILE.stem)


def _not_written(error: OSError) -> TrigmineError:
    where = os.fspath(error.filename or "the temporary folder")
    return TrigmineError(
        f"{where}: {error.strerror}, so no scratch workspace was made. "
        "Make the skills readable, and check that TMPDIR is writable and has room."
    )
