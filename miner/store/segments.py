"""A segment: the rows of one log file, or of what was appended to it, in the request columns."""

import json
import os
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import duckdb
import xxhash

from miner.errors import UnreadableError
from miner.logs.adapter import (
    BROKEN,
    MAX_PHRASE_CHARACTERS,
    NO_FIELDS,
    OTHER_KIND,
    REQUEST_COLUMNS,
    Selection,
    TableAdapter,
)
from miner.logs.content import Content
from miner.logs.json_lines import MAX_LINE_BYTES
from miner.logs.sql import file_literal, literal
from miner.query import ReadOptions
from miner.store.cache import Cache
from miner.store.database import Database

# Compression and bloom filters would add a fifth to the scan; a segment is an eighth of its log.
_PARQUET = "FORMAT parquet, COMPRESSION uncompressed, WRITE_BLOOM_FILTER false"


@dataclass(frozen=True, slots=True)
class Segment:
    name: str  # of its file in the cache
    checksum: str
    left_out: dict[str, int]
    first_bad_line: int | None = None  # counted from the segment's start
    mapping: dict[str, str] = field(default_factory=dict)

    def is_intact(self, cache: Cache) -> bool:
        try:
            os.utime(cache.folder / self.name)  # in use: not to be pruned
            return checksum(cache.folder / self.name) == self.checksum
        except OSError:
            return False


def checksum(path: Path, size: int | None = None) -> str:
    """Of the file, or of its first `size` bytes."""
    hasher = xxhash.xxh3_128()
    with path.open("rb", buffering=0) as file:
        left = os.fstat(file.fileno()).st_size if size is None else size
        buffer = memoryview(bytearray(min(left, 2**18)))
        while left and (count := file.readinto(buffer[:left])):
            hasher.update(buffer[:count])
            left -= count
    return hasher.hexdigest()


def stored_columns(selection: Selection, *carried: str) -> str:
    """The selection as it is kept: typed, with ids hashed and unusable phrases left out."""
    typed = ", ".join(
        f'({selection.columns.get(name, "NULL")})::{kind} AS "{name}"'
        for name, kind in REQUEST_COLUMNS.items()
    )
    return f"""
        SELECT * REPLACE (
            CASE WHEN reason IS NOT NULL THEN reason
                 WHEN phrase IS NULL OR (phrase < '!' OR phrase >= chr(128))
                      AND NOT regexp_matches(phrase, '[^\\pZ\\pC]') THEN 'empty_phrase'
                 WHEN strlen(phrase) > {MAX_PHRASE_CHARACTERS}
                      AND length(phrase) > {MAX_PHRASE_CHARACTERS} THEN 'phrase_too_long'
            END AS reason,
            coalesce(routes, '') AS routes,
            if(confidence BETWEEN 0 AND 1, confidence, NULL) AS confidence,
            if(runner_up_confidence BETWEEN 0 AND 1, runner_up_confidence, NULL)
                AS runner_up_confidence,
            if("time" > 0, "time", NULL) AS "time",
            if("user" <> '', hash("user"), NULL) AS "user",
            if(id <> '', hash(id), NULL) AS id,
            coalesce(weight, 1) AS weight)
        FROM (SELECT {", ".join([typed, *carried])} FROM {selection.source})"""


def write_segment(
    db: Database, cache: Cache, adapter: TableAdapter, content: Content, options: ReadOptions
) -> Segment:
    path = cache.path(os.urandom(16).hex(), ".parquet")
    with cache.writing(path) as draft:
        selection = _copy(db, lambda seen: adapter.select(seen, options), content, draft)
    stored = f"read_parquet({file_literal(path)}, hive_partitioning = false)"
    reasons = f"SELECT reason, count(*) FROM {stored} WHERE reason IS NOT NULL GROUP BY ALL"
    left_out = Counter[str](dict(db.execute(reasons).fetchall()))
    first_bad_line = None
    if unknown := left_out.pop(NO_FIELDS, 0):
        rows = db.execute(f"SELECT file_row_number FROM {stored} WHERE reason = '{NO_FIELDS}'")
        broken = _broken_lines(content.path, set(rows.fetchnumpy()["file_row_number"].tolist()))
        left_out += Counter({BROKEN: len(broken), OTHER_KIND: unknown - len(broken)})
        first_bad_line = min(broken, default=None)
    return Segment(path.name, checksum(path), dict(left_out), first_bad_line, selection.mapping)


def _copy(
    db: Database, select: Callable[[Content], Selection], content: Content, target: Path
) -> Selection:
    selection = select(content)
    rows = stored_columns(selection)
    try:
        db.execute(f"COPY ({rows}) TO {literal(str(target))} ({_PARQUET})")
    except duckdb.InvalidInputException as error:
        if "maximum_object_size" not in str(error) or content.line_bytes:
            cause = str(error).splitlines()[0].replace(str(content.path), content.original.name)
            raise UnreadableError(f"{cause}. Export the file again") from error
        room = _longest_line(content.path) + 1024
        db.execute(f"SET memory_limit = '{512 + 32 * room // 2**20}MB'")
        return _copy(db, select, replace(content, line_bytes=room), target)
    return selection


def _longest_line(path: Path) -> int:
    longest = 0
    with path.open("rb") as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_BYTES + 1), b""), 1):
            longest = max(longest, len(line))
            if longest > MAX_LINE_BYTES:
                raise UnreadableError(
                    f"line {number} is over the limit of {MAX_LINE_BYTES // 2**20} MB. "
                    "Write one record a line"
                )
    return longest


def is_json_object(line: bytes) -> bool:
    """As strict as DuckDB, which refuses a BOM and half a surrogate pair."""
    try:
        value = json.loads(line.decode())
        json.dumps(value, ensure_ascii=False).encode()
    except (ValueError, RecursionError):
        return False
    return isinstance(value, dict)


def _broken_lines(path: Path, rows: set[int]) -> list[int]:
    """Line numbers of those rows that are not JSON objects. DuckDB's rows skip blank lines."""
    broken, row, last = [], -1, max(rows)
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            if line.isspace():
                continue
            row += 1
            if row in rows and not is_json_object(line):
                broken.append(number)
            if row == last:
                break
    return broken
