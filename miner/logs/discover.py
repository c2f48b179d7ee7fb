"""Finds a query's log files: at its paths, in its agents' default folders, and from Loki."""

import fnmatch
import glob
import os
import stat
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import takewhile
from pathlib import Path
from urllib.parse import unquote

import xxhash

from miner.errors import LogError, NoLogsError
from miner.query import LogQuery, Progress

# Files with these suffixes are often found next to logs, but are never logs. A file that is named
# explicitly is always read.
_NOT_LOGS = {".md", ".yaml", ".yml", ".toml", ".py", ".pyc", ".sh", ".lock", ".html", ".png"}
# Hidden files, Excel's lock files, and the marker files that Spark writes next to an export.
_NOT_LOG_STARTS = (".", "~$", "_SUCCESS", "_started_", "_committed_")
_NOT_LOG_FOLDERS = (".git", ".trigmine", "lost+found")
_EDGE_BYTES = 1024
_DATABASE = "database"


@dataclass(frozen=True, slots=True)
class LogFile:
    path: Path
    size: int
    # Size, mtime, ctime and inode. Any write updates ctime, even one that restores the size and
    # mtime.
    stamp: str
    inode: int = 0
    edges: str | None = None  # a digest of its first and last bytes; None if it cannot be opened
    label: str | None = None  # shown in place of a temporary path
    beside: str = ""  # the part of `stamp` for companion files, such as SQLite's -wal file
    is_named: bool = True  # False if it was only found in an agent's default folder

    @property
    def source(self) -> str:
        """The path as stored with its rows. Escaped, because DuckDB accepts only valid Unicode."""
        return str(self.path).encode(errors="backslashreplace").decode()

    @classmethod
    def at(cls, path: Path, *, is_named: bool = True) -> "LogFile":
        try:
            info = path.stat()
        except OSError:
            return cls(path, 0, "", is_named=is_named)  # reading it will report the error
        edges = _edge_digest(path, info.st_size) if stat.S_ISREG(info.st_mode) else None
        beside = _companion_stamp(path)
        return cls(
            path,
            info.st_size,
            _stamp(info) + beside,
            info.st_ino,
            edges,
            beside=beside,
            is_named=is_named,
        )

    @staticmethod
    def stamp_of(path: Path) -> str:
        """The file's current `stamp`, computed without opening it. Empty if `stat` fails."""
        try:
            return _stamp(path.stat()) + _companion_stamp(path)
        except OSError:
            return ""

    def has_grown(self) -> bool:
        """Whether the file has been appended to. Raises `LogError` for any other change."""
        now = LogFile.at(self.path)
        if now.stamp == self.stamp or self.edges is None:
            return False
        if not now.stamp:
            change = "moved or deleted"
        elif now.inode != self.inode:
            change = "rotated or replaced"
        elif self.edges == now.edges == _DATABASE:
            return False
        elif now.size < self.size:
            change = "truncated"
        elif now.size == self.size or _edge_digest(self.path, self.size) != self.edges:
            change = "rewritten"
        else:
            return True
        raise LogError(
            f"the log was {change} while it was in use, so its requests could not "
            "be counted. Run the command again.",
            self.path,
        )


def _edge_digest(path: Path, end: int) -> str | None:
    try:
        with path.open("rb", buffering=0) as file:
            first = file.read(min(end, _EDGE_BYTES))
            file.seek(end - len(first))
            last = file.read(len(first))
    except OSError:
        return None
    # SQLite files are modified in place, and SQLite gives each reader a consistent snapshot.
    is_database = first.startswith(b"SQLite format 3\0")
    return _DATABASE if is_database else xxhash.xxh3_64_hexdigest(first + last)


def _follow_link(path: Path) -> str:
    """Resolves the path only if it is a symlink: `realpath` is slower than a small file read."""
    return os.path.realpath(path) if os.path.islink(path) else str(path)  # noqa: PTH114


def _stamp(info: os.stat_result) -> str:
    return f"{info.st_size}:{info.st_mtime_ns}:{info.st_ctime_ns}:{info.st_ino}"


def _companion_stamp(path: Path) -> str:
    try:
        # OpenCode's older sessions have a file for each message, and for each of its parts.
        if path.name.startswith("ses_") and path.parent.parent.name == "session":
            messages = sorted((path.parents[2] / "message" / path.stem).glob("*.json"))
            parts = (p for m in messages for p in (path.parents[2] / "part" / m.stem).glob("*"))
            stamps = [_stamp(file.stat()) for file in (*messages, *sorted(parts))]
            return f":{xxhash.xxh3_64_hexdigest(' '.join(stamps).encode())}"
        # SQLite writes new rows to a -wal file, and leaves the database itself as it was.
        info = os.stat(f"{_follow_link(path)}-wal")  # noqa: PTH116 (`Path` is too slow here)
    except OSError:
        return ""
    return f":{info.st_size}:{info.st_mtime_ns}"


