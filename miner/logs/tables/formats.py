"""The adapters of this package, in the order in which they are tried."""

from miner.logs.adapter import Adapter
from miner.logs.tables.delimited import CSV, TSV
from miner.logs.tables.json_rows import JSON, JSON_LINES
from miner.logs.tables.parquet import PARQUET

TABLES: tuple[Adapter, ...] = (PARQUET, JSON, JSON_LINES, TSV, CSV)
