"""From millions of requests to one row for each masked phrase and route."""

import json
from typing import Any

import numpy as np

from miner.evidence.tables import NO_WEEK
from miner.evidence.texts import Texts
from miner.logs.routes import skills_by_spelling
from miner.query import LogQuery
from miner.store.array_file import Arrays
from miner.store.requests import RequestStore
from miner.store.snapshot import Originals
from miner.store.window import WEEK_SQL
from miner.text.lines import one_line
from miner.text.masking import Masker

# Confidences are summed as whole millionths: a sum of floats depends on the threads' order.
_SCALE = 1_000_000
_NOT_ONE_LINE = r"[\x00-\x1f\x85\x{2028}\x{2029}]|^\pZ|\pZ$"


class Rollup:
    def __init__(self, store: RequestStore, query: LogQuery) -> None:
        self._store = store
        self._db = store.db
        self._count_cells()
        self._mask(Masker(query.mask_patterns))
        self.routes, self.logged_routes = self._name_routes(query)
        self._merge_rows()

    def _count_cells(self) -> None:
        self._db.execute(f"""
            CREATE TABLE cells AS
            SELECT phrase, routes, persona, coalesce(runner_up, '') AS runner_up,
                coalesce({WEEK_SQL}, {NO_WEEK}) AS week,
                sum(weight)::BIGINT AS requests,
                sum(if(hesitated, weight, 0))::BIGINT AS hesitated,
                sum(if(confidence IS NULL, 0, weight))::BIGINT AS scored,
                sum((confidence * {_SCALE})::BIGINT * weight)::BIGINT AS score,
                min(confidence) AS lowest,
                sum((runner_up_confidence * {_SCALE})::BIGINT * weight)::BIGINT AS rival_score
            FROM requests GROUP BY ALL""")
        self._db.execute("""
            CREATE TABLE corrections AS
            SELECT phrase, routes, corrected_to, sum(weight) AS requests
            FROM requests WHERE corrected_to IS NOT NULL GROUP BY ALL""")

    def _mask(self, masker: Masker) -> None:
        # Masking is slow, so DuckDB picks the few phrases that it could change. The user's own
        # patterns are in Python's dialect, and have to see every phrase.
        phrases = self._db.execute(
            f"""SELECT DISTINCT phrase, regexp_matches(phrase, ?) AS suspicious
            FROM cells WHERE suspicious OR {masker.prefilter is None}""",
            [f"(?:{Masker().prefilter})|{_NOT_ONE_LINE}"],
        ).fetchall()
        changed = {
            phrase: masked
            for phrase, suspicious in phrases
            if (suspicious or masker.has_own_match(phrase))
            and (masked := one_line(masker.mask(one_line(phrase)))) != phrase
        }
        self._store.register(
            "masked", original=("VARCHAR", list(changed)), shown=("VARCHAR", list(changed.values()))
        )
        for table in ("cells", "corrections"):
            self._db.execute(
                f"UPDATE {table} SET phrase = shown FROM masked WHERE phrase = original"
            )

    def _name_routes(self, query: LogQuery) -> tuple[list[str | None], dict[str, list[int]]]:
        """The routes, and for each spelling in the logs the routes that it stands for."""
        found = self._db.execute("""
            SELECT routes FROM cells UNION SELECT runner_up FROM cells
            UNION SELECT corrected_to FROM corrections""")
        skills = skills_by_spelling(sorted(logged for (logged,) in found.fetchall()), query)
        routes: list[str | None] = [None, *sorted({s for some in skills.values() for s in some})]
        index = {route: number for number, route in enumerate(routes)}
        logged = {text: [index[s] for s in some] or [0] for text, some in skills.items()}
        pairs = [(text, route, len(some)) for text, some in logged.items() for route in some]
        self._store.register(
            "route_of",
            logged=("VARCHAR", [pair[0] for pair in pairs]),
            route=("BIGINT", [pair[1] for pair in pairs]),
            skills=("BIGINT", [pair[2] for pair in pairs]),
        )
        self._db.execute("CREATE VIEW routed AS FROM cells JOIN route_of ON routes = logged")
        return routes, logged

    def _merge_rows(self) -> None:
        self._db.execute(f"""
            CREATE TABLE phrases AS
            SELECT row_number() OVER (ORDER BY route, requests DESC, phrase) - 1 AS row, *
            FROM (
                SELECT phrase, route,
                    sum(requests)::BIGINT AS requests, sum(hesitated)::BIGINT AS hesitated,
                    coalesce(sum(score) / sum(scored) / {_SCALE}, 'nan') AS confidence,
                    coalesce(min(lowest), 'nan') AS lowest_confidence
                FROM routed GROUP BY ALL)""")
        self._db.execute("""
            CREATE VIEW placed AS
            SELECT row, routed.* FROM routed JOIN phrases USING (phrase, route)""")

    def rows(self) -> Arrays:
        rows = self._columns("SELECT * EXCLUDE (row) FROM phrases ORDER BY row")
        rivals = self._columns(f"""
            SELECT DISTINCT ON (row) row, rival.route,
                coalesce(sum(rival_score) / sum(requests) / {_SCALE}, 'nan') AS confidence
            FROM placed JOIN route_of AS rival ON runner_up = rival.logged
            WHERE runner_up <> '' AND rival.route NOT IN (0, placed.route)
            GROUP BY row, rival.route ORDER BY row, sum(requests) DESC, rival.route""")
        rows["runner_up"] = np.zeros(len(rows["route"]), np.int64)
        rows["runner_up"][rivals["row"]] = rivals["route"]
        rows["runner_up_confidence"] = np.full(len(rows["route"]), np.nan)
        rows["runner_up_confidence"][rivals["row"]] = rivals["confidence"]
        return rows | self._corrections(len(rows["route"]))

    def _corrections(self, size: int) -> Arrays:
        found = self._columns("""
            SELECT DISTINCT ON (row) row, wanted.route, sum(corrections.requests)::BIGINT AS times
            FROM corrections JOIN route_of AS taken ON routes = taken.logged
            JOIN phrases USING (phrase, route)
            JOIN route_of AS wanted ON corrected_to = wanted.logged
            WHERE wanted.route NOT IN (0, taken.route)
            GROUP BY row, wanted.route ORDER BY row, times DESC, wanted.route""")
        route, times = np.zeros((2, size), np.int64)
        route[found["row"]], times[found["row"]] = found["route"], found["times"]
        return {"corrected_to": route, "corrected": times}

    def weekly(self) -> Arrays:
        return self._columns(f"""
            SELECT row, week, sum(requests)::BIGINT AS requests
            FROM placed WHERE week <> {NO_WEEK} GROUP BY ALL ORDER BY row, week""")

    def shared(self) -> Arrays:
        return self._columns("""
            SELECT dense_rank() OVER (ORDER BY phrase, routes, week) - 1 AS unit,
                row, week, sum(requests)::BIGINT AS requests
            FROM placed WHERE skills > 1 GROUP BY phrase, routes, week, row ORDER BY ALL""")

    def originals(self) -> Originals:
        found = self._columns(
            "SELECT row, original FROM phrases JOIN masked ON phrase = shown ORDER BY ALL"
        )
        return Originals(found["row"], Texts.of(list(map(json.dumps, found["original"]))))

    def personas(self) -> dict[str, list[str]]:
        """Each skill's usual persona: one stray request from another says nothing."""
        usual = self._db.execute("""
            SELECT DISTINCT ON (route) route, persona FROM routed WHERE route > 0 AND persona <> ''
            GROUP BY ALL ORDER BY route, sum(requests) DESC, persona""").fetchall()
        return {str(self.routes[route]): [persona] for route, persona in usual}

    def has_users(self) -> bool:
        return bool(self._db.execute('FROM readable WHERE "user" IS NOT NULL LIMIT 1').fetchall())

    def _columns(self, sql: str) -> Arrays:
        columns: dict[str, Any] = self._db.execute(sql).fetchnumpy()
        return {name: np.asarray(values) for name, values in columns.items()}
