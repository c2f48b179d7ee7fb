"""Tables in Parquet."""

from collections.abc import Sequence

import duckdb

from miner.database import Database, one_value
from miner.errors import UnreadableError
from miner.logs.adapter import Batch, MixedBatchError, Selection, TableAdapter, any_layout, shared
from miner.logs.content import Content
from miner.logs.limits import check_compression_ratio
from miner.logs.sql import file_list, identifier
from miner.logs.tables.selection import Table, pointer, select_table


def check_parquet_compression_ratio(db: Database, contents: Sequence[Content]) -> None:
    paths = [content.path for content in contents]
    rows = one_value(db, f"SELECT sum(num_rows) FROM parquet_file_metadata({file_list(paths)})")
    check_compression_ratio(sum(path.stat().st_size for path in paths), rows=rows or 0)


def _select(batch: Batch) -> Selection:
    files = file_list(content.path for content in batch.contents)
    scan = f"read_parquet({files}, hive_partitioning = false)"

    def text(name: str, inside: tuple[str, ...]) -> str:
        column, kind = identifier(name), kinds[name]
        if kind == "BLOB":  # ClickHouse's strings
            column = f"try(decode({column}))"
        elif kind.startswith(("STRUCT", "MAP")) or kind.endswith("]"):
            column = f"to_json({column})"
        whole = f"{column}::VARCHAR"
        return f"(try_cast({whole} AS JSON) ->> {pointer(inside)})" if inside else whole

    try:
        check_parquet_compression_ratio(batch.db, batch.contents)
        kinds = {name: kind for name, kind, *_ in batch.db.sql(f"DESCRIBE FROM {scan}").fetchall()}
        if len(batch.contents) > 1:
            if "file_index" in map(str.lower, kinds):  # it shadows DuckDB's virtual column
                raise MixedBatchError(range(len(batch.contents)))
            schemas = f"""SELECT file_name, list((name, type, num_children, converted_type,
                logical_type, scale))::VARCHAR FROM parquet_schema({files}) GROUP BY ALL"""
            by_path = dict(batch.db.execute(schemas).fetchall())
            shared([by_path[str(content.path.absolute())] for content in batch.contents])
        return select_table(Table(scan, kinds, text), batch)
    except (duckdb.InterruptException, duckdb.OutOfMemoryException):
        raise
    except duckdb.Error as error:  # damage surfaces as errors of many classes
        content = batch.contents[0]
        cause = str(error).splitlines()[0].replace(str(content.path), content.original.name)
        raise UnreadableError(
            f"the Parquet file is damaged or cut off ({cause}). Copy it again"
        ) from error


PARQUET = TableAdapter(
    "parquet", lambda content: content.head.startswith(b"PAR1"), _select, layout=any_layout
)
