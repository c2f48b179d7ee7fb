"""Tables in Parquet."""

import duckdb

from miner.errors import UnreadableError
from miner.logs.adapter import Selection, TableAdapter
from miner.logs.content import Content
from miner.logs.sql import file_literal, identifier
from miner.logs.tables.selection import Table, pointer, select_table
from miner.query import ReadOptions


def _select(content: Content, options: ReadOptions) -> Selection:
    db = content.db
    scan = f"read_parquet({file_literal(content.path)}, hive_partitioning = false)"

    def text(name: str, inside: tuple[str, ...]) -> str:
        column, kind = identifier(name), kinds[name]
        if kind == "BLOB":  # ClickHouse's strings
            column = f"try(decode({column}))"
        elif kind.startswith(("STRUCT", "MAP")) or kind.endswith("]"):
            column = f"to_json({column})"
        whole = f"{column}::VARCHAR"
        return f"(try_cast({whole} AS JSON) ->> {pointer(inside)})" if inside else whole

    try:
        kinds = {name: kind for name, kind, *_ in db.execute(f"DESCRIBE FROM {scan}").fetchall()}
        return select_table(Table(scan, kinds, text), content, options)
    except (duckdb.InterruptException, duckdb.OutOfMemoryException):
        raise
    except duckdb.Error as error:  # damage surfaces as errors of many classes
        cause = str(error).splitlines()[0].replace(str(content.path), content.original.name)
        raise UnreadableError(
            f"the Parquet file is damaged or cut off ({cause}). Copy it again"
        ) from error


PARQUET = TableAdapter("parquet", lambda content: content.head.startswith(b"PAR1"), _select)
