"""The requests in a window: rolled up, masked, keyed and clustered."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from miner.errors import LogError
from miner.logs.problems import some_paths, warnings_about
from miner.query import LogQuery, Progress, no_progress
from miner.records import Cluster, Decision, Variant
from miner.store.store import Store
from miner.text.keys import KEY_DIGEST_SQL, one_line
from miner.text.masking import Masker
from miner.text.vietnamese import differ_only_in_accents
from miner.window import week_name


def requests_of(rows: str) -> str:
    """SQL for the individual requests of some rows of `phrases`, with their row's `place`."""
    return f"""(
        SELECT place, row, route, requests.* FROM requests JOIN (
            WITH chosen AS MATERIALIZED (SELECT place, row, phrase, route FROM {rows})
            SELECT place, row, route, logged, spelling AS routes FROM (
                SELECT *, phrase AS logged FROM chosen
                UNION ALL BY NAME FROM chosen JOIN originals USING (phrase))
            JOIN route_of USING (route)) AS asked
        ON requests.phrase = logged AND requests.routes = asked.routes)"""


def mine(query: LogQuery, progress: Progress = no_progress) -> Traffic:
    """Reads the logs. Raises `LogError` if none is readable; otherwise a bad file is a warning."""
    return Traffic(Store(query, progress))


