"""The runs that an agent has made, kept so that an interrupted command can resume."""

import hashlib
import json
import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from authoring.catalog.skills import Skill
from authoring.files import FileError, append_lines, read_lines
from authoring.routers.answers import Fired
from miner.store.cache import cache_home

Slot = tuple[str, int]  # a phrase, and the number of a run of it
_KEEP_SECONDS = 14 * 24 * 3600  # the model behind an agent changes, so old runs say little
# Left out of the digest: tests and their results do not affect the agent, and the results change
# with every run.
_IGNORED_FOLDERS = {"acceptance", "evals", "node_modules", "__pycache__", ".git"}


class Journal:
    """A cache file with one line per run. It stores only digests of phrases and set-up."""

    def __init__(self, agent: str, subjects: object, setup: object, timeout: float) -> None:
        name = _digest([agent, subjects])
        self._path = cache_home() / "trigger-runs" / f"{name}.jsonl"
        self._setup, self._timeout = _digest(setup), timeout

    def read(self, phrases: Iterable[str]) -> dict[Slot, Fired | None]:
        """The runs of these phrases. Journals that have not grown for two weeks are deleted."""
        for path in self._path.parent.glob("*.jsonl"):
            with suppress(OSError):
                if time.time() - path.stat().st_mtime > _KEEP_SECONDS:
                    path.unlink()
        runs: dict[Slot, Fired | None] = {}
        wanted, lines = {_digest(phrase): phrase for phrase in phrases}, []
        with suppress(FileError):
            lines = list(read_lines(self._path))
        for line in lines:
            # Another phrase's line, or one that was partly written when the process was killed.
            with suppress(KeyError, ValueError, TypeError):
                setup, phrase, run, route, timeout = json.loads(line)
                # A run that timed out may finish under a longer limit.
                if setup == self._setup and (route is not None or timeout >= self._timeout):
                    runs[wanted[phrase], run] = None if route is None else tuple(route)
        return runs

    def add(self, slot: Slot, route: Fired | None, warn: Callable[[str], None]) -> None:
        try:
            cache_home().mkdir(mode=0o700, parents=True, exist_ok=True)
            self._path.parent.mkdir(mode=0o700, exist_ok=True)
            record = [self._setup, _digest(slot[0]), slot[1], route, self._timeout]
            append_lines(self._path, [json.dumps(record)])
        except (OSError, FileError):
            warn(
                f"{self._path.parent}: cannot be written, so these runs cannot be resumed. "
                "Set TRIGMINE_CACHE_DIR to a folder that you can write to."
            )

    def delete(self) -> None:
        with suppress(OSError):
            self._path.unlink()


def contents_of(skills: Iterable[Skill]) -> list[object]:
    """A fingerprint of the skills, which changes whenever one of their files does."""
    return [[s.id, s.candidate_text, s.description, list(_file_digests(s.folder))] for s in skills]


def _file_digests(top: Path) -> Iterator[tuple[str, str]]:
    seen: set[Path] = set()
    for folder, children, names in os.walk(top, followlinks=True):
        real = Path(folder).resolve()
        if any(other.is_relative_to(real) for other in seen):  # avoid symlink cycles
            children.clear()
            continue
        seen.add(real)
        children[:] = sorted(set(children) - _IGNORED_FOLDERS)
        for path in filter(os.path.isfile, sorted(Path(folder, name) for name in names)):
            with suppress(OSError), path.open("rb") as file:
                yield str(path.relative_to(top)), hashlib.file_digest(file, "sha256").hexdigest()


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:32]
