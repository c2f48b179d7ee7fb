"""Limits on a log file as a whole, so that one that is mostly nothing is refused at once."""

import csv
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from pathlib import Path

from miner.errors import UnreadableError

MOST_BROKEN_ROWS = 1_000_000

# A log packs to a tenth or so. These let even one row, repeated, pass at any usual size.
_ALWAYS_UNPACKED_BYTES = 2**29
_MOST_BYTES_A_PACKED_BYTE = 200
_ALWAYS_UNPACKED_ROWS = 5_000_000
_MOST_ROWS_A_PACKED_BYTE = 10

_MOST_TINY_RECORDS = 2_000_000
_LEAST_RECORD_BYTES = 6
_SAMPLES, _SAMPLE_BYTES = 32, 2**10


def refuse_overpacked(packed_bytes: int, *, rows: int, size: int = 0) -> None:
    """`rows` and `size` are what has come out of the file so far."""
    most_rows = max(_ALWAYS_UNPACKED_ROWS, _MOST_ROWS_A_PACKED_BYTE * packed_bytes)
    most_bytes = max(_ALWAYS_UNPACKED_BYTES, _MOST_BYTES_A_PACKED_BYTE * packed_bytes)
    if rows > most_rows or size > most_bytes:
        limit = f"{most_rows:,} rows" if rows > most_rows else f"{most_bytes // 2**20:,} MB"
        raise UnreadableError(
            f"its {packed_bytes:,} bytes unpack to over {limit}, the limit for that size. "
            "If it really is a log, save it as plain text"
        )


def refuse_filler(path: Path) -> None:
    """For millions of blank lines, `{}` and the like. Only a suspicious file is read through."""
    size = path.stat().st_size
    if size <= _MOST_TINY_RECORDS:
        return
    if _estimate(path, _records_in) * 2 < size / _LEAST_RECORD_BYTES:
        return
    with path.open("rb") as file:
        records = sum(map(_records_in, iter(lambda: file.read(2**20), b"")))
    if records > max(_MOST_TINY_RECORDS, size / _LEAST_RECORD_BYTES):
        raise UnreadableError(
            f"it has over {_MOST_TINY_RECORDS:,} lines or JSON values, of under "
            f"{_LEAST_RECORD_BYTES} bytes on average. Remove the empty ones"
        )


def refuse_many_broken(rows: int) -> None:
    if rows > MOST_BROKEN_ROWS:
        raise UnreadableError(
            f"over {MOST_BROKEN_ROWS:,} of its lines are broken. Keep only the rows of the log"
        )


def refuse_many_ragged(path: Path, delimiter: str, cells: int) -> None:
    """Asked before DuckDB, which takes half a minute and a gigabyte to list that many."""

    def plainly_ragged(text: bytes) -> int:
        lines = (line for line in text.split(b"\n")[1:-1] if line and b'"' not in line)
        return sum(line.count(delimiter.encode()) != cells - 1 for line in lines)

    if path.stat().st_size < MOST_BROKEN_ROWS or _estimate(path, plainly_ragged) < MOST_BROKEN_ROWS:
        return
    with path.open(encoding="latin-1", newline="") as file, suppress(csv.Error):
        ragged = (1 for row in csv.reader(file, delimiter=delimiter) if row and len(row) != cells)
        refuse_many_broken(sum(islice(ragged, MOST_BROKEN_ROWS + 1)))


def _estimate(path: Path, count: Callable[[bytes], int]) -> float:
    """For the whole file, from pieces spread over it."""
    size, found = path.stat().st_size, 0
    with path.open("rb") as file:
        for place in range(_SAMPLES):
            file.seek(size * place // _SAMPLES)
            found += count(file.read(_SAMPLE_BYTES))
    return found * size / (_SAMPLES * _SAMPLE_BYTES)


def _records_in(text: bytes) -> int:
    return max(text.count(b"\n"), text.count(b"\r")) + text.count(b"{") + text.count(b"[")
