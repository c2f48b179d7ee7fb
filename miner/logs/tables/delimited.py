"""Tables in CSV and TSV. DuckDB's own detection loses rows of an untidy file, so it is not used."""

import csv
import re
from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

from miner.database import Database, one_value
from miner.errors import NotALogError, UnreadableError
from miner.logs.adapter import Batch, Selection, TableAdapter
from miner.logs.content import Content, rewrite
from miner.logs.discover import partitions_of
from miner.logs.json_lines import line_at
from miner.logs.limits import MAX_BROKEN_ROWS, refuse_many_broken, refuse_many_ragged
from miner.logs.sql import column_types, file_literal, literal
from miner.logs.tables.columns import Column, required_fields_in
from miner.logs.tables.selection import Table, pointer, select_table
from miner.query import ReadOptions

_DELIMITERS = ",;\t|"
# A spreadsheet's sum of the count column would double the traffic.
_TOTALS = ("Total", "TOTAL", "Grand Total", "Grand total")
_MAX_TITLE_LINES = 50
_MAX_ROW_BYTES = 4 * 2**20
# Small files are concatenated and read by one query. Above this size, checking that a file can be
# concatenated costs more than a separate query.
_MAX_JOINED_BYTES = 2**20
_QUOTED_CELL = '"(?:[^"]|"")*"'
_MALFORMED_QUOTE = re.compile(rb'(?:^|\t)(?!"(?:[^"\t]|"")*+"(?:\t|$))"')


@dataclass(frozen=True, slots=True)
class Header:
    lines: int = field(compare=False)  # the number of lines up to and including the header
    delimiter: str
    names: tuple[str, ...]
    is_in_file: bool = True


def find_header(content: Content, options: ReadOptions) -> Header:
    """The first line that names a phrase column and a route column.

    If there is none, the columns are named by their place, provided that --map numbers them.
    Otherwise returns the line most likely to be the header, for the error message.
    """
    lines = content.head.decode(errors="replace").split("\n")[:_MAX_TITLE_LINES]
    declared = re.fullmatch(r'"?sep=([ -~\t])"?\r?', lines[0], re.IGNORECASE)
    folders, headers = tuple(partitions_of(content.original)), []
    delimiters = declared[1] if declared else _DELIMITERS
    places = [int(path) for _, path in options.mapping if re.fullmatch("[1-9][0-9]{0,3}", path)]
    for number, line in enumerate(lines, 1):
        # A row that holds the numbers 1 and 2 is not the header that --map phrase=1,route=2 means.
        naming = ReadOptions() if places and number > 1 else options
        for delimiter in delimiters:
            header = Header(number, delimiter, _cells(line, delimiter))
            fields = required_fields_in((*header.names, *folders), naming)
            if fields == 2:
                return header
            names = 0 if "{" in line else sum(map(bool, header.names))  # a header has no JSON
            headers.append(((fields, names), header))
    if places and (numbered := _numbered(lines, bool(declared), delimiters, max(places))):
        return numbered
    return max(headers, key=lambda found: found[0])[1]


def _numbered(lines: list[str], skipped: int, delimiters: str, least: int) -> Header | None:
    """Columns named 1, 2 and so on, split by the delimiter that gives the most rows one width."""
    shapes = Counter(
        (delimiter, width)
        # On a tie the comma loses, since phrases hold commas too.
        for delimiter in sorted(delimiters, key="\t;|,".find)
        for line in lines[skipped:]
        if (width := len(_cells(line, delimiter))) >= least
    )
    for (delimiter, width), _ in shapes.most_common(1):
        names = tuple(str(place + 1) for place in range(width))
        return Header(skipped, delimiter, names, is_in_file=False)
    return None


def _cells(line: str, delimiter: str) -> tuple[str, ...]:
    row = csv.reader([line.replace("\r", "")], delimiter=delimiter, skipinitialspace=True)
    return tuple(cell.strip() for cell in next(row, []))


def _header_lines(content: Content, options: ReadOptions) -> bytes:
    lines = content.head.split(b"\n")[: find_header(content, options).lines]
    return b"\n".join([*lines, b""])


