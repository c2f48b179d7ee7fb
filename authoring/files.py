"""The one place where the user's files are read, replaced atomically, or appended to."""

import codecs
import difflib
import glob
import hashlib
import io
import json
import os
import stat
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from miner.drafts import DRAFT_SUFFIX, replacing
from miner.errors import TrigmineError


class FileError(TrigmineError):
    """A file that cannot be read, understood or written."""


LOCK_WAIT_SECONDS = 20.0
_ATTEMPTS = 5
BOM = "\ufeff"
# UTF-32 comes first, because its little-endian BOM starts with that of UTF-16.
_BOM_ENCODINGS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)


def split_lines(text: str) -> list[str]:
    """The lines as an editor numbers them, with their endings.

    `str.splitlines` would also split at form feeds and Unicode line separators.
    """
    return io.StringIO(text, newline="").readlines()


def line_ending(lines: list[str], index: int) -> str:
    """The ending for new lines inserted at `index`: that of the nearest line above."""
    for line in reversed(lines[: max(index, 1)]):
        if ending := line[len(line.rstrip("\r\n")) :]:
            return ending
    return "\n"


def read_text(path: Path) -> str:
    """The file's text, without a byte order mark."""
    return read_exact(path)[0].lstrip(BOM)


def read_exact(path: Path) -> tuple[str, str]:
    """The file's text with any byte order mark, and the encoding that restores the same bytes."""
    with _reading(path):
        data = path.read_bytes()
    encoding = next((name for bom, name in _BOM_ENCODINGS if data.startswith(bom)), "utf-8")
    if encoding == "utf-8" and b"\0" in data:
        line = data.count(b"\n", 0, data.index(b"\0")) + 1
        raise FileError(
            "it holds NUL bytes, so it is binary, or UTF-16 without a byte order "
            "mark. Save it as UTF-8.",
            path,
            line,
        )
    try:
        return data.decode(encoding), encoding
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding).count("\n") + 1
        # Code pages cannot be told apart, and a wrong guess would change phrases silently.
        cause = "in a Windows code page such as cp1252" if encoding == "utf-8" else "cut short"
        raise FileError(
            f"byte 0x{data[error.start]:02X} is not valid {encoding.upper()}; "
            f"the file may be {cause}. Save it as UTF-8.",
            path,
            line,
        ) from error


def read_lines(path: Path) -> Iterator[str]:
    """Yield the lines of a file written by `append_lines`; none if the file does not exist.

    Bytes that are not UTF-8 become lone surrogates, so that a partly written line does not make the
    other lines unreadable.
    """
    with (
        _reading(path),
        suppress(FileNotFoundError),
        path.open(encoding="utf-8-sig", errors="surrogateescape") as file,
    ):
        yield from file


def write_file(path: Path, text: str) -> None:
    """Write `text` as UTF-8, creating the folder if needed.

    For a path that the user gave, use `Outputs`.
    """
    with _writing(path) as real:
        _replace(real, text.encode())


def create_file(path: Path, content: str | bytes) -> None:
    """Write a new file, creating the folder if needed. Never overwrites."""
    with _writing(path) as real:
        data = content.encode() if isinstance(content, str) else content
        if not _replace(real, data, only_if=lambda: not os.path.lexists(path)):
            raise FileError("it exists already, and was left alone. Add to it instead.", path)


def update_file(path: Path, change: Callable[[str], str]) -> tuple[str, str]:
    """Apply `change` to the text that is on disk, and return the text before and after.

    Editors do not take the lock, so `change` runs again if one saves the file in the meantime.
    """

    def is_unchanged() -> bool:
        return read_exact(path) == (before, encoding)

    with _writing(path) as real:
        for _ in range(_ATTEMPTS):
            before, encoding = read_exact(path)
            after = change(before)
            if after == before or _replace(real, after.encode(encoding), only_if=is_unchanged):
                return before, after
    raise FileError("another program keeps changing it. Close that one and retry.", path)


def append_lines(path: Path, lines: Iterable[str]) -> None:
    """Append all the lines or none, in UTF-8. The file and its folder are created if needed."""
    data = "".join(f"{line}\n" for line in lines).encode("utf-8", "backslashreplace")
    with _writing(path) as real:
        real.parent.mkdir(parents=True, exist_ok=True)
        # Other tools append without our lock, so use one unbuffered write, which is atomic.
        with real.open("a+b", buffering=0) as file:
            if file.seek(0, os.SEEK_END):
                file.seek(-1, os.SEEK_END)
                # A killed process may have left a partial line. Do not append to that line.
                if file.read(1) != b"\n":
                    data = b"\n" + data
            if (written := file.write(data)) != len(data):
                end = file.tell()
                if file.seek(0, os.SEEK_END) == end:  # nobody has appended since
                    file.truncate(end - written)
                raise OSError("the disk is full")
            os.fsync(file.fileno())


def rewrite_lines(path: Path, change: Callable[[str], str]) -> int:
    """Apply `change` to each line of a file written by `append_lines`; return how many changed.

    `change` takes and returns a line with its ending, so returning "" removes the line.
    """
    with _writing(path) as real:
        before = list(read_lines(path))
        after = list(map(change, before))
        if after != before:
            _replace(real, "".join(after).encode(errors="surrogateescape"))
    return sum(old != new for old, new in zip(before, after, strict=True))


