"""Questions about a few rows that only their single requests can answer."""

from collections.abc import Sequence
from pathlib import Path

from miner.store.requests import RequestStore
from miner.store.snapshot import Snapshot
from miner.text.lines import one_line
from miner.text.masking import Masker

Groups = Sequence[Sequence[int]]


class Details:
    """Each method takes groups of rows, scans the requests once, and answers for each group."""

    def __init__(self, store: RequestStore, snapshot: Snapshot, masker: Masker) -> None:
        self._masker = masker
        self._store = store
        self._snapshot = snapshot
        self._masked_rows = set(snapshot.originals.row.tolist())
        logged = snapshot.summary.logged_routes
        store.register(
            "spellings",
            routes=("VARCHAR", [text for text, routes in logged.items() for _ in routes]),
            route=("BIGINT", [route for routes in logged.values() for route in routes]),
        )

    def context(self, groups: Groups) -> list[tuple[int, tuple[str, ...], str | None]]:
        """Distinct users, log names, and the turn before the latest request that has one."""
        found = self._store.db.execute(f"""
            WITH hits AS MATERIALIZED (
                SELECT place, "user", source, weight, previous, "time"
                FROM {self._requests_of(groups)})
            SELECT place, users, sources, previous
            FROM (SELECT place, count(DISTINCT "user") AS users,
                      first(previous ORDER BY "time" DESC, previous)
                          FILTER (previous IS NOT NULL) AS previous
                  FROM hits GROUP BY ALL)
            JOIN (SELECT place, list(source ORDER BY total DESC, source) AS sources
                  FROM (SELECT place, source, sum(weight) AS total FROM hits GROUP BY ALL)
                  GROUP BY ALL) USING (place)""").fetchall()
        names = [Path(file.path).name for file in self._store.files]
        answers = {
            place: (
                users,
                tuple(dict.fromkeys(names[source] for source in sources)),
                previous and self._masker.mask(one_line(previous)),
            )
            for place, users, sources, previous in found
        }
        return [answers.get(place, (0, (), None)) for place in range(len(groups))]

    def users(self, groups: Groups) -> list[int]:
        sql = f'SELECT place, count(DISTINCT "user") FROM {self._requests_of(groups)} GROUP BY ALL'
        users = dict(self._store.db.execute(sql).fetchall())
        return [users.get(place, 0) for place in range(len(groups))]

    def confidences(self, groups: Groups) -> list[dict[float, int]]:
        """How many requests had each confidence."""
        counts: list[dict[float, int]] = [{} for _ in groups]
        for place, confidence, requests in self._store.db.execute(f"""
            SELECT place, confidence, sum(weight) FROM {self._requests_of(groups)}
            WHERE confidence IS NOT NULL GROUP BY ALL""").fetchall():
            counts[place][confidence] = requests
        return counts

    def latest(self, groups: Groups) -> list[tuple[list[int], float | None]]:
        """The routes and confidence of the newest request; without times, of the most usual."""
        # A request with several skills joins once for each, hence the division.
        found = self._store.db.execute(f"""
            SELECT logged, confidence FROM (
                SELECT place, requests.routes AS logged, confidence, "time",
                    sum(weight) / count(DISTINCT asked.route) AS total
                FROM {self._requests_of(groups)} GROUP BY ALL)
            QUALIFY 1 = row_number() OVER (PARTITION BY place ORDER BY "time" DESC NULLS LAST,
                total DESC, logged, confidence)
            ORDER BY place""").fetchall()
        routes = self._snapshot.summary.logged_routes
        return [(list(routes[logged]), confidence) for logged, confidence in found]

    def _logged_as(self, row: int) -> list[str]:
        originals = self._snapshot.originals.of(row) if row in self._masked_rows else []
        return [self._snapshot.rows.phrase[row], *originals]

    def _requests_of(self, groups: Groups) -> str:
        rows = self._snapshot.rows
        wanted = [
            (place, phrase, int(rows.route[row]))
            for place, group in enumerate(groups)
            for row in group
            for phrase in self._logged_as(row)
        ]
        self._store.register(
            "wanted",
            place=("BIGINT", [entry[0] for entry in wanted]),
            phrase=("VARCHAR", [entry[1] for entry in wanted]),
            route=("BIGINT", [entry[2] for entry in wanted]),
        )
        return """requests JOIN (FROM wanted JOIN spellings USING (route)) AS asked
            ON requests.phrase = asked.phrase AND requests.routes = asked.routes"""