def _whole_rows(content: Content, header: Header) -> list[str] | None:
    """The rows of a small file; None if it is large, or a row does not clearly fit the header."""
    if len(header.names) < 2 or content.path.stat().st_size > _MAX_JOINED_BYTES:
        return None
    try:
        text = content.path.read_bytes().decode().replace("\r\n", "\n") + "\n"
    except UnicodeDecodeError:
        return None
    separator = re.escape(header.delimiter)
    cell = rf'(?:"(?:[^"\r]++|"")*+"|(?! *")[^{separator}\r\n]*+)'
    row = rf"\n|({cell}(?:{separator}{cell}){{{len(header.names) - 1}}}\n)|((?s:.+))"
    found = re.findall(row, "".join(text.split("\n", header.lines)[header.lines :]))
    return None if found and found[-1][1] else [whole for whole, _ in found if whole]


def _layout(content: Content, options: ReadOptions) -> Header | None:
    header = find_header(content, options)
    is_plain = _whole_rows(content, header) is not None and not _has_literal_quotes(content, header)
    return header if is_plain else None


def _joined(batch: Batch, header: Header) -> Content:
    """Concatenates the batch, since DuckDB is slow to open each CSV file.

    Each row gets its file's index as an extra first cell.
    """
    joined = batch.contents[0].next_copy()
    with joined.path.open("w", encoding="utf-8", newline="") as copy:
        for position, content in enumerate(batch.contents):
            rows = _whole_rows(content, find_header(content, batch.options))
            if rows is None:
                raise UnreadableError("it changed while it was read. Run the command again")
            copy.writelines(f'"{position}"{header.delimiter}{row}' for row in rows)
    return joined


def _select(batch: Batch) -> Selection:
    content, options, is_joined = batch.contents[0], batch.options, len(batch.contents) > 1
    header = find_header(content, options)
    names = (*header.names, *batch.folder_columns())
    opening = re.search(rb'(?m)^[ \t]*(\[\s*)?\{\s*"', content.head)
    if opening and required_fields_in(names, options) < 2:
        line = line_at(content.path, opening.start())
        raise UnreadableError(f"JSON starts on line {line}, after other text. Remove that text")
    if is_joined:
        content, header = _joined(batch, header), replace(header, lines=0)
    elif content.contains(b"\r"):  # DuckDB fails on mixed line endings
        copy = content.next_copy()
        rewrite(content.path, copy.path, is_json=False)
        content = copy
    _refuse_long_lines(content.path)
    refuse_many_ragged(content.path, header.delimiter, len(header.names) + is_joined)
    cells = [f"cell{position}" for position in range(len(header.names))] or ["cell0"]
    columns = dict.fromkeys(["file_index"] * is_joined + cells, "VARCHAR")
    is_literal = not is_joined and _has_literal_quotes(content, header)
    quote = "" if is_literal else '"'

    def text(name: str, inside: tuple[str, ...]) -> str:
        cell = cells[header.names.index(name)]
        if is_literal:
            unquoted = f"""replace({cell}[2:-2], '""', '"')"""
            cell = f"if(regexp_full_match({cell}, '{_QUOTED_CELL}'), {unquoted}, {cell})"
        return f"(try_cast({cell} AS JSON) ->> {pointer(inside)})" if inside else cell

    def reason(chosen: dict[str, Column]) -> str:
        names = [chosen[field].spellings[0] for field in ("phrase", "route")]
        names = [name for name in names if name in header.names]  # a folder may hold the route
        if twice := [name for name in names if header.names.count(name) > 1]:
            raise UnreadableError(f"two columns are named {twice[0]}. Rename one of them")
        repeats = " AND ".join(f"trim({text(name, ())}) = {literal(name)}" for name in names)
        phrase, route = text(names[0], ()), text(names[-1], ())
        return f"""CASE WHEN {repeats} THEN 'repeated_header'
            WHEN {route} IS NULL AND {phrase} IN {_TOTALS} THEN 'total_row' END"""

    source = f"""(
        FROM read_csv({file_literal(content.path)}, auto_detect = false, header = false,
            skip = {header.lines}, delim = {literal(header.delimiter)},
            quote = '{quote}', escape = '{quote}',
            columns = {column_types(columns)}, new_line = '\\n',
            store_rejects = true, rejects_limit = {MAX_BROKEN_ROWS + 1},
            max_line_size = {_MAX_ROW_BYTES}, hive_partitioning = false,
            buffer_size = {4 * _MAX_ROW_BYTES}, compression = 'uncompressed')
        WHERE trim(concat({", ".join(cells)})) <> '')"""
    batch.db.execute("DROP TABLE IF EXISTS reject_errors; DROP TABLE IF EXISTS reject_scans")
    try:
        selection = select_table(Table(source, header.names, text, reason), batch)
    except NotALogError as error:
        advice = "or, if it has no header, their places: --map phrase=1,route=2"
        raise NotALogError(f"{error} {advice}") from error
    if not header.is_in_file:
        selection.mapping["phrase"] += " (no header)"
    if is_literal:
        selection.mapping["phrase"] += " (quotes as typed)"
    return _with_broken_rows(batch.db, selection, content, header.delimiter)


