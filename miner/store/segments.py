"""Segments: the rows of a tabular log, converted to the request columns and cached as Parquet."""

from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

import duckdb

from miner.drafts import replacing
from miner.errors import UnreadableError
from miner.logs.adapter import (
    BROKEN,
    MAX_PHRASE_CHARACTERS,
    NO_FIELDS,
    OTHER_KIND,
    REQUEST_COLUMNS,
    Batch,
    Selection,
    TableAdapter,
)
from miner.logs.content import Content, may_need_repair, repaired
from miner.logs.json_lines import MAX_LINE_BYTES, numbered_lines, parse_object
from miner.logs.limits import MAX_BROKEN_ROWS, refuse_many_broken
from miner.logs.sql import file_literal, literal
from miner.logs.tables.json_rows import is_document
from miner.store.cache import TableFile

# Compression and bloom filters would make the scan 20% slower, and without them a segment is still
# only a fifth of the size of its log. Small row groups are written while they are still in the CPU
# cache. A small dictionary is enough for routes and tenants, and makes DuckDB give up dictionary
# encoding early for phrases and ids.
_PARQUET = (
    "FORMAT parquet, COMPRESSION uncompressed, WRITE_BLOOM_FILTER false, ROW_GROUP_SIZE 32768, "
    "DICTIONARY_SIZE_LIMIT 512"
)
MANY_FIELDLESS_ROWS = 100_000


@dataclass(frozen=True, slots=True)
class Segment:
    """The rows of one log file, or of what was appended to it."""

    file: TableFile  # logs that were read together share one
    place: int  # the value of the column `place` in its rows
    rows: int  # the number of usable rows
    left_out: dict[str, int]
    first_bad_line: int | None = None  # counted from the segment's start
    mapping: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    unusable: dict[str, int] = field(default_factory=dict)  # rows, by warning
    survey: dict[str, int] = field(default_factory=dict)


