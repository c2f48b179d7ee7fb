"""Taking all of a query's files into the cache."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace

from miner.logs.discover import LogFile
from miner.query import LogQuery, Progress
from miner.store.cache import Cache
from miner.store.database import Database, threads_of
from miner.store.ingest import Ingested, Ingester
from miner.store.read_ahead import reading_ahead
from miner.text.masking import Masker


def ingest_all(
    db: Database, files: Sequence[LogFile], query: LogQuery, cache: Cache, progress: Progress
) -> list[Ingested]:
    ingester, masker = Ingester(db, cache, query.reading), Masker(query.mask_patterns)
    ingested: list[Ingested] = []
    done, total, is_helped = 0, sum(file.size for file in files), False
    with ExitStack() as helpers:
        for file in files:
            progress(f"Reading {file.path.name}", done / total if done else None)
            log = ingester.ingest(file)
            if log.problem and masker.has_own_match(log.problem):  # it may quote the file
                log = replace(log, problem=masker.mask(log.problem))
            ingested.append(log)
            done += file.size
            # DuckDB already reads a table on every core.
            if log.is_read and not log.segments and not is_helped:
                new = [later for later in files[len(ingested) :] if not ingester.has_met(later)]
                helpers.enter_context(reading_ahead(new, cache, query.reading, threads_of(db)))
                is_helped = True
    return ingested