class Traffic:
    def __init__(self, store: Store) -> None:
        self.store, summary = store, store.summary
        self.routes, self.personas = summary.routes, summary.personas
        self.activity = summary.activity
        self.sources, self.has_users = tuple(summary.sources), summary.has_users
        self.requests = sum(source.requests for source in self.sources)
        left_out = sum((Counter(source.left_out) for source in self.sources), Counter[str]())
        self.left_out = dict(sorted(left_out.items()))
        self.warnings = (
            *store.cache.warnings,
            *warnings_about(self.sources),
            *filter(None, [summary.why_empty]),
        )

    @classmethod
    def empty(cls) -> Traffic:
        return cls(Store(None))

    def require_complete(self) -> None:
        """Raises `LogError` unless every log was read in full, as a pass/fail check requires.

        A file or folder that may hold a log and could not be read counts too.
        """
        if unread := [source for source in self.sources if source.is_incomplete]:
            raise LogError(
                f"No verdict, since some logs could not be read in full: {some_paths(unread)}. "
                "`trigmine logs` says why. Fix them, or leave them out of --logs."
            )

    def requests_by_route(self) -> Counter[str | None]:
        sql = "SELECT nullif(route, ''), sum(requests) FROM phrases GROUP BY ALL"
        return Counter(dict(self.store.ask(sql)))

    def has_confidences(self) -> bool:
        return bool(self.store.ask("SELECT count(confidence) FROM phrases")[0][0])

    def leaders_with(self, digests: Collection[str]) -> dict[str, str]:
        """Maps the leader of each cluster that holds one of these key digests to that digest."""
        held = {one: digest for digest, ids in self.clusters_with(digests).items() for one in ids}
        sql = """
            SELECT cluster, first(phrase ORDER BY requests DESC, row) FROM phrases
            SEMI JOIN asked USING (cluster) GROUP BY cluster ORDER BY sum(requests) DESC, cluster"""
        found = self.store.ask(sql, asked={"cluster": sorted(held)}) if held else []
        return {phrase: held[cluster] for cluster, phrase in found}

    def hidden(self, min_users: int) -> dict[str, list[int]]:
        """A table of the rows typed by fewer than `min_users` people, which may not be shown.

        A row whose requests name no user is not hidden.
        """
        if min_users <= 1 or not self.has_users:
            return {"row": []}
        found = self.store.ask(f"""
            SELECT coalesce(list(row ORDER BY row), []) FROM (
                SELECT row FROM {requests_of("(SELECT *, 0 AS place FROM phrases)")}
                GROUP BY row HAVING count(DISTINCT "user") BETWEEN 1 AND {min_users - 1})""")
        return {"row": found[0][0]}

    def hidden_clusters(self, min_users: int) -> list[int]:
        """The clusters in which no phrase may be shown."""
        sql = "SELECT cluster FROM phrases GROUP BY ALL HAVING bool_and(row IN (FROM hidden))"
        hidden = self.hidden(min_users)
        return (
            [cluster for (cluster,) in self.store.ask(sql, hidden=hidden)] if hidden["row"] else []
        )

    @cached_property
    def cluster_count(self) -> int:
        count: int = self.store.ask("SELECT count(*) FROM phrases WHERE row = cluster")[0][0]
        return count

    def shown_phrases(self, clusters: Sequence[int], min_users: int) -> dict[int, str]:
        """The most used phrase that may be shown, for each of the clusters that has one."""
        sql = """
            SELECT cluster, arg_min(phrase, row) FROM phrases SEMI JOIN asked USING (cluster)
            WHERE row NOT IN (FROM hidden) GROUP BY cluster"""
        asked = {"cluster": list(clusters)}
        return dict(self.store.ask(sql, asked=asked, hidden=self.hidden(min_users)))

    def clusters_with(self, digests: Collection[str]) -> dict[str, list[int]]:
        """The clusters in which each of these key digests occurs."""
        sql = f"""
            SELECT digest, list(DISTINCT cluster ORDER BY cluster) FROM phrases
            JOIN asked ON {KEY_DIGEST_SQL} = digest GROUP BY ALL ORDER BY digest"""
        return dict(self.store.ask(sql, asked={"digest": sorted(digests)})) if digests else {}

    @cached_property
    def clusters_with_skill_available(self) -> dict[str, set[int]]:
        """For each skill, the clusters with another route that still cannot have missed it.

        All their requests either went to that skill as well as to their own route, or were made
        while it was already loaded.
        """
        found = self.store.ask("""
            SELECT other.route, own.cluster
            FROM (FROM weekly WHERE unit IS NOT NULL) AS part JOIN phrases AS own USING (row)
            JOIN weekly AS sibling USING (unit) JOIN phrases AS other ON sibling.row = other.row
            WHERE own.row = own.cluster AND other.route <> own.route
            GROUP BY ALL HAVING sum(part.requests) >= max(own.requests)
            UNION ALL SELECT skill, cluster FROM (
                SELECT skill, cluster, sum(loaded.requests) AS excused
                FROM loaded JOIN phrases USING (row) GROUP BY ALL)
            JOIN (SELECT cluster, sum(requests) AS total FROM phrases GROUP BY ALL) USING (cluster)
            WHERE excused >= total""")
        clusters = defaultdict(set)
        for skill, cluster in found:
            clusters[skill].add(cluster)
        return dict(clusters)

    def find(self, phrase: str) -> list[Cluster]:
        """The clusters that hold exactly this masked phrase, those that use it most first."""
        found = self.store.ask(
            """SELECT list(member.row ORDER BY member.row)
            FROM (FROM phrases SEMI JOIN asked USING (phrase)) AS hit
            JOIN phrases AS member USING (cluster)
            GROUP BY hit.row, hit.requests ORDER BY hit.requests DESC, hit.row""",
            asked={"phrase": [phrase]},
        )
        return self.describe([rows for (rows,) in found])

    def phrases_with(self, digests: Collection[str]) -> dict[str, str]:
        """The phrase for each digest. These are digests of the phrases, not of their keys."""
        sql = "SELECT digest, phrase FROM phrases JOIN asked ON left(sha256(phrase), 16) = digest"
        asked = {"digest": sorted(digests)}
        return dict(self.store.ask(sql, asked=asked)) if digests and self.requests else {}

    def split(self, cluster: Cluster, variant: Variant) -> list[Cluster]:
        """Splits a cluster in two: the variant alone, and the rest."""
        members = self.store.ask(f"SELECT phrase, row FROM phrases WHERE cluster = {cluster.id:d}")
        row_of = dict(members)
        rest = [row_of[other.phrase] for other in cluster.variants if other != variant]
        return self.describe([[row_of[variant.phrase]], rest])

    def describe(self, groups: Sequence[Sequence[int]]) -> list[Cluster]:
        """A `Cluster` for each group of rows, which share a route. The first row is its phrase.

        Each call scans all requests, so pass many groups at once.
        """
        if not groups:
            return []
        asked = {
            "place": [place for place, group in enumerate(groups) for _ in group],
            "row": [int(row) for group in groups for row in group],
        }
        found = self.store.ask(_DESCRIBE, asked=asked)
        names = {str(source.path): Path(source.path).name for source in self.sources}
        masker, clusters = Masker(self.store.query.mask_patterns), []
        for group, answer in zip(groups, found, strict=True):
            cluster, route, rows, confidence, hesitated, weeks, users, logs, *latest = answer
            previous, listing = latest
            skills = (route,) if route else ()
            variants = {
                row: Variant(phrase, key, requests, Decision(skills, mean), typists or None)
                for row, phrase, key, requests, mean, typists in rows
            }
            described = Cluster(
                id=cluster,
                variants=tuple(variants[row] for row in group),
                route=route or None,
                confidence=None if confidence is None else round(confidence, 6),
                users=users or None,
                weeks=tuple(map(week_name, weeks or ())),
                hesitated=hesitated,
                logs=tuple(dict.fromkeys(names.get(log, Path(log).name) for log in logs)),
                previous=previous and masker.mask(one_line(previous)),
                listing=listing,
            )
            clusters.append(described)
        return clusters

    def keys_like(self, keys: Iterable[str]) -> dict[str, list[str]]:
        """For each key, itself and the logged keys that differ from it only by omitted accents."""
        found = {key: [key] for key in keys}
        any_accent = "SELECT bool_or(strlen(key) > length(key)) FROM phrases"
        if not found or ("".join(found).isascii() and not self.store.ask(any_accent)[0][0]):
            return found
        # A cheap prefilter. It matches too much in non-Latin scripts, so Python checks each match.
        bare = "replace(strip_accents({}.key), 'đ', 'd')".format
        sql = f"""
            SELECT DISTINCT asked.key, phrases.key FROM asked JOIN phrases
            ON {bare("asked")} = {bare("phrases")} WHERE asked.key <> phrases.key ORDER BY ALL"""
        for key, logged in self.store.ask(sql, asked={"key": sorted(found)}):
            if differ_only_in_accents(key, logged):
                found[key].append(logged)
        return found

    def rows_with(self, keys: Iterable[str]) -> dict[str, list[int]]:
        """The rows that have each key or one of its `keys_like`. No requests are scanned."""
        like = self.keys_like(keys)
        sql = "SELECT key, list(row) FROM phrases SEMI JOIN asked USING (key) GROUP BY key"
        rows = dict(self.store.ask(sql, asked={"key": sorted(set[str]().union(*like.values()))}))
        return {key: [r for each in some for r in rows.get(each, ())] for key, some in like.items()}

    def lowest_confidence_decisions(self, key: str) -> list[Decision]:
        """Each route that this key took, at its lowest confidence. No requests are scanned."""
        sql = "SELECT route, lowest_confidence FROM phrases SEMI JOIN asked USING (key)"
        found = self.store.ask(sql, asked={"key": self.keys_like([key])[key]})
        return [Decision((route,) if route else (), lowest) for route, lowest in found]

    def latest_decisions(
        self, keys: Iterable[str], since: int | None = None, wanted: Mapping[str, str] | None = None
    ) -> dict[str, Decision]:
        """The decision on the newest request with each key; without times, the most common one.

        With `since`, in epoch nanoseconds, only requests that are known to be later count. `wanted`
        maps keys to skills: a request that did not go to its key's skill is ignored if that skill
        was already loaded.
        """
        pairs = [(key, like) for key, some in self.keys_like(keys).items() for like in some]
        if not pairs:
            return {}
        asked = {"place": [key for key, _ in pairs], "key": [like for _, like in pairs]}
        expected = {"place": list(wanted or ()), "skill": list((wanted or {}).values())}
        rows = "(FROM phrases JOIN asked USING (key))"
        recent = "true" if since is None else f'"time" > {since:d}'
        # A request with several skills joins once for each, hence the division.
        sql = f"""
            SELECT place, route, confidence FROM (
                FROM (SELECT place, routes, confidence, "time",
                          sum(weight) / count(DISTINCT route) AS total
                      FROM {requests_of(rows)} AS request
                      WHERE {recent} AND NOT EXISTS (
                          FROM wanted JOIN route_of AS held ON skill::TEXT = held.route
                          WHERE wanted.place::TEXT = request.place AND held.spelling = loaded
                          AND (routes, held.route) NOT IN (SELECT (spelling, route) FROM route_of))
                      GROUP BY ALL)
                QUALIFY 1 = row_number() OVER (PARTITION BY place
                    ORDER BY "time" DESC NULLS LAST, total DESC, routes, confidence))
            JOIN route_of ON routes = spelling ORDER BY ALL"""
        latest: dict[str, Decision] = defaultdict(Decision)
        for key, route, confidence in self.store.ask(sql, asked=asked, wanted=expected):
            latest[key] = Decision((*latest[key].skills, *filter(None, [route])), confidence)
        return dict(latest)


