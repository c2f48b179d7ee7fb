"""Reads a transcript line by line, and resumes from a bookmark when the file has grown."""

import io
import pickle
import struct
from abc import ABC, abstractmethod
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

import xxhash

from miner.drafts import replacing
from miner.logs.adapter import Reading
from miner.logs.content import Content
from miner.logs.json_lines import JsonObject, every_line, parse_object
from miner.logs.transcripts.session import Session

MIN_BOOKMARK_BYTES = 2**18  # a smaller file is read as fast as a bookmark is written
# A bookmark's header: the numbers of bytes and lines read, and a checksum. The pickled reader
# follows.
_HEADER = struct.Struct("<QQ16s")
_OTHER_CLASSES = (("collections", "Counter"), ("miner.query", "ReadOptions"))


class LineReader(ABC):
    """Reads one agent's transcript, a row at a time.

    All its state is in attributes, which are pickled into the bookmark, so they must not hold tool
    output.
    """

    def __init__(self, session: Session) -> None:
        self.session = session
        self._subagents: dict[str, LineReader] = {}

    @abstractmethod
    def take(self, row: JsonObject) -> None: ...

    def take_line(self, number: int, line: bytes) -> None:
        if (row := parse_object(line)) is not None:
            self.take(row)
        elif self.session.broken(number, line):
            self.on_broken_prompt()

    def on_broken_prompt(self) -> None:
        self.session.end_turn()

    def subagent(self, name: str, parent: str) -> "LineReader":
        """The reader for the rows of a subagent that are in this file."""
        if name not in self._subagents:
            self._subagents[name] = type(self)(self.session.subagent(parent))
        return self._subagents[name]

    def finish(self) -> Reading:
        for reader in self._subagents.values():
            reader.finish()
        return self.session.finish()


def read_lines(content: Content, reader: LineReader) -> Reading:
    """Reads the file with `reader`, which must be unused.

    The reader saved in the bookmark is used instead if it had the same initial state and the bytes
    that it read are unchanged.
    """
    checksum = xxhash.xxh3_128(pickle.dumps(reader))
    size, lines, unfinished = 0, 0, b""
    with content.path.open("rb", buffering=2**18) as file:
        if content.bookmark and (resumed := _resume(content.bookmark, file, checksum.copy())):
            reader, size, lines, checksum = resumed
        file.seek(size)
        for number, line in every_line(file, lines + 1):
            if not line.endswith(b"\n"):
                unfinished = line  # it may be partly written, so the bookmark stops before it
                break
            checksum.update(line)
            size, lines = size + len(line), number
            if not line.isspace():
                reader.take_line(number, line)
    if content.bookmark and size >= MIN_BOOKMARK_BYTES:
        state = pickle.dumps(reader)
        checksum.update(b"%d %b" % (lines, state))
        # Without a bookmark, the next run only takes longer.
        with suppress(OSError), replacing(content.bookmark) as draft:
            draft.touch(mode=0o600)
            draft.write_bytes(_HEADER.pack(size, lines, checksum.digest()) + state)
    if unfinished.strip():
        reader.take_line(lines + 1, unfinished)
    return reader.finish()


def _resume(
    bookmark: Path, file: BinaryIO, checksum: xxhash.xxh3_128
) -> tuple[LineReader, int, int, xxhash.xxh3_128] | None:
    try:
        saved = bookmark.read_bytes()
        size, lines, expected = _HEADER.unpack_from(saved)
    except (OSError, struct.error):
        return None
    while chunk := file.read(min(2**18, size - file.tell())):
        checksum.update(chunk)
    state, check = saved[_HEADER.size :], checksum.copy()
    check.update(b"%d %b" % (lines, state))
    if file.tell() != size or check.digest() != expected:
        return None
    try:
        return _ReaderUnpickler(io.BytesIO(state)).load(), size, lines, checksum
    except pickle.UnpicklingError:
        return None


class _ReaderUnpickler(pickle.Unpickler):
    """Loads only the classes of the log readers, since a cache folder can be copied or shared."""

    def find_class(self, module: str, name: str) -> Any:
        if module.startswith("miner.logs.") or (module, name) in _OTHER_CLASSES:
            found = super().find_class(module, name)
            if isinstance(found, type) and found.__module__ == module:
                return found
        raise pickle.UnpicklingError(f"{module}.{name} is no part of a reader")