def user_state_file(folder: str, subject: object) -> Path:
    """The path of this user's state file for `subject`, which is outside every project."""
    import platformdirs

    name = hashlib.sha256(ascii(subject).encode()).hexdigest()[:32]
    return platformdirs.user_state_path("trigmine") / folder / name


def unified_diff(before: str, after: str, name: str) -> str:
    """A diff for display that ignores line endings. For a terminal, pass it through `visible`."""
    old, new = ([line.rstrip("\r\n") for line in split_lines(text)] for text in (before, after))
    lines = difflib.unified_diff(old, new, name if before else "/dev/null", name, lineterm="")
    return "".join(f"{line}\n" for line in lines)


def _require_regular(path: Path) -> None:
    if path.exists() and not path.is_file():
        raise FileError("this is not a regular file. Name one, or put one in its place.", path)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        _require_regular(path)
        yield
    except OSError as error:
        raise FileError(
            f"cannot be read ({error.strerror}). Check the path and its permissions.", path
        ) from error


@contextmanager
def _writing(path: Path) -> Iterator[Path]:
    """Hold the file's lock and yield its real path, so that a symlink is not itself replaced."""
    real = Path(os.path.realpath(path))
    try:
        _require_regular(path)
        with _locked(real):
            yield real
    except OSError as error:
        raise FileError(
            f"cannot be written ({error.strerror or error}). Nothing was changed; "
            "check the path, its permissions and the free space, then retry.",
            path,
        ) from error
    except UnicodeEncodeError as error:
        raise FileError(
            "the new text holds bytes that are not Unicode. Nothing was changed; "
            "type the phrase again in a UTF-8 terminal.",
            path,
        ) from error


@contextmanager
def _locked(real: Path) -> Iterator[None]:
    """Hold the file's lock. Lock files go in the cache folder, not in the user's repository."""
    from filelock import FileLock, Timeout

    from miner.store.cache import cache_home

    name = f"trigmine-{hashlib.sha256(os.fsencode(real)).hexdigest()[:32]}.lock"
    folder = cache_home() / "locks"
    with suppress(OSError):
        folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, exist_ok=True)
    if not os.access(folder, os.W_OK):  # a read-only home, as in some containers
        folder = Path(tempfile.gettempdir())
    with ExitStack() as held:
        try:
            held.enter_context(FileLock(folder / name, timeout=LOCK_WAIT_SECONDS))
        except Timeout as error:
            raise FileError(
                "another trigmine is still writing it. Let that one finish, then retry.", real
            ) from error
        yield


class _ConcurrentWriteError(Exception):
    """Another program wrote the file while its replacement was being written."""


def _replace(real: Path, data: bytes, only_if: Callable[[], bool] = lambda: True) -> bool:
    """Replace the file atomically with `data`, and return whether it was replaced.

    `only_if` is called just before the rename, and cancels it by returning False.
    """
    if real.exists() and not os.access(real, os.W_OK):
        raise FileError("the file is read-only. Make it writable and retry.", real)
    real.parent.mkdir(parents=True, exist_ok=True)
    # With the lock held, any existing temporary file was left by a writer that was killed.
    for stale in real.parent.glob(f".{glob.escape(real.name)}.*{DRAFT_SUFFIX}"):
        stale.unlink(missing_ok=True)
    try:
        with replacing(real) as draft, draft.open("xb") as file:
            if real.exists():
                _copy_permissions(real.stat(), draft)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
            if not only_if():
                raise _ConcurrentWriteError
    except _ConcurrentWriteError:
        return False
    return True


def _copy_permissions(like: os.stat_result, draft: Path) -> None:
    if hasattr(os, "chown"):
        # Two calls, because a group member may set the group, but only root may set the owner.
        for owner, group in ((-1, like.st_gid), (like.st_uid, -1)):
            with suppress(OSError):
                os.chown(draft, owner, group)
    draft.chmod(stat.S_IMODE(like.st_mode))


def load_json(
    path: Path, error_type: type[TrigmineError], shape: str, single: Collection[str] | None = None
) -> object:
    """Parse a JSON file, raising `error_type` if it cannot be read or parsed.

    `shape` is a sentence for error messages that describes the expected content. A key that occurs
    twice with different values is an error; if `single` is given, only for those keys.
    """

    def reject_duplicate_keys(pairs: list[tuple[str, object]]) -> dict[str, object]:
        fields: dict[str, object] = {}
        for key, value in pairs:
            if (single is None or key in single) and key in fields and fields[key] != value:
                raise error_type(f'an object has two values for "{key}". Keep one.', path)
            fields[key] = value
        return fields

    try:
        text = read_text(path)
    except FileError as error:
        raise error_type.of(error.diagnostic) from error
    if not text.strip():
        raise error_type(f"the file is empty. {shape}", path)
    try:
        return json.loads(text, object_pairs_hook=reject_duplicate_keys)
    except json.JSONDecodeError as error:
        raise error_type(
            f"not valid JSON ({error.msg}). Write one JSON "
            "value, with straight double quotes, doubled backslashes, and no comments or trailing "
            "commas.",
            path,
            error.lineno,
            error.colno,
        ) from error
    except (RecursionError, ValueError) as error:
        raise error_type(f"too deeply nested, or a huge number. {shape}", path) from error
