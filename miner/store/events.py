"""The `events` table: the requests that Python put together from transcripts and telemetry."""

import json
from collections import defaultdict
from collections.abc import Callable, Sequence

from miner.logs.adapter import (
    MAX_PHRASE_CHARACTERS,
    REQUEST_COLUMNS,
    EventAdapter,
    Reading,
    Selection,
)
from miner.logs.content import Content
from miner.logs.formats import adapter_named
from miner.logs.sql import json_lines
from miner.query import ReadOptions
from miner.store.cache import Cache
from miner.store.database import Database
from miner.store.ingest import Ingested
from miner.store.segments import stored_columns

# One over the limit on a phrase is enough to refuse it, and keeps every line here short.
_MOST_CHARACTERS = MAX_PHRASE_CHARACTERS + 1


def load_events(db: Database, cache: Cache, logs: Sequence[Ingested], options: ReadOptions) -> None:
    """Also counts, in each log's reading, the records that are no request."""
    _join_across_files(logs, options)
    with cache.scratch() as scratch:
        path = scratch / "events.jsonl"
        # A string cut in the middle of an emoji holds half a surrogate pair, which is not UTF-8.
        with path.open("w", encoding="utf-8", errors="replace") as file:
            for source, log in enumerate(logs):
                for record in log.reading.records:
                    row = {
                        name: value[:_MOST_CHARACTERS] if isinstance(value, str) else value
                        for name, value in record.items()
                    }
                    file.write(json.dumps(row | {"source": source}, ensure_ascii=False) + "\n")
        scan = json_lines(Content(path, path), REQUEST_COLUMNS | {"source": "BIGINT"})
        selection = Selection({name: f'"{name}"' for name in REQUEST_COLUMNS}, scan)
        db.execute(f"CREATE TABLE events AS {stored_columns(selection, 'source')}")
    reasons = "SELECT source, reason, count(*) FROM events WHERE reason IS NOT NULL GROUP BY ALL"
    for source, reason, rows in db.execute(reasons).fetchall():
        logs[source].reading.left_out[reason] += rows


def _join_across_files(logs: Sequence[Ingested], options: ReadOptions) -> None:
    readings: dict[Callable[[list[Reading], ReadOptions], None], list[Reading]] = defaultdict(list)
    for log in logs:
        adapter = adapter_named(log.format) if log.is_read else None
        if isinstance(adapter, EventAdapter) and adapter.join:
            readings[adapter.join].append(log.reading)
    for join, together in readings.items():
        join(together, options)
