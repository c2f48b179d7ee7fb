"""A DuckDB connection that stays offline, in UTC, and within a memory limit."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
from numpy.typing import NDArray

from miner.drafts import temporary_folder
from miner.errors import LogError

Database = duckdb.DuckDBPyConnection
Columns = Mapping[str, Sequence[Any] | NDArray[Any]]  # of text or whole numbers, by name

# Each thread needs its own buffers, and with more than a few the disk is the bottleneck.
_MAX_THREADS = 8
_MEGABYTES_PER_THREAD = 256


def connect(spill_under: Path) -> Database:
    db = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "temp_directory": str(temporary_folder(spill_under)),
        }
    )
    threads = min(_MAX_THREADS, threads_of(db))
    db.execute(f"SET threads = {threads}; SET enable_progress_bar = false; SET TimeZone = 'UTC'")
    db.execute(f"SET memory_limit = '{max(2, threads) * _MEGABYTES_PER_THREAD}MB'")
    return db


def threads_of(db: Database) -> int:
    return one_value(db, "SELECT current_setting('threads')") or 1


def one_value(db: Database, sql: str) -> int | None:
    value: int | None = db.execute(sql).fetchall()[0][0]
    return value


def arrays_of(db: Database, sql: str) -> dict[str, NDArray[Any]]:
    """The query's result as one array for each column. It must hold no NULL."""
    return {name: np.asarray(values) for name, values in db.execute(sql).fetchnumpy().items()}


@contextmanager
def registered(db: Database, tables: Mapping[str, Columns]) -> Iterator[None]:
    """Makes Python values available as DuckDB tables inside the `with` block."""
    for name, columns in tables.items():
        if all(map(len, columns.values())):
            db.register(name, {column: _array(values) for column, values in columns.items()})
        else:  # an empty table has no values to infer the types from
            nulls = ", ".join(f'NULL AS "{column}"' for column in columns)
            db.register(name, db.sql(f"SELECT {nulls} WHERE false"))
    try:
        yield
    finally:
        for name in tables:
            db.unregister(name)


def _array(values: Sequence[Any] | NDArray[Any]) -> NDArray[Any]:
    return np.asarray(values, object if isinstance(values[0], str) else np.int64)


@contextmanager
def plain_errors(cache_folder: Path) -> Iterator[None]:
    """Turns DuckDB's disk and memory errors into `LogError`, and restores Ctrl-C.

    DuckDB reports Ctrl-C as an error of its own, which is raised here as `KeyboardInterrupt`.
    """
    try:
        yield
    except (duckdb.IOException, duckdb.OutOfMemoryException) as error:
        raise LogError(
            f"mining stopped: {str(error).splitlines()[0]}. Free some disk space, "
            "or set TRIGMINE_CACHE_DIR to a larger disk, and run it again.",
            cache_folder,
        ) from error
    except (RuntimeError, duckdb.InterruptException) as error:
        if "interrupt" in str(error).lower():
            raise KeyboardInterrupt from error
        raise
