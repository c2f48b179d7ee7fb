"""From the files, folders and globs that the user named to a list of files."""

import glob
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from miner.errors import NoLogsError

# Found beside logs, and never logs themselves. A file named outright is always read.
_NOT_LOGS = {".md", ".yaml", ".yml", ".toml", ".py", ".pyc", ".sh", ".lock", ".html", ".png"}
# Hidden files, Excel's lock files, and the marks that Spark leaves beside an export.
_NOT_LOG_STARTS = (".", "~$", "_SUCCESS", "_started_", "_committed_")


@dataclass(frozen=True, slots=True)
class LogFile:
    path: Path
    size: int
    # Any write moves the change time, even one that restores the size and the modified time.
    stamp: str
    label: str | None = None  # shown in place of a temporary path

    @classmethod
    def at(cls, path: Path) -> "LogFile":
        try:
            info = path.stat()
        except OSError:
            return cls(path, 0, "")  # reading it will name the cause
        stamp = f"{info.st_size}:{info.st_mtime_ns}:{info.st_ctime_ns}:{info.st_ino}"
        return cls(path, info.st_size, stamp + _journal_stamp(path))


def _journal_stamp(path: Path) -> str:
    """SQLite writes new rows to a -wal file, and leaves the database itself as it was."""
    try:
        info = Path(f"{os.path.realpath(path)}-wal").stat()
    except OSError:
        return ""
    return f":{info.st_size}:{info.st_mtime_ns}"


def find_logs(places: Sequence[str]) -> list[LogFile]:
    """Each file once, in a stable order."""
    if not places:
        raise NoLogsError("No logs were named. Pass --logs PATH, or set `logs` in trigmine.yaml.")
    found: dict[str, Path] = {}
    for place in places:
        files = sorted(_files_at(place))
        if not files:
            cause = "holds no log files" if Path(place).is_dir() else "no such file or folder"
            raise NoLogsError(f"{place}: {cause}. Pass --logs with a file, a folder or a glob.")
        for file in files:
            found.setdefault(os.path.realpath(file), file.absolute())
    return [LogFile.at(path) for path in sorted(found.values())]


def _files_at(place: str) -> Iterator[Path]:
    path = Path(os.path.expanduser(place))  # noqa: PTH111 (`Path` raises for an unknown user)
    # A name that exists is meant literally, even with brackets in it.
    if path.exists():
        yield from _walk(path) if path.is_dir() else [path]
        return
    for match in map(Path, glob.glob(str(path), recursive=True)):  # noqa: PTH207
        if match.is_dir():
            yield from _walk(match)
        elif _may_be_log(match):
            yield match


def _walk(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name not in (".git", ".trigmine")]
        yield from filter(_may_be_log, (Path(parent, name) for name in names))


def _may_be_log(path: Path) -> bool:
    if path.name.endswith(("-wal", "-shm")):  # parts of an SQLite database
        return False
    is_other = path.name.startswith(_NOT_LOG_STARTS) or path.suffix.lower() in _NOT_LOGS
    return not is_other and path.is_file()
