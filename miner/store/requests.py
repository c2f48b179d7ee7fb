"""The single requests: every log's rows, less repeats and what is outside the window."""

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
from miner.store.ingest import Part, ingest_all
from miner.store.ingester import Ingested
from miner.store.stray_times import first_stray_day
from miner.window import DAY_NS, day_name, parse_window

_MOST_PROBLEMS_NAMED = 10
_MOST_HASHES = 5_000_000  # held in memory, where DuckDB's grouping can spill
_EMPTY = "the file is empty. Pass --logs with another one"


@dataclass(frozen=True, slots=True)
class Tally:
    """The rows of one file that were kept, or left out for one reason."""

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
    """Makes the view `requests`, and `slices`: the same rows in pieces that outlive an append."""

    def __init__(
        self,
        db: Database,
        files: Sequence[LogFile],
        query: LogQuery,
        cache: Cache,
        progress: Progress,
    ) -> None:
        self._db, self._files, self._query = db, files, query
        intake = ingest_all(db, files, query, cache, progress)
        self._logs = intake.logs
        db.execute(f"CREATE OR REPLACE VIEW readable AS {_union([p.scan for p in intake.parts])}")
        scans = {p.name: f"SELECT *, false AS is_repeat FROM ({p.scan})" for p in intake.parts}
        index = digest("without repeats", Path.cwd(), query.paths, query.agents)
        if repeats := self._find_repeats(intake.parts, cache.load(index) or set()):
            scans = {n + repeats: f"{s} ANTI JOIN repeated USING (id)" for n, s in scans.items()}
            # Chosen by content, so that how the rows were split into parts cannot matter.
            scans[digest("repeats", [part.name for part in intake.parts])] = """
                SELECT *, row_number() OVER (PARTITION BY id ORDER BY "time", routes = '', source,
                    phrase, routes, confidence, runner_up, runner_up_confidence, hesitated, "user",
                    tenant, persona, weight, corrected_to, previous, loaded) > 1 AS is_repeat
                FROM readable SEMI JOIN repeated USING (id)"""
        else:
            cache.save(index, {part.name for part in intake.parts})
        by_day = f'SELECT "time" // {DAY_NS}, sum(weight) FROM readable WHERE "time" > 0 GROUP BY 1'
        self.by_day: dict[int, int] = dict(db.execute(by_day).fetchall())
        self.stray_day = first_stray_day(self.by_day)
        self._is_stray = f'"time" >= {self.stray_day * DAY_NS}' if self.stray_day else "false"
        cases = " ".join(f"WHEN {test} THEN '{reason}'" for test, reason in self._filters())
        # By a name that changes whenever the rows do. Those that are left out have a `reason`.
        columns = f"""* REPLACE (if({self._is_stray}, NULL, "time") AS "time"),
            CASE {cases} END AS reason"""
        self.slices = {
            digest(name, columns): f"SELECT {columns} FROM ({scan})" for name, scan in scans.items()
        }
        judged = _union(list(self.slices.values()))
        db.execute(f"CREATE OR REPLACE VIEW requests AS FROM ({judged}) WHERE reason IS NULL")

    def _find_repeats(self, parts: Sequence[Part], checked: set[str]) -> str | None:
        """Makes the table `repeated` and returns a digest of it. `checked` parts share no id."""
        old = _union([part.scan for part in parts if part.name in checked])
        new = _union([part.scan for part in parts if part.name not in checked])
        if not new or not self._may_repeat(new, old):
            return None
        self._db.execute("""
            CREATE OR REPLACE TABLE repeated AS
            SELECT id FROM readable WHERE id IS NOT NULL GROUP BY id HAVING count(*) > 1""")
        ids = one_value(self._db, "SELECT bit_xor(md5_number(id)) FROM repeated")
        return None if ids is None else str(ids)

    def _may_repeat(self, new: str, old: str) -> bool:
        """Settles the usual case in half the time that grouping by id takes."""
        found = f"SELECT hash(id) AS h FROM ({new}) WHERE id IS NOT NULL LIMIT {_MOST_HASHES}"
        hashes = np.sort(self._db.execute(found).fetchnumpy()["h"])
        if len(hashes) == _MOST_HASHES or (hashes[1:] == hashes[:-1]).any():
            return True
        shared = f"SELECT count(*) FROM ({old}) SEMI JOIN ({new}) USING (id)"
        return bool(old and len(hashes) and one_value(self._db, shared))

    def _filters(self) -> list[tuple[str, str]]:
        filters = [("is_repeat", "duplicate_id")]
        if (tenant := self._query.tenant) is not None:
            filters.append((f"tenant IS DISTINCT FROM {literal(tenant)}", "other_tenant"))
        start, end = parse_window(self._query.since, self._query.until)
        if start or end:
            sound = f'SELECT max("time") FROM readable WHERE NOT ({self._is_stray})'
            newest = one_value(self._db, sound) or 0
            filters.append(('"time" IS NULL', "no_time"))
            if any(bound and bound.from_newest for bound in (start, end)):
                filters.append((self._is_stray, "stray_time"))
            filters += [(f'"time" < {start.at(newest)}', "outside_window")] if start else []
            filters += [(f'"time" >= {end.at(newest)}', "outside_window")] if end else []
        return filters

    def sources(self, tallies: Mapping[str, Mapping[str | None, Tally]]) -> list[Source]:
        """`tallies` is by file and reason. Raises `LogError` if no log could be read."""
        strays = self._stray_warnings() if self.stray_day else {}
        sources, elsewhere = [], defaultdict(list)
        for file, log in zip(self._files, self._logs, strict=True):
            source = _source(file, log, tallies.get(file.source, {}), strays.get(file.source))
            if file.is_named or log.reading.is_in_project is not False or log.is_incomplete:
                sources.append(source)
            else:
                elsewhere[log.format].append(source)
        sources += map(_of_other_projects, elsewhere.values())
        # A transcript may rightly hold no request, such as one of a headless run.
        if sources and not tallies and all(log.is_table or not log.is_read for log in self._logs):
            causes = [f"{source.path}: {source.problem or _EMPTY}." for source in sources]
            raise LogError("\n".join(causes[:_MOST_PROBLEMS_NAMED]))
        return sources

    def _stray_warnings(self) -> dict[str, str]:
        found = self._db.execute(
            f'SELECT source, count(*), min("time") FROM readable WHERE {self._is_stray} GROUP BY 1'
        )
        return {
            source: f"in {rows:,} row{'s' * (rows > 1)}, the time ({day_name(first)}) is in the "
            "future or long after the rest, and was not used. Check the clock that wrote it"
            for source, rows, first in found.fetchall()
        }

    def why_empty(self) -> str | None:
        """What the logs do hold, for a query that matched none of it."""
        ((count, first, last, tenants),) = self._db.execute(
            'SELECT count(*), min("time"), max("time"), list(DISTINCT tenant) FROM readable'
        ).fetchall()
        if not count:
            if any(log.left_out[OTHER_PROJECT] for log in self._logs):
                return None  # those have a warning of their own
            if any(log.left_out["headless"] for log in self._logs):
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


def _union(scans: Sequence[str]) -> str:
    return " UNION ALL BY NAME ".join(f"({scan})" for scan in scans)


def _source(
    file: LogFile, log: Ingested, tallies: Mapping[str | None, Tally], warning: str | None
) -> Source:
    if log.is_table and not tallies:  # it was misread, which must not pass as "no data"
        log = replace(log, problem=_no_usable_row(log))
    kept = tallies.get(None, Tally())
    left_out = log.left_out + Counter({why: tally.rows for why, tally in tallies.items() if why})
    rows = kept.rows + log.reading.used + left_out.total()
    # One broken line may be the last, half written.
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
    """As one, since a transcript's path names the folder in which it was held."""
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
