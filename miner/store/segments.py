"""A segment: the rows of one log file, or of what was appended to it, in the request columns."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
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
from miner.logs.content import Content, mended
from miner.logs.encoding import may_be_mended
from miner.logs.json_lines import MAX_LINE_BYTES, numbered_lines, parse_object
from miner.logs.sql import file_literal, literal
from miner.logs.tables.documents import is_document
from miner.query import ReadOptions
from miner.store.cache import Cache
from miner.store.database import Database

# Compression and bloom filters would add a fifth to the scan; a segment is a sixth of its log.
# Small row groups are written while they are still in the processor's cache.
_PARQUET = (
    "FORMAT parquet, COMPRESSION uncompressed, WRITE_BLOOM_FILTER false, ROW_GROUP_SIZE 32768"
)


@dataclass(frozen=True, slots=True)
class Segment:
    name: str  # of its file in the cache
    checksum: str
    left_out: dict[str, int]
    first_bad_line: int | None = None  # counted from the segment's start
    mapping: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    unusable: dict[str, int] = field(default_factory=dict)  # rows, by warning
    survey: dict[str, int] = field(default_factory=dict)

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
    """The selection as it is kept: typed, with unusable phrases left out.

    Phrases, users and ids stay text: DuckDB's hash() often gives like texts the same number.
    """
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
            nullif("user", '') AS "user",
            nullif(id, '') AS id,
            coalesce(weight, 1) AS weight)
        FROM (SELECT {", ".join([typed, *carried])} FROM {selection.source})"""


def write_segment(
    db: Database, cache: Cache, adapter: TableAdapter, content: Content, options: ReadOptions
) -> tuple[Segment, Content]:
    """Also the content that was read, which is a mended copy if broken lines called for one."""
    path = cache.path(os.urandom(16).hex(), ".parquet")
    with cache.writing(path) as draft:
        selection = _copy(db, adapter, content, options, draft)
    stored = f"read_parquet({file_literal(path)}, hive_partitioning = false)"
    reasons = f"SELECT reason, count(*) FROM {stored} WHERE reason IS NOT NULL GROUP BY ALL"
    left_out = Counter[str](dict(db.execute(reasons).fetchall()))
    left_out += Counter({BROKEN: selection.broken})
    first_bad_line = selection.first_bad_line
    unknown = left_out.pop(NO_FIELDS, 0)
    if unknown and not selection.has_lines:
        left_out[OTHER_KIND] += unknown  # a JSON document has no broken rows
    elif unknown:
        found = db.execute(f"SELECT file_row_number FROM {stored} WHERE reason = '{NO_FIELDS}'")
        rows = {row for (row,) in found.fetchall()}
        broken, may_mend = [], False
        for number, line in _lines_of(content.path, rows):
            may_mend = may_mend or may_be_mended(line)
            if parse_object(line) is None:
                broken.append(number)
        if may_mend and (better := mended(content)).path != content.path:
            path.unlink()
            return write_segment(db, cache, adapter, better, options)
        left_out += Counter({BROKEN: len(broken), OTHER_KIND: unknown - len(broken)})
        first_bad_line = min(broken, default=None)
    segment = Segment(
        path.name,
        checksum(path),
        dict(left_out),
        first_bad_line,
        selection.mapping,
        list(selection.warnings),
        _count_unusable(db, stored, selection),
        selection.survey,
    )
    return segment, content


def _count_unusable(db: Database, stored: str, selection: Selection) -> dict[str, int]:
    count = f"SELECT count(*) FROM {stored} WHERE reason IS NULL AND unusable & ? > 0"
    return {
        warning: db.execute(count, [1 << bit]).fetchall()[0][0]
        for bit, warning in enumerate(selection.unusable)
    }


def _copy(
    db: Database, adapter: TableAdapter, content: Content, options: ReadOptions, target: Path
) -> Selection:
    try:
        selection = adapter.select(replace(content, connection=db), options)
        bits = (f"if({test}, {1 << n}, 0)" for n, test in enumerate(selection.unusable.values()))
        rows = stored_columns(selection, f"({' + '.join(bits) or 'NULL'})::UTINYINT AS unusable")
        db.execute(f"COPY ({rows}) TO {literal(str(target))} ({_PARQUET})")
        db.execute("DROP TABLE IF EXISTS staged")  # a table's rows, which would hold on to memory
    except duckdb.InvalidInputException as error:
        if "maximum_object_size" not in str(error) or content.line_bytes:
            cause = str(error).splitlines()[0].replace(str(content.path), content.original.name)
            raise UnreadableError(f"{cause.rstrip('. ')}. Export the file again") from error
        room = _longest_record(content) + 1024
        db.execute(f"SET memory_limit = '{512 + 32 * room // 2**20}MB'")
        return _copy(db, adapter, replace(content, line_bytes=room), options, target)
    return selection


def _longest_record(content: Content) -> int:
    if not is_document(content):
        return max(len(line) for _, line in numbered_lines(content.path))
    return min(content.path.stat().st_size, MAX_LINE_BYTES)


def _lines_of(path: Path, rows: set[int]) -> Iterator[tuple[int, bytes]]:
    """DuckDB's rows skip blank lines, as `numbered_lines` does."""
    lines = islice(numbered_lines(path), max(rows) + 1)
    return (line for row, line in enumerate(lines) if row in rows)