_DESCRIBE = f"""
    WITH members AS MATERIALIZED (FROM asked JOIN phrases USING (row)),
    hits AS MATERIALIZED (
        SELECT place, row, "user", source, weight, previous, listing, "time"
        FROM {requests_of("members")})
    SELECT cluster, route, variants, confidence, hesitated, weeks, users, logs, previous, listing
    FROM (SELECT place, min(cluster) AS cluster, min(route) AS route,
              list((row, phrase, key, requests, confidence, typists)) AS variants,
              sum(confidence * requests ORDER BY row)
                  / sum(requests) FILTER (confidence IS NOT NULL) AS confidence,
              sum(hesitated) AS hesitated
          FROM members LEFT JOIN (
              SELECT row, count(DISTINCT "user") AS typists FROM hits GROUP BY ALL) USING (row)
          GROUP BY place)
    JOIN (SELECT place, list(DISTINCT week ORDER BY week) FILTER (week IS NOT NULL) AS weeks
          FROM asked JOIN weekly USING (row) GROUP BY ALL) USING (place)
    JOIN (SELECT place, count(DISTINCT "user") AS users,
              first(previous ORDER BY "time" DESC, previous)
                  FILTER (previous IS NOT NULL) AS previous,
              first(listing ORDER BY "time" DESC, listing) FILTER (listing NOT NULL) AS listing
          FROM hits GROUP BY ALL) USING (place)
    JOIN (SELECT place, list(source ORDER BY total DESC, source) AS logs
          FROM (SELECT place, source, sum(weight) AS total FROM hits GROUP BY ALL)
          GROUP BY ALL) USING (place)
    ORDER BY place"""
