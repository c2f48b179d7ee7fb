"""The disposable cache. Files appear whole or not at all, so runs need no lock to share it."""

import atexit
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import xxhash

from miner.store.array_file import Arrays, read_arrays, write_arrays

_KEEP_SECONDS = 14 * 86_400
_KEEP_BYTES = 2 * 2**30
_MAY_BE_IN_USE_SECONDS = 3600


def digest(*parts: object) -> str:
    return xxhash.xxh3_128_hexdigest(ascii(parts).encode())


def cache_home() -> Path:
    if moved := os.environ.get("TRIGMINE_CACHE_DIR"):
        return Path(moved).expanduser().absolute()
    import platformdirs

    return platformdirs.user_cache_path("trigmine")


@cache
def _code_version() -> str:
    """Results of other code, or of another DuckDB (its hashes may differ), are never reused."""
    duckdb = find_spec("duckdb")
    files = sorted(Path(__file__).parents[1].rglob("*.py"))
    files += [Path(duckdb.origin)] if duckdb and duckdb.origin else []
    return digest([(info.st_size, info.st_mtime_ns) for info in map(Path.stat, files)])


def temporary_folder(parent: Path | None = None) -> Path:
    """A private folder that lasts as long as the process."""
    folder = Path(tempfile.mkdtemp(prefix="trigmine-", dir=parent))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


class Cache:
    def __init__(self, *, lasting: bool = True) -> None:
        self.warnings: list[str] = []
        # A sub-folder of our own, as pruning must never meet the user's files.
        self.folder = cache_home() / "mined"
        if lasting:
            try:
                self.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                self.folder.mkdir(mode=0o700, exist_ok=True)
                (self.folder / ".gitignore").write_text("*\n")
            except OSError as error:
                lasting = False
                self.warnings.append(
                    f"{self.folder}: cannot keep a cache here ({error.strerror}), so every run "
                    "reads all logs. Set TRIGMINE_CACHE_DIR to a folder that you can write to."
                )
        if not lasting:
            self.folder = temporary_folder()

    def path(self, key: str, suffix: str) -> Path:
        return self.folder / f"{digest(_code_version(), key)}{suffix}"

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(prefix="trigmine-", dir=self.folder) as folder:
            yield Path(folder)

    @contextmanager
    def writing(self, path: Path) -> Iterator[Path]:
        """Yields a draft, which takes the path's place when the block ends well."""
        draft = path.with_name(f"draft-{os.urandom(8).hex()}{path.suffix}")
        try:
            yield draft
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)

    def load_arrays(self, key: str) -> Arrays | None:
        """None if absent or damaged."""
        path = self.path(key, ".arrays")
        try:
            os.utime(path)
            return read_arrays(path)
        except OSError:
            return None

    def save_arrays(self, key: str, arrays: Arrays) -> None:
        # A full disk costs the next run its head start, and nothing else.
        with suppress(OSError), self.writing(self.path(key, ".arrays")) as draft:
            write_arrays(draft, arrays)

    def prune(self) -> None:
        """Drop what has not been used for two weeks, and the oldest files of a large cache."""
        entries = []
        for path in self.folder.iterdir():
            with suppress(OSError):
                info = path.stat()
                entries.append((time.time() - info.st_mtime, info.st_size, path))
        kept = 0
        for age, size, path in sorted(entries):
            kept += size
            if age > _KEEP_SECONDS or (kept > _KEEP_BYTES and age > _MAY_BE_IN_USE_SECONDS):
                with suppress(OSError):
                    shutil.rmtree(path) if path.is_dir() else path.unlink()