def _has_literal_quotes(content: Content, header: Header) -> bool:
    """Whether quotes in this file are ordinary text and not CSV quoting.

    Many programs write TSV without quoting, and then a phrase may open with a quote. Such a quote
    is text if every line, except a partly written last one, is a complete row.
    """
    if header.delimiter != "\t" or not any(map(_MALFORMED_QUOTE.search, content.lines_with(b'"'))):
        return False
    with content.path.open("rb") as file:
        rows = (line for line in islice(file, header.lines, None) if line.strip())
        tabs = len(header.names) - 1
        return all(row.count(b"\t") == tabs for row in rows if b'"' in row or row.endswith(b"\n"))


def _refuse_long_lines(path: Path) -> None:
    """DuckDB drops a line that is longer than its buffer, and reports nothing."""
    start = 0
    with path.open("rb") as file:
        while len(block := file.read(_MAX_ROW_BYTES)) == _MAX_ROW_BYTES:
            if (end := block.rfind(b"\n")) < 0:
                raise UnreadableError(
                    f"line {line_at(path, start)} is over the limit of "
                    f"{_MAX_ROW_BYTES // 2**20} MB. Shorten it, or export JSON Lines"
                )
            start = file.seek(start + end + 1)


def _with_broken_rows(
    db: Database, selection: Selection, content: Content, delimiter: str
) -> Selection:
    # DuckDB records an error for each extra cell in a line, and stops recording past the limit.
    refuse_many_broken(one_value(db, "SELECT count(*) FROM reject_errors") or 0)
    ((broken, offset, misquoted),) = db.execute(
        """
        SELECT count(DISTINCT line_byte_position), min(line_byte_position),
            list(DISTINCT line_byte_position) FILTER (error_type = 'UNQUOTED VALUE')
        FROM reject_errors WHERE trim(csv_line, ? || ' ' || chr(9) || chr(10)) <> ''""",
        [delimiter],
    ).fetchall()
    unclosed = _unclosed_quote(content.path, misquoted or [])
    if unclosed is not None:
        raise UnreadableError(
            f"a quote on line {line_at(content.path, unclosed)} is not closed, so the rows "
            "after it cannot be told apart. Close it, or write it twice inside a quoted cell"
        )
    first_bad_line = line_at(content.path, offset) if broken else None
    return replace(selection, broken=broken, first_bad_line=first_bad_line)


def _unclosed_quote(path: Path, offsets: list[int]) -> int | None:
    """The offset of the first line with an unclosed quote, ignoring a partly written last line."""
    with path.open("rb") as file:
        for offset in sorted(offsets):
            file.seek(offset - 1)  # DuckDB counts from 1, and in a large file is a line early
            for line in file:
                if line.count(b'"') % 2 and file.peek(1).strip():
                    return file.tell() - len(line)
                if b'"' in line:
                    break
    return None


def _is_text_table(content: Content) -> bool:
    has_cells = any(delimiter.encode() in content.head for delimiter in _DELIMITERS)
    has_cells = has_cells or bool(partitions_of(content.original))
    return has_cells and not content.is_binary and not content.is_json


def _is_tsv(content: Content) -> bool:
    has_tabs = b"\t" in content.head and _is_text_table(content)
    return has_tabs and find_header(content, ReadOptions()).delimiter == "\t"


TSV = TableAdapter("tsv", _is_tsv, _select, line_by_line=True, header=_header_lines, layout=_layout)
CSV = TableAdapter(
    "csv", _is_text_table, _select, line_by_line=True, header=_header_lines, layout=_layout
)