def stored_columns(selection: Selection, *carried: str) -> str:
    """SQL for the selection as it is stored: typed, and with a `reason` on unusable phrases.

    Phrases, users and ids are stored as text, since DuckDB's hash() often collides on similar
    texts.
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


def write_segments(
    path: Path, adapter: TableAdapter, batch: Batch
) -> list[tuple[Segment, Content]]:
    """Writes the batch to `path`, and returns each file's segment and the content that was read.

    That content is a repaired copy of the file if its broken lines needed one.
    """
    with replacing(path) as draft:
        selection = _copy(adapter, batch, draft)
    stored = f"read_parquet({file_literal(path)}, hive_partitioning = false)"
    tallies = batch.db.execute(f"""
        SELECT place, reason, unusable, count(*) FROM {stored}
        WHERE reason IS NOT NULL OR unusable > 0 GROUP BY ALL""").fetchall()
    left_out = [Counter({BROKEN: selection.broken}) for _ in batch.contents]
    unusable = [dict.fromkeys(selection.unusable, 0) for _ in batch.contents]
    for place, reason, bits, rows in tallies:
        if reason:
            left_out[place][reason] += rows
        else:
            for bit, warning in enumerate(selection.unusable):
                unusable[place][warning] += rows * (bits >> bit & 1)
    sizes = dict(batch.db.execute(f"SELECT place, count(*) FROM {stored} GROUP BY 1").fetchall())
    # A JSON document has no broken rows.
    may_be_broken = selection.has_lines and any(some[NO_FIELDS] for some in left_out)
    if not may_be_broken:
        suspects = {}
    elif len(batch.contents) == 1 and left_out[0][NO_FIELDS] > MANY_FIELDLESS_ROWS:
        suspects = {0: _rows_without_object(batch)}
    else:
        suspects = _fieldless_rows(batch, stored)
    written, file = [], TableFile.with_checksum(path)
    for place, content in enumerate(batch.contents):
        broken: list[int] = []
        if suspects.get(place):
            broken, content = _broken_lines(content, set(suspects[place]))
        other_kind = left_out[place].pop(NO_FIELDS, 0) - len(broken)
        left_out[place].update({BROKEN: len(broken), OTHER_KIND: other_kind})
        segment = Segment(
            file,
            place,
            sizes.get(place, 0) + selection.broken - left_out[place].total(),
            dict(+left_out[place]),
            min(broken, default=selection.first_bad_line),
            selection.mapping,
            list(selection.warnings),
            unusable[place],
            dict(selection.surveys[place]) if selection.surveys else {},
        )
        written.append((segment, content))
    if (contents := [content for _, content in written]) != list(batch.contents):
        return write_segments(path, adapter, replace(batch, contents=contents))
    return written


def _copy(adapter: TableAdapter, batch: Batch, target: Path) -> Selection:
    db = batch.db
    try:
        selection = adapter.select(batch)
        bits = (f"if({test}, {1 << n}, 0)" for n, test in enumerate(selection.unusable.values()))
        unusable = f"({' + '.join(bits) or 'NULL'})::UTINYINT AS unusable"
        rows = stored_columns(selection, unusable, f"{batch.place} AS place")
        db.execute(f"COPY ({rows}) TO {literal(str(target))} ({_PARQUET})")
        db.execute("DROP TABLE IF EXISTS staged")  # frees the memory of rows that were staged
    except duckdb.InvalidInputException as error:
        is_too_long = "maximum_object_size" in str(error)
        room = max(map(_longest_record, batch.contents)) + 1024 if is_too_long else 0
        if room <= batch.line_bytes:
            content = batch.contents[0]
            cause = str(error).splitlines()[0].replace(str(content.path), content.original.name)
            raise UnreadableError(f"{cause.rstrip('. ')}. Export the file again") from error
        db.execute(f"SET memory_limit = '{512 + 32 * room // 2**20}MB'")
        return _copy(adapter, replace(batch, line_bytes=room), target)
    return selection


def _longest_record(content: Content) -> int:
    if not is_document(content):
        return max(len(line) for _, line in numbered_lines(content.path))
    return min(content.path.stat().st_size, MAX_LINE_BYTES)


def _fieldless_rows(batch: Batch, stored: str) -> dict[int, list[int]]:
    """The numbers of the rows in which DuckDB found no field, by the place of their file.

    Rows are numbered within each file, since DuckDB keeps the order of a file's rows but not the
    order of the files.
    """
    row = "row_number() OVER (PARTITION BY place ORDER BY file_row_number) - 1"
    if len(batch.contents) == 1:
        row = "file_row_number"  # saves sorting a large log
    found = batch.db.execute(f"""
        SELECT place, list(row) FROM (SELECT place, reason, {row} AS row FROM {stored})
        WHERE reason = '{NO_FIELDS}' GROUP BY place""")
    return dict(found.fetchall())


def _rows_without_object(batch: Batch) -> list[int]:
    """The numbers of the rows that are not JSON objects, found with an extra DuckDB scan.

    This is for a log with so many rows of other kinds that checking them in Python would be slow.
    """
    found = batch.db.execute(f"""
        SELECT ordinality - 1 FROM {batch.json_values()} WITH ORDINALITY
        WHERE json IS NULL OR json_type(json) <> 'OBJECT' LIMIT {MAX_BROKEN_ROWS + 1}""")
    rows = [row for (row,) in found.fetchall()]
    refuse_many_broken(len(rows))
    return rows


def _broken_lines(content: Content, rows: set[int]) -> tuple[list[int], Content]:
    """The line numbers of those `rows` that are not JSON objects, and the content to use.

    The content is a repaired copy if any of the rows may need repair.
    """
    broken, may_repair = [], False
    # DuckDB's rows skip blank lines, as `numbered_lines` does.
    for row, (number, line) in enumerate(islice(numbered_lines(content.path), max(rows) + 1)):
        if row in rows:
            may_repair = may_repair or may_need_repair(line)
            if parse_object(line) is None:
                broken.append(number)
                refuse_many_broken(len(broken))
    return broken, repaired(content) if may_repair else content
