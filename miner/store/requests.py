"""The `requests` view: every log's rows, less repeats and what is outside the window."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from miner.errors import LogError
from miner.evidence.records import Source
from miner.logs.discover import LogFile
from miner.logs.sql import file_literal, literal
from miner.query import LogQuery, Progress
from miner.store.cache import Cache
from miner.store.database import connect, one_value
from miner.store.events import load_events
from miner.store.ingest import Ingested
from miner.store.intake import ingest_all
from miner.store.window import day_name, parse_window

_MOST_PROBLEMS_NAMED = 10
_MOST_HASHES = 5_000_000  # held in memory, where DuckDB's grouping can spill
_EMPTY = "the file is empty. Pass --logs with another one"


class RequestStore:
    def __init__(
        self,
        files: Sequence[LogFile],
        query: LogQuery,
        cache: Cache,
        progress: Progress,
        *,
        may_repeat: bool = True,
    ) -> None:
        """`may_repeat=False` saves the search for repeated ids, where it is known to find none."""
        self.db = connect(cache.folder)
        self.files = files
        self._query = query
        self._ingested = ingest_all(self.db, files, query, cache, progress)
        self._view_readable(cache)
        self._refuse_useless_logs()
        self.has_repeats = may_repeat and self._find_repeats()
        self._view_requests()

    def _view_readable(self, cache: Cache) -> None:
        scans = []
        if parts := [(n, part) for n, log in enumerate(self._ingested) for part in log.segments]:
            paths = ", ".join(file_literal(cache.folder / part.name) for _, part in parts)
            sources = [source for source, _ in parts]
            scans.append(f"""
                SELECT * EXCLUDE (reason), {sources}[file_index::BIGINT + 1] AS source
                FROM read_parquet([{paths}], hive_partitioning = false) WHERE reason IS NULL""")
        if not parts or any(log.reading.records for log in self._ingested):
            load_events(self.db, cache, self._ingested, self._query.reading)
            scans.append("SELECT * EXCLUDE (reason) FROM events WHERE reason IS NULL")
        self.db.execute(f"CREATE VIEW readable AS {' UNION ALL BY NAME '.join(scans)}")

    def _refuse_useless_logs(self) -> None:
        """A table without one usable row was misread, which must not pass as "no data"."""
        useful = {
            row[0] for row in self.db.execute("SELECT DISTINCT source FROM readable").fetchall()
        }
        for source, log in enumerate(self._ingested):
            if log.segments and source not in useful:
                self._ingested[source] = replace(log, problem=_no_usable_row(log))
        # A transcript may rightly hold no request, such as one of a headless run.
        if not useful and not any(log.is_read and not log.segments for log in self._ingested):
            causes = [
                f"{file.label or file.path}: {log.problem or _EMPTY}."
                for file, log in zip(self.files, self._ingested, strict=True)
            ]
            raise LogError("\n".join(causes[:_MOST_PROBLEMS_NAMED]))

    def _find_repeats(self) -> bool:
        if self._ids_surely_differ():
            return False
        self.db.execute("""
            CREATE TABLE repeated AS
            SELECT id FROM readable WHERE id IS NOT NULL GROUP BY id HAVING count(*) > 1""")
        return bool(one_value(self.db, "SELECT count(*) FROM repeated"))

    def _ids_surely_differ(self) -> bool:
        """The usual case, settled in half the time that grouping by id takes."""
        found = f"SELECT hash(id) AS h FROM readable WHERE id IS NOT NULL LIMIT {_MOST_HASHES}"
        hashes = np.sort(self.db.execute(found).fetchnumpy()["h"])
        return len(hashes) < _MOST_HASHES and not (hashes[1:] == hashes[:-1]).any()

    def _view_requests(self) -> None:
        rows = "SELECT *, false AS is_repeat FROM readable"
        if self.has_repeats:
            # Chosen by content, so that how the rows were split into segments cannot matter.
            rows = f"""
                {rows} ANTI JOIN repeated USING (id) UNION ALL BY NAME
                SELECT *, row_number() OVER (PARTITION BY id ORDER BY "time", routes = '', source,
                    phrase, routes, confidence, runner_up, runner_up_confidence, hesitated, "user",
                    tenant, persona, weight, corrected_to, previous) > 1 AS is_repeat
                FROM readable SEMI JOIN repeated USING (id)"""
        cases = " ".join(f"WHEN {test} THEN '{reason}'" for test, reason in self._filters())
        self.db.execute(f"CREATE VIEW judged AS SELECT *, CASE {cases} END AS reason FROM ({rows})")
        self.db.execute("CREATE VIEW requests AS FROM judged WHERE reason IS NULL")

    def _filters(self) -> list[tuple[str, str]]:
        filters = [("is_repeat", "duplicate_id")]
        if self._query.tenant is not None:
            filters.append(
                (f"tenant IS DISTINCT FROM {literal(self._query.tenant)}", "other_tenant")
            )
        start, end = parse_window(self._query.since, self._query.until)
        if start or end:
            newest = one_value(self.db, 'SELECT max("time") FROM readable') or 0
            filters.append(('"time" IS NULL', "no_time"))
            filters += [(f'"time" < {start.at(newest)}', "outside_window")] if start else []
            filters += [(f'"time" >= {end.at(newest)}', "outside_window")] if end else []
        return filters

    def sources(self) -> list[Source]:
        tallies = self.db.execute(
            'SELECT source, reason, count(*), sum(weight), min("time"), max("time") '
            "FROM judged GROUP BY ALL"
        ).fetchall()
        rows, requests = Counter[int](), Counter[int]()
        left_out = [log.left_out for log in self._ingested]
        spans: dict[int, tuple[int | None, int | None]] = defaultdict(lambda: (None, None))
        for source, reason, count, weight, first, last in tallies:
            if reason:
                left_out[source][reason] += count
            else:
                rows[source], requests[source] = count, weight
                spans[source] = first, last
        return [
            Source(
                path=file.label or str(file.path),
                format=log.format,
                rows=rows[index] + log.reading.used + left_out[index].total(),
                requests=requests[index],
                left_out=dict(sorted(left_out[index].items())),
                first_bad_line=log.first_bad_line,
                problem=log.problem or log.reading.problem,
                used=log.reading.used,
                mapping=log.mapping,
                first_time=spans[index][0],
                last_time=spans[index][1],
            )
            for index, (file, log) in enumerate(zip(self.files, self._ingested, strict=True))
        ]

    def why_empty(self) -> str:
        """What the logs do hold, for a query that matched none of it."""
        ((count, first, last, tenants),) = self.db.execute(
            'SELECT count(*), min("time"), max("time"), list(DISTINCT tenant) FROM readable'
        ).fetchall()
        if not count:
            if any(log.left_out["headless"] for log in self._ingested):
                return "The logs hold only headless prompts. --include-headless keeps them."
            return "The logs hold no requests. `trigmine logs` shows what became of their rows."
        names = sorted(filter(None, tenants))
        if self._query.tenant is not None and self._query.tenant not in names:
            known = ", ".join(names[:_MOST_PROBLEMS_NAMED]) or "no tenants"
            return f"No requests of tenant {self._query.tenant!r}: the logs name {known}. " + (
                "Change or drop --tenant."
            )
        if first is None:
            return "No requests in the window: the logs carry no times. Drop --since and --until."
        return (
            f"No requests in the window: the logs run from {day_name(first)} to {day_name(last)}. "
            "Widen --since and --until."
        )

    def register(self, name: str, **columns: tuple[str, Sequence[object]]) -> None:
        """Make a small table of Python values; each column is (SQL type, values)."""
        arrays = {
            column: np.array(values, dtype=object if kind == "VARCHAR" else np.int64)
            for column, (kind, values) in columns.items()
        }
        types = ", ".join(f'"{column}" {kind}' for column, (kind, _) in columns.items())
        self.db.execute(f"CREATE OR REPLACE TABLE {name} ({types})")
        if len(next(iter(arrays.values()))):
            self.db.register("incoming", arrays)
            self.db.execute(f"INSERT INTO {name} FROM incoming")
            self.db.unregister("incoming")


def _no_usable_row(log: Ingested) -> str:
    reasons = ", ".join(f"{rows:,} {reason}" for reason, rows in sorted(log.left_out.items()))
    cause = f"none of its rows is a request ({reasons})" if reasons else "it has no rows"
    step = "Check that it is a routing log"
    if phrase := log.mapping.get("phrase"):
        step += f", and that the column {phrase} holds the phrase; --map names another"
    return ". ".join(filter(None, [log.problem, f"{cause}. {step}"]))