def partitions_of(file: Path) -> dict[str, str | None]:
    """The values in the `name=value` folders directly above a file, as Spark writes them."""
    values: dict[str, str | None] = {}
    for folder in reversed(file.parts[:-1]):
        name, equals, value = map(unquote, folder.partition("="))
        if not (name and equals):
            break
        values.setdefault(name, None if value == "__HIVE_DEFAULT_PARTITION__" else value)
    date = [values.get(part) for part in ("year", "month", "day")]
    if all(part and part.isdigit() for part in date):
        values["day"] = "-".join(str(part).zfill(2) for part in date)
    return values


def files_for(query: LogQuery, new_folder: Callable[[], Path], progress: Progress) -> list[LogFile]:
    found: list[str] = []
    for agent in query.agents:
        from miner.logs.transcripts.places import agent_logs

        found += map(str, agent_logs(agent))
    if not query.loki:
        return find_logs(query.paths, found)
    from miner.logs.loki import fetch

    files = find_logs(query.paths, found) if query.paths or found else []
    fetched = fetch(query.loki, query.since, query.until, new_folder(), progress)
    return [*files, replace(LogFile.at(fetched), label=fetched.name)]


def find_logs(places: Sequence[str], agent_paths: Sequence[str] = ()) -> list[LogFile]:
    """Each log file once, in a stable order.

    Unreadable folders and broken links are included, since they may hide logs.
    """
    if not (places or agent_paths):
        raise NoLogsError("No logs were named. Pass --logs PATH, or set `logs` in trigmine.yaml.")
    found: dict[tuple[str, str], tuple[Path, bool]] = {}
    real_folder = cache(os.path.realpath)
    for number, place in enumerate((*places, *agent_paths)):
        files = sorted(_files_at(place))
        if not files:
            cause = "holds no log files" if Path(place).is_dir() else "no such file or folder"
            raise NoLogsError(f"{place}: {cause}. Pass --logs with a file, a folder or a glob.")
        for file in files:
            folder, name = os.path.split(_follow_link(file))
            found.setdefault((real_folder(folder), name), (file.absolute(), number < len(places)))
    return [LogFile.at(path, is_named=is_named) for path, is_named in sorted(found.values())]


def _files_at(place: str) -> Iterator[Path]:
    path = Path(os.path.expanduser(place))  # noqa: PTH111 (`Path` raises for an unknown user)
    # A name that exists is meant literally, even with brackets in it.
    if not _is_absent(path):
        yield from _walk(path, ()) if os.path.isdir(path) else [path]  # noqa: PTH112
        return
    fixed = list(takewhile(lambda step: not glob.has_magic(step), path.parts))
    if not _is_absent(Path(*fixed)):
        yield from _walk(Path(*fixed), path.parts[len(fixed) :])


def _is_absent(path: Path) -> bool:
    """Whether the path is known not to exist. In an unreadable folder, that cannot be known."""
    try:
        path.lstat()
    except (OSError, ValueError) as error:
        return not isinstance(error, PermissionError)
    return False


def _walk(top: Path, pattern: tuple[str, ...]) -> Iterator[Path]:
    """The files under each path that matches the glob `pattern`, and any unreadable paths.

    `glob` and `os.walk` would silently skip unreadable paths, and follow a symlink loop.
    """
    waiting, seen = deque([(top, pattern)]), set()
    while waiting:
        path, steps = waiting.popleft()
        try:
            info = path.stat()
            if not stat.S_ISDIR(info.st_mode):
                if stat.S_ISREG(info.st_mode) and steps in ((), ("**",)) and _may_be_log(path):
                    yield path
            elif (visit := (info.st_dev, info.st_ino, steps)) not in seen:
                seen.add(visit)
                for inner in _next_paths(path, steps):
                    # Visit symlinks last, so that a folder is found under its real name if
                    # possible.
                    (waiting.append if inner[0].is_symlink() else waiting.appendleft)(inner)
        except OSError:
            if path == top or _may_be_log(path):
                yield path


def _next_paths(folder: Path, steps: tuple[str, ...]) -> list[tuple[Path, tuple[str, ...]]]:
    """The paths to visit next, each with the rest of the glob pattern."""
    if steps and not glob.has_magic(steps[0]):
        return [] if _is_absent(folder / steps[0]) else [(folder / steps[0], steps[1:])]
    paths = sorted(path for path in folder.iterdir() if path.name not in _NOT_LOG_FOLDERS)
    if not steps:
        return [(path, ()) for path in paths]
    step, rest = steps[0], steps[1:]
    shown = [path for path in paths if step.startswith(".") or not path.name.startswith(".")]
    if step == "**":
        return [(folder, rest), *((path, steps) for path in shown)]
    return [(path, rest) for path in shown if fnmatch.fnmatch(path.name, step)]


def _may_be_log(path: Path) -> bool:
    if path.name.endswith(("-wal", "-shm")):  # parts of an SQLite database
        return False
    return not path.name.startswith(_NOT_LOG_STARTS) and path.suffix.lower() not in _NOT_LOGS
