"""Shares the cache's folder between runs, and deletes what came from logs that have changed.

Each run has a folder of its own for temporary files. It holds a lock there, and lists the tags (see
`register.py`) that it uses. Cached files with those tags are kept until the run ends, even if the
logs change meanwhile.
"""

import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from miner.store.register import TAG_LENGTH, Register

_RUNS = ".runs"
_THIS_PROCESS = f"run-{os.urandom(6).hex()}-"
_LONGEST_WAIT_SECONDS = 600


def entries_in(cache: Path) -> list[str]:
    """The names of the cached files."""
    names = os.listdir(cache)  # noqa: PTH208 (`iterdir` is slow on thousands of files)
    return [name for name in names if name not in (_RUNS, ".gitignore")]


def remove(path: Path) -> None:
    with suppress(OSError):
        shutil.rmtree(path) if path.is_dir() else path.unlink()


@contextmanager
def editing_register(cache: Path) -> Iterator[Register]:
    """Yields the register under a lock, then saves it and deletes files with unregistered tags."""
    (cache / _RUNS).mkdir(exist_ok=True)
    with closing(_lock(cache / _RUNS, _LONGEST_WAIT_SECONDS)):
        for folder in (cache / _RUNS).glob("run-*"):
            with suppress(OSError):
                _lock(folder, 0).close()
                remove(folder)  # its run was killed
        register, runs = Register(cache / _RUNS), _tags_by_run(cache).values()
        register.drop_unused(set(map(_tag_of, entries_in(cache))).union(*runs))
        yield register
        try:
            register.save()
        finally:
            _delete_outdated(cache)


class Run:
    """A run in progress. Create it inside `editing_register`, so no other run deletes its files."""

    def __init__(self, cache: Path, tags: set[str]) -> None:
        self._cache, self._tags = cache, tags
        self.folder = Path(tempfile.mkdtemp(prefix=_THIS_PROCESS, dir=cache / _RUNS))
        self._lock = _lock(self.folder, 0)
        (self.folder / "tags").write_text(" ".join(tags))

    def end(self) -> None:
        self._lock.close()
        remove(self.folder)
        with suppress(OSError):
            if not self._tags <= Register(self._cache / _RUNS).tags():
                _delete_outdated(self._cache)


def _delete_outdated(cache: Path) -> None:
    """Deletes the cached files whose tag is neither registered nor used by another process.

    No lock is needed as long as the files are listed before the register is read: a tag is
    registered before any file uses it, and a dropped tag is never registered again.
    """
    names = entries_in(cache)
    kept = Register(cache / _RUNS).tags()
    # An earlier run of this process may have finished and not yet be garbage-collected.
    others = (tags for run, tags in _tags_by_run(cache).items() if _THIS_PROCESS not in run)
    kept = kept.union(*others)
    for name in names:
        if _tag_of(name) not in kept:
            remove(cache / name)


def _tags_by_run(cache: Path) -> dict[str, list[str]]:
    found = {}
    for folder in (cache / _RUNS).glob("run-*"):
        with suppress(OSError, ValueError):
            found[folder.name] = (folder / "tags").read_text().split()
    return found


def _tag_of(name: str) -> str:
    return name.removeprefix(".")[:TAG_LENGTH]  # a file being written starts with a dot


def _lock(folder: Path, seconds: float) -> sqlite3.Connection:
    """An exclusive lock, held until the connection is closed or the process dies.

    SQLite is used because importing filelock would slow down a fully cached run.
    """
    try:
        lock = sqlite3.connect(folder / "lock", seconds, check_same_thread=False)
        try:
            lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        except BaseException:
            lock.close()
            raise
    except sqlite3.Error as error:
        raise OSError(0, str(error)) from error
    return lock
