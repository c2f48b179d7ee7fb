"""A log file's content as plain UTF-8 on disk, however it was compressed or encoded."""

import codecs
import gzip
import io
import os
import re
import sys
import unicodedata
import zlib
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, cast

from miner.errors import UnreadableError
from miner.logs.json_lines import (
    MAX_LINE_BYTES,
    json_objects,
    without_boms,
    without_lone_surrogates,
)
from miner.logs.limits import check_compression_ratio, refuse_mostly_empty

_HEAD_BYTES = 2**16
_HEAD_LINES = 50
# A larger JSON Lines file is scanned for encoding problems only after one has been seen in it.
_ALWAYS_CHECKED_BYTES = 2**18
_BINARY = (b"PAR1", b"SQLite format 3\0", b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_CHUNK = 2**20
_GZIP = b"\x1f\x8b"
_ZSTD = (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18")  # pzstd starts with a skippable frame

_UTFS = ("utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
_ENCODING_BY_BOM = {
    **dict.fromkeys((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    **dict.fromkeys((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
}
# On files in dozens of languages, chardet was wrong at confidences of up to 0.5.
_MIN_CONFIDENCE = 0.7
_SAMPLE_BYTES = 2**16
_BARE_CR = re.compile(rb"\r(?!\n)")
# Bytes that cannot be decoded stay invalid in the copy, so that their row counts as broken.
_KEEP_BROKEN = "trigmine-keep-broken"
codecs.register_error(_KEEP_BROKEN, lambda error: ("\udcff", cast(UnicodeDecodeError, error).end))


@dataclass(frozen=True)
class Content:
    path: Path  # the original itself, if that needed no change
    original: Path
    problem: str | None = None  # a warning: a part was not read, or an encoding was assumed
    scratch: Path | None = None  # the folder for temporary copies
    encoding: str | None = None  # from --encoding; used for text that is not UTF-8
    # A file where a reader may save its position and state, for the next run to resume from.
    bookmark: Path | None = None
    is_cut_off: bool = False  # only the first part of an archive could be read
    is_verbatim: bool = True  # `path` holds exactly the original's bytes
    is_decoded: bool = False  # converted from another encoding

    @cached_property
    def head(self) -> bytes:
        with self.path.open("rb") as file:
            return file.read(_HEAD_BYTES)

    @property
    def is_binary(self) -> bool:
        controls = len(re.findall(rb"[\0-\x08\x0e-\x1a]", self.head[:512]))
        return self.head.startswith(_BINARY) or controls > max(2, len(self.head[:512]) / 20)

    @property
    def is_blank(self) -> bool:
        return len(self.head) < _HEAD_BYTES and not self.head.strip()

    @property
    def is_json(self) -> bool:
        return self.is_array or self.head.lstrip().startswith(b"{")

    @property
    def is_array(self) -> bool:
        return bool(re.match(rb"\s*\[\s*[{\]]", self.head))

    @cached_property
    def first_objects(self) -> list[dict[str, Any]]:
        """The first lines that are JSON objects, by which a format is recognised."""
        if self.is_binary or (self.is_array and b"\n" not in self.head):
            return []
        if len(self.head) < _HEAD_BYTES and b"{" not in self.head:
            return []
        with closing(json_objects(self.path, most_lines=_HEAD_LINES)) as lines:
            return [value for _, value in lines if value is not None]

    def contains(self, needle: bytes) -> bool:
        return any(needle in chunk for chunk in _whole_lines(self.path))

    def lines_with(self, needle: bytes) -> Iterator[bytes]:
        # Not by mmap, which kills the process if the log is truncated meanwhile.
        for chunk in _whole_lines(self.path):
            end = 0
            while (found := chunk.find(needle, end)) >= 0:
                end = chunk.find(b"\n", found) + 1 or len(chunk)
                yield chunk[chunk.rfind(b"\n", 0, found) + 1 : end]

    def next_copy(self) -> "Content":
        """The same content at a new path in the scratch folder, for the caller to write."""
        assert self.scratch
        return replace(self, path=self.scratch / f"copy-{os.urandom(8).hex()}", is_verbatim=False)


def open_content(
    path: Path, scratch: Path, encoding: str | None = None, original: Path | None = None
) -> Content:
    """The file's content, decompressed and converted to UTF-8 if necessary.

    Temporary copies go into `scratch`, which the caller removes. If `path` is itself a copy,
    `original` is the file that it was copied from.
    """
    content = Content(path, original or path, scratch=scratch, encoding=encoding)
    if content.head.startswith((_GZIP, *_ZSTD)):
        copy = content.next_copy()
        problem = _decompress(path, content.head, copy.path)
        content = replace(copy, problem=problem, is_cut_off=bool(problem))
    # Zero bytes suggest UTF-16 or UTF-32, but a long run of them does not: a crash can leave one in
    # any file.
    start = content.head[:512].partition(bytes(8))[0]
    if b"\0" in start and not content.head.startswith(_BINARY):
        from_bom = next(
            (name for bom, name in _ENCODING_BY_BOM.items() if content.head.startswith(bom)), None
        )
        codec = from_bom or (encoding if encoding in _UTFS else _detect(start)[0])
        content = _transcoded(content, codec) if codec in _UTFS else content
    if content.is_binary:
        return content
    refuse_mostly_empty(content.path)
    is_large = content.path.stat().st_size > _ALWAYS_CHECKED_BYTES
    if is_large and content.head.startswith(b'{"') and not encoding:
        whole_lines = content.head.rpartition(b"\n")[0] or content.head
        if not may_need_repair(whole_lines + b"\n"):
            return content
    return repaired(content)


def repaired(content: Content) -> Content:
    """The content as UTF-8 without BOMs, bare CRs or lone surrogates. Reads the whole file."""
    is_json = without_boms(content.head).lstrip().startswith((b"{", b"["))
    is_json = is_json or bool(content.first_objects)
    needs_rewrite, sample, lines, good, bad = False, bytearray(), 0, 0, 0
    for chunk in _whole_lines(content.path):
        needs_rewrite = needs_rewrite or _needs_rewrite(chunk, is_json=is_json)
        lines += chunk.count(b"\n")
        if not chunk.isascii():
            non_ascii = [line for line in chunk.splitlines(keepends=True) if not line.isascii()]
            valid = len(non_ascii) if _is_utf8(chunk) else sum(map(_is_utf8, non_ascii))
            good, bad = good + valid, bad + len(non_ascii) - valid
            if len(sample) < _SAMPLE_BYTES:
                sample += b"".join(non_ascii)
    if needs_rewrite:
        copy = content.next_copy()
        rewrite(content.path, copy.path, is_json=is_json)
        content = copy
    # A few invalid rows among valid ones mean damaged UTF-8, not another encoding. Only those rows
    # are lost.
    if content.is_decoded or bad <= good or (bad == 1 and lines > 2 and not content.encoding):
        return content
    if content.encoding:
        return _transcoded(content, content.encoding)
    encoding, confidence = _detect(bytes(sample))
    if not encoding or confidence < _MIN_CONFIDENCE:
        hint = f" (perhaps {encoding})" if encoding else ""
        raise UnreadableError(
            f"not UTF-8, and its encoding could not be detected reliably{hint}. "
            "Name it with --encoding NAME, or save the file as UTF-8"
        )
    guess = f"not UTF-8, so it was read as {encoding}. If letters look wrong, pass --encoding NAME"
    problem = "; ".join(filter(None, [content.problem, guess]))
    return replace(_transcoded(content, encoding), problem=problem)


def may_need_repair(lines: bytes) -> bool:
    return not _is_utf8(lines) or _needs_rewrite(lines, is_json=True)


def rewrite(path: Path, target: Path, *, is_json: bool) -> None:
    """Copies the file with LF line endings, without BOMs and, in JSON, without lone surrogates."""
    with target.open("wb") as copy:
        for chunk in _whole_lines(path):
            lines = chunk.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            copy.write(without_boms(without_lone_surrogates(lines) if is_json else lines))


def _detect(sample: bytes) -> tuple[str | None, float]:
    import chardet

    found = chardet.detect(sample, prefer_superset=True, compat_names=False, no_match_encoding=None)
    return found["encoding"], found["confidence"]


def _transcoded(content: Content, encoding: str) -> Content:
    if encoding == "utf-8":
        return content
    copy = content.next_copy()
    with (
        content.path.open(encoding=encoding, errors=_KEEP_BROKEN) as source,
        copy.path.open("w", encoding="utf-8", errors="surrogateescape", newline="") as target,
    ):
        try:
            while text := source.read(_CHUNK) + source.readline(_CHUNK):
                # In code page 1258 a tone is a byte of its own, after its vowel.
                target.write(unicodedata.normalize("NFC", text) if encoding == "cp1258" else text)
        except UnicodeError as error:
            raise UnreadableError(f"not {encoding} ({error}). Check --encoding") from error
    return replace(copy, is_decoded=True)


def _is_utf8(lines: bytes) -> bool:
    """A character that is cut off at the end does not count as invalid."""
    try:
        codecs.getincrementaldecoder("utf-8")().decode(lines)
    except UnicodeDecodeError:
        return False
    return True


def _needs_rewrite(data: bytes, *, is_json: bool) -> bool:
    return (
        without_boms(data) != data
        or (b"\r" in data and bool(_BARE_CR.search(data)))
        or (
            is_json
            and (b"\\ud" in data or b"\\uD" in data)
            and without_lone_surrogates(data) != data
        )
    )


def _whole_lines(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK):
            yield chunk + file.readline(MAX_LINE_BYTES)


def _decompress(path: Path, head: bytes, plain: Path) -> str | None:
    """Decompresses `path` into `plain`. Returns a warning if only a part could be read."""
    compressed, rows = path.stat().st_size, 0
    with plain.open("wb") as target:
        try:
            for chunk in _gunzip(path) if head.startswith(_GZIP) else _unzstd(path):
                rows += chunk.count(b"\n")
                check_compression_ratio(compressed, rows=rows, size=target.tell() + len(chunk))
                target.write(chunk)
        except EOFError:
            return "the archive is cut off, so only its first part was read. Copy it again"
    return None


def _gunzip(path: Path) -> Iterator[bytes]:
    try:
        with gzip.open(path) as source:
            while chunk := source.read1(2**20):
                yield chunk
    except (gzip.BadGzipFile, zlib.error) as error:
        raise _damaged(error) from error


def unpacked_row(packed: bytes) -> bytes:
    """One row that was compressed with zstd. Empty if it is damaged or over the line limit."""
    row = bytearray()
    try:
        for chunk in _unzstd(io.BytesIO(packed)):
            row += chunk
            if len(row) > MAX_LINE_BYTES:
                return b""
    except (EOFError, UnreadableError):
        return b""
    return bytes(row)


def _unzstd(path: Path | io.BytesIO) -> Iterator[bytes]:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    # Allow the window size of `zstd --long=31`, which the library rejects by default.
    options: dict[int, int] = {zstd.DecompressionParameter.window_log_max: 31}
    try:
        with zstd.open(path, options=options) as source:
            while chunk := source.read1(2**20):
                yield chunk
    except zstd.ZstdError as error:
        raise _damaged(error) from error


def _damaged(error: Exception) -> UnreadableError:
    return UnreadableError(f"the archive is damaged ({error}). Copy it again")
