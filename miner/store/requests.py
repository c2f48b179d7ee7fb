"""The individual requests: every log's rows, without duplicates or rows outside the window."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from miner.database import Database, one_value
from miner.errors import LogError
from miner.logs.adapter import BROKEN, OTHER_PROJECT
from miner.logs.discover import LogFile
from miner.logs.sql import literal
from miner.query import LogQuery, Progress
from miner.records import Source
from miner.store.cache import Cache, digest
from miner.store.ingest import RowSet, ingest_all, union
from miner.store.ingester import Ingested
from miner.store.outlier_times import first_outlier_day
from miner.window import DAY_NS, day_name, parse_window

_MAX_PROBLEMS_NAMED = 10
_MAX_HASHES = 5_000_000  # hashes are held in memory, whereas DuckDB's GROUP BY can use the disk
_EMPTY = "the file is empty. Pass --logs with another one"


@dataclass(frozen=True, slots=True)
class Tally:
    """Counts for one file's kept rows, or for its rows that were left out for one reason."""

    rows: int = 0
    requests: int = 0
    first_time: int | None = None
    last_time: int | None = None
    has_users: bool = False

    def __add__(self, other: "Tally") -> "Tally":
        times = [
            *filter(None, (self.first_time, self.last_time, other.first_time, other.last_time))
        ]
        return Tally(
            self.rows + other.rows,
            self.requests + other.requests,
            min(times, default=None),
            max(times, default=None),
            self.has_users or other.has_users,
        )


