"""Limits on a whole log file, to reject decompression bombs and mostly empty files quickly."""

import csv
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from pathlib import Path

from miner.errors import UnreadableError

MAX_BROKEN_ROWS = 1_000_000

# A log compresses to about a tenth of its size. These limits are loose enough to accept even a log
# of one repeated row, at any realistic size.
ALWAYS_ALLOWED_BYTES = 2**29
_MAX_COMPRESSION_RATIO = 200
ALWAYS_ALLOWED_ROWS = 5_000_000
_MAX_ROWS_PER_COMPRESSED_BYTE = 10

_MAX_TINY_RECORDS = 2_000_000
_MIN_RECORD_BYTES = 6
_SAMPLES, _SAMPLE_BYTES = 32, 2**10


def check_compression_ratio(compressed_bytes: int, *, rows: int, size: int = 0) -> None:
    """Raises if a file expands too much. `rows` and `size` are the totals decompressed so far."""
    max_rows = max(ALWAYS_ALLOWED_ROWS, _MAX_ROWS_PER_COMPRESSED_BYTE * compressed_bytes)
    max_bytes = max(ALWAYS_ALLOWED_BYTES, _MAX_COMPRESSION_RATIO * compressed_bytes)
    if rows > max_rows or size > max_bytes:
        limit = f"{max_rows:,} rows" if rows > max_rows else f"{max_bytes // 2**20:,} MB"
        raise UnreadableError(
            f"its {compressed_bytes:,} bytes decompress to over {limit}, the limit for that size. "
            "If it really is a log, save it as plain text"
        )


def refuse_mostly_empty(path: Path) -> None:
    """Raises if the file is millions of tiny records, such as blank lines or `{}`.

    The whole file is read only if sampling it suggests that.
    """
    size = path.stat().st_size
    if size <= _MAX_TINY_RECORDS:
        return
    if _estimate(path, _records_in) * 2 < size / _MIN_RECORD_BYTES:
        return
    with path.open("rb") as file:
        records = sum(map(_records_in, iter(lambda: file.read(2**20), b"")))
    if records > max(_MAX_TINY_RECORDS, size / _MIN_RECORD_BYTES):
        raise UnreadableError(
            f"it has over {_MAX_TINY_RECORDS:,} lines or JSON values, of under "
            f"{_MIN_RECORD_BYTES} bytes on average. Remove the empty ones"
        )


def refuse_many_broken(rows: int) -> None:
    if rows > MAX_BROKEN_ROWS:
        raise UnreadableError(
            f"over {MAX_BROKEN_ROWS:,} of its lines are broken. "
            "Remove the lines that are not log rows"
        )


def refuse_many_ragged(path: Path, delimiter: str, cells: int) -> None:
    """Raises if too many rows have the wrong number of cells.

    Call it before DuckDB reads the file: DuckDB takes half a minute and a gigabyte to list that
    many errors.
    """

    def count_unquoted_ragged(text: bytes) -> int:
        lines = (line for line in text.split(b"\n")[1:-1] if line and b'"' not in line)
        return sum(line.count(delimiter.encode()) != cells - 1 for line in lines)

    if (
        path.stat().st_size < MAX_BROKEN_ROWS
        or _estimate(path, count_unquoted_ragged) < MAX_BROKEN_ROWS
    ):
        return
    with path.open(encoding="latin-1", newline="") as file, suppress(csv.Error):
        ragged = (1 for row in csv.reader(file, delimiter=delimiter) if row and len(row) != cells)
        refuse_many_broken(sum(islice(ragged, MAX_BROKEN_ROWS + 1)))


def _estimate(path: Path, count: Callable[[bytes], int]) -> float:
    """Estimates `count` for the whole file from evenly spaced chunks."""
    size, found = path.stat().st_size, 0
    with path.open("rb") as file:
        for index in range(_SAMPLES):
            file.seek(size * index // _SAMPLES)
            found += count(file.read(_SAMPLE_BYTES))
    return found * size / (_SAMPLES * _SAMPLE_BYTES)


def _records_in(text: bytes) -> int:
    return max(text.count(b"\n"), text.count(b"\r")) + text.count(b"{") + text.count(b"[")
