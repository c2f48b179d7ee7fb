"""Unpacking gzip and zstd. DuckDB reads both, but misses a bad checksum or a cut-off end."""

import gzip
import zlib
from collections.abc import Iterator
from pathlib import Path

from miner.errors import UnreadableError

_GZIP = b"\x1f\x8b"
_ZSTD = (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18")  # pzstd starts with a skippable frame
# zstd returns all that its input holds at once, which can be 30,000 times as much.
_ZSTD_STEP = 2**13


def is_archive(head: bytes) -> bool:
    return head.startswith((_GZIP, *_ZSTD))


def unpack(path: Path, head: bytes, plain: Path) -> str | None:
    """Returns a warning if only a part could be read."""
    with plain.open("wb") as target:
        try:
            target.writelines(_gunzip(path) if head.startswith(_GZIP) else _unzstd(path))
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


def _unzstd(path: Path) -> Iterator[bytes]:
    import zstandard

    decompressor = zstandard.ZstdDecompressor(max_window_size=2**31)
    frame, packed = decompressor.decompressobj(), b""
    with path.open("rb") as source:
        while packed := packed or source.read(_ZSTD_STEP):
            if frame.eof:
                frame = decompressor.decompressobj()
            try:
                yield frame.decompress(packed)
            except zstandard.ZstdError as error:
                raise _damaged(error) from error
            packed = frame.unused_data if frame.eof else b""
    if not frame.eof:
        raise EOFError


def _damaged(error: Exception) -> UnreadableError:
    return UnreadableError(f"the archive is damaged ({error}). Copy it again")