class Requests:
    """Creates the views `requests` and `turns`. For the latter, see `IngestResult.turns`.

    `slices` has the rows as separate SELECTs, including the rows that are left out. Appending to a
    log usually adds a slice and leaves the others unchanged, so their cached counts stay valid.
    """

    def __init__(
        self,
        db: Database,
        files: Sequence[LogFile],
        query: LogQuery,
        cache: Cache,
        progress: Progress,
    ) -> None:
        self._db, self._files, self._query = db, files, query
        ingested = ingest_all(db, files, query, cache, progress)
        self._logs = ingested.logs
        db.execute(
            f"CREATE OR REPLACE VIEW readable AS {union([p.scan for p in ingested.row_sets])}"
        )
        scans = {p.name: f"SELECT *, false AS is_repeat FROM ({p.scan})" for p in ingested.row_sets}
        index = digest("without repeats", Path.cwd(), query.paths, query.agents)
        if repeats := self._find_repeats(ingested.row_sets, cache.load(index) or set()):
            scans = {n + repeats: f"{s} ANTI JOIN repeated USING (id)" for n, s in scans.items()}
            # The duplicate to keep is chosen by content, so the split into row sets cannot matter.
            scans[digest("repeats", [row_set.name for row_set in ingested.row_sets])] = """
                SELECT *, row_number() OVER (PARTITION BY id ORDER BY "time", routes = '', source,
                    phrase, routes, confidence, runner_up, runner_up_confidence, hesitated, "user",
                    tenant, persona, weight, corrected_to, previous, loaded, listing,
                    after_reply) > 1 AS is_repeat
                FROM readable SEMI JOIN repeated USING (id)"""
        else:
            cache.save(index, {row_set.name for row_set in ingested.row_sets})
        by_day = f'SELECT "time" // {DAY_NS}, sum(weight) FROM readable WHERE "time" > 0 GROUP BY 1'
        self.by_day: dict[int, int] = dict(db.execute(by_day).fetchall())
        self.outlier_day = first_outlier_day(self.by_day)
        self._is_outlier = f'"time" >= {self.outlier_day * DAY_NS}' if self.outlier_day else "false"
        cases = " ".join(f"WHEN {test} THEN '{reason}'" for test, reason in self._filters())
        db.execute(f"""
            CREATE OR REPLACE VIEW turns AS
            SELECT * REPLACE (if({self._is_outlier}, NULL, "time") AS "time") FROM (
                SELECT *, id NOT NULL AND 1 < row_number() OVER (PARTITION BY id
                    ORDER BY reason NOT NULL, "time", routes = '', listing IS NULL, place)
                    AS is_repeat
                FROM ({ingested.turns}))
            WHERE CASE {cases} END IS NULL""")
        self.listings = {k: v for log in self._logs for k, v in log.reading.listings.items()}
        # A slice's name changes whenever its rows do. Rows that are left out have a `reason`.
        columns = f"""* REPLACE (if({self._is_outlier}, NULL, "time") AS "time"),
            CASE {cases} END AS reason"""
        self.slices = {
            digest(name, columns): f"SELECT {columns} FROM ({scan})" for name, scan in scans.items()
        }
        with_reasons = union(list(self.slices.values()))
        db.execute(f"CREATE OR REPLACE VIEW requests AS FROM ({with_reasons}) WHERE reason IS NULL")

    def _find_repeats(self, row_sets: Sequence[RowSet], checked: set[str]) -> str | None:
        """Creates the table `repeated` of duplicate ids, and returns a digest of it.

        Returns None if there are no duplicates. `checked` names the row sets that are already known
        to have none among them.
        """
        old = union([row_set.scan for row_set in row_sets if row_set.name in checked])
        new = union([row_set.scan for row_set in row_sets if row_set.name not in checked])
        if not new or not self._may_repeat(new, old):
            return None
        self._db.execute("""
            CREATE OR REPLACE TABLE repeated AS
            SELECT id FROM readable WHERE id IS NOT NULL GROUP BY id HAVING count(*) > 1""")
        ids = one_value(self._db, "SELECT bit_xor(md5_number(id)) FROM repeated")
        return None if ids is None else str(ids)

    def _may_repeat(self, new: str, old: str) -> bool:
        """False if the new rows surely add no duplicate id. Twice as fast as grouping by id."""
        found = f"SELECT hash(id) AS h FROM ({new}) WHERE id IS NOT NULL LIMIT {_MAX_HASHES}"
        hashes = np.sort(self._db.execute(found).fetchnumpy()["h"])
        if len(hashes) == _MAX_HASHES or (hashes[1:] == hashes[:-1]).any():
            return True
        shared = f"SELECT count(*) FROM ({old}) SEMI JOIN ({new}) USING (id)"
        return bool(old and len(hashes) and one_value(self._db, shared))

    def _filters(self) -> list[tuple[str, str]]:
        filters = [("is_repeat", "duplicate_id")]
        if (tenant := self._query.tenant) is not None:
            filters.append((f"tenant IS DISTINCT FROM {literal(tenant)}", "other_tenant"))
        start, end = parse_window(self._query.since, self._query.until)
        if start or end:
            trusted_newest = f'SELECT max("time") FROM readable WHERE NOT ({self._is_outlier})'
            newest = one_value(self._db, trusted_newest) or 0
            filters.append(('"time" IS NULL', "no_time"))
            if any(bound and bound.from_newest for bound in (start, end)):
                filters.append((self._is_outlier, "stray_time"))
            filters += [(f'"time" < {start.at(newest)}', "outside_window")] if start else []
            filters += [(f'"time" >= {end.at(newest)}', "outside_window")] if end else []
        return filters

    def sources(self, tallies: Mapping[str, Mapping[str | None, Tally]]) -> list[Source]:
        """A summary of each log, given `tallies` by file and reason.

        Raises `LogError` if no log could be read.
        """
        outliers = self._outlier_warnings() if self.outlier_day else {}
        sources, elsewhere = [], defaultdict(list)
        for file, log in zip(self._files, self._logs, strict=True):
            source = _source(file, log, tallies.get(file.source, {}), outliers.get(file.source))
            if file.is_named or log.reading.is_in_project is not False or log.is_incomplete:
                sources.append(source)
            else:
                elsewhere[log.format].append(source)
        sources += map(_of_other_projects, elsewhere.values())
        # A transcript may validly hold no request, such as the transcript of a headless run.
        if sources and not tallies and all(log.is_table or not log.is_read for log in self._logs):
            causes = [f"{source.path}: {source.problem or _EMPTY}." for source in sources]
            raise LogError("\n".join(causes[:_MAX_PROBLEMS_NAMED]))
        return sources

    def _outlier_warnings(self) -> dict[str, str]:
        found = self._db.execute(
            'SELECT source, count(*), min("time") FROM readable '
            f"WHERE {self._is_outlier} GROUP BY 1"
        )
        return {
            source: f"in {rows:,} row{'s' * (rows > 1)}, the time ({day_name(first)}) is in the "
            "future or long after the rest, and was not used. Check the clock that wrote it"
            for source, rows, first in found.fetchall()
        }

    def why_empty(self) -> str | None:
        """A message that says what the logs contain, for a query that matched no request."""
        ((count, first, last, tenants),) = self._db.execute(
            'SELECT count(*), min("time"), max("time"), list(DISTINCT tenant) FROM readable'
        ).fetchall()
        if not count:
            if any(log.left_out[OTHER_PROJECT] for log in self._logs):
                return None  # rows of other projects have their own warning
            if any(log.left_out["headless"] for log in self._logs):
                return "The logs hold only headless prompts. --include-headless keeps them."
            return "The logs hold no requests. `trigmine logs` shows why rows were left out."
        names = sorted(filter(None, tenants))
        if self._query.tenant is not None and self._query.tenant not in names:
            known = ", ".join(names[:_MAX_PROBLEMS_NAMED]) or "no tenants"
            return f"No requests of tenant {self._query.tenant!r}: the logs name {known}. " + (
                "Change or drop --tenant."
            )
        if first is None:
            return "No requests in the window: the logs have no times. Drop --since and --until."
        return (
            f"No requests in the window: the logs run from {day_name(first)} to {day_name(last)}. "
            "Widen --since and --until."
        )


