"""A DuckDB connection that stays offline, in UTC, and within its memory."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from miner.errors import LogError
from miner.store.cache import temporary_folder

Database = duckdb.DuckDBPyConnection

# Each thread needs its own buffers, and past a few the disk is the limit.
_MOST_THREADS = 8
_MEGABYTES_A_THREAD = 256


def connect(spill_under: Path) -> Database:
    db = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "temp_directory": str(temporary_folder(spill_under)),
        }
    )
    threads = min(_MOST_THREADS, threads_of(db))
    db.execute(f"SET threads = {threads}; SET enable_progress_bar = false; SET TimeZone = 'UTC'")
    db.execute(f"SET memory_limit = '{max(2, threads) * _MEGABYTES_A_THREAD}MB'")
    return db


def threads_of(db: Database) -> int:
    return one_value(db, "SELECT current_setting('threads')") or 1


def one_value(db: Database, sql: str) -> int | None:
    value: int | None = db.execute(sql).fetchall()[0][0]
    return value


@contextmanager
def plain_errors(cache_folder: Path) -> Iterator[None]:
    """DuckDB turns Ctrl-C into an error of its own, and a full disk into a traceback."""
    try:
        yield
    except (duckdb.IOException, duckdb.OutOfMemoryException) as error:
        raise LogError(
            f"{cache_folder}: mining stopped: {str(error).splitlines()[0]}. Free some disk space, "
            "or set TRIGMINE_CACHE_DIR to a larger disk, and run it again."
        ) from error
    except (RuntimeError, duckdb.InterruptException) as error:
        if "interrupt" in str(error).lower():
            raise KeyboardInterrupt from error
        raise