def _source(
    file: LogFile, log: Ingested, tallies: Mapping[str | None, Tally], warning: str | None
) -> Source:
    if log.is_table and not tallies:  # it was misread, and must not be reported as "no data"
        log = replace(log, problem=_no_usable_row(log))
    kept = tallies.get(None, Tally())
    left_out = log.left_out + Counter({why: tally.rows for why, tally in tallies.items() if why})
    rows = kept.rows + log.reading.used + left_out.total()
    # A single broken line is tolerated, since the last line may be partly written.
    is_garbled = left_out[BROKEN] + left_out["phrase_not_text"] > max(1, rows / 2)
    return Source(
        path=file.label or str(file.path),
        format=log.format,
        rows=rows,
        requests=kept.requests,
        left_out=dict(sorted(left_out.items())),
        first_bad_line=log.first_bad_line,
        problem="; ".join(filter(None, [log.problem or log.reading.problem, warning])) or None,
        used=log.reading.used,
        mapping=log.mapping,
        first_time=kept.first_time,
        last_time=kept.last_time,
        is_incomplete=log.is_incomplete or log.reading.is_cut_off or is_garbled,
    )


def _of_other_projects(sources: Sequence[Source]) -> Source:
    """Merges the sources into one, since each transcript's path would reveal a project folder."""
    left_out = sum((Counter(source.left_out) for source in sources), Counter[str]())
    return Source(
        path=f"{sources[0].format} transcripts of other projects",
        format=sources[0].format,
        rows=sum(source.rows for source in sources),
        requests=0,
        left_out=dict(sorted(left_out.items())),
        used=sum(source.used for source in sources),
    )


def _no_usable_row(log: Ingested) -> str:
    reasons = ", ".join(f"{rows:,} {reason}" for reason, rows in sorted(log.left_out.items()))
    cause = f"none of its rows is a request ({reasons})" if reasons else "it has no rows"
    step = "Check that it is a routing log"
    if phrase := log.mapping.get("phrase"):
        step += f", and that the column {phrase} holds the phrase; --map names another"
    return ". ".join(filter(None, [log.problem, f"{cause}. {step}"]))
