"""Aggregates millions of requests into the tables that `store.py` describes.

Each slice of the requests (a batch of log rows, see `Requests`) is aggregated once, and cached. A
row of the result is called a cell: the counts for one combination of phrase, routes, runner-up,
correction, loaded skills and week. The cells of all slices form the SQL view `cells`, and can be
summed. Cells also hold each phrase's masked form and key, which later slices look up instead of
computing them again.
"""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from miner.database import Database, arrays_of, registered
from miner.drafts import replacing
from miner.logs.adapter import ROUTE_SEPARATOR
from miner.logs.sql import file_literal, literal, matches_any
from miner.query import LogQuery, Progress
from miner.store.cache import Cache, TableFile, digest
from miner.store.requests import Tally
from miner.store.spelling import Spelling
from miner.text.clusters import leader_rows
from miner.text.keys import keys_of, one_line
from miner.text.masking import PREFILTERS, Masker
from miner.text.similar import Similarity
from miner.window import WEEK_SQL

# Confidences are summed as integer millionths, since a sum of floats depends on thread order.
_SCALE = 1_000_000
# These files are written on every change of the logs, so speed matters more than size.
_PARQUET = (
    "FORMAT parquet, COMPRESSION uncompressed, WRITE_BLOOM_FILTER false, DICTIONARY_SIZE_LIMIT 2000"
)
_NOT_ONE_LINE = r"[\x00-\x1f\x85\x{2028}\x{2029}]|^\pZ|\pZ$"
# How exports write a missing value. A skill of the catalog may still have such a name.
_DEFAULT_NO_ROUTE = ("none", "null", "nan", "n/a", r"\n")


def scan_of(files: Iterable[TableFile]) -> str:
    paths = ", ".join(file_literal(file.path) for file in files)
    return f"read_parquet([{paths}], hive_partitioning = false)"


class Uses(NamedTuple):
    """Turns that used the same skills in the same ways. The texts are the request columns'."""

    routes: str
    named: str | None
    after_reply: str | None
    turns: int
    last_time: int | None


@dataclass(frozen=True, slots=True)
class _Counted:
    cells: TableFile
    tallies: list[tuple[str, str | None, Tally]]  # by file and reason
    uses: list[tuple[str | None, Uses]]  # by persona


class Rollup:
    def __init__(
        self,
        db: Database,
        slices: Mapping[str, str],
        cache: Cache,
        query: LogQuery,
        progress: Progress,
    ) -> None:
        self._db, self._cache, self._query, self._progress = db, cache, query, progress
        progress("Counting requests", None)
        index = digest("cells", Path.cwd(), query.paths, query.agents, query.mask_patterns)
        earlier: dict[str, _Counted] = cache.load(index) or {}
        known = {name: counted for name, counted in earlier.items() if counted.cells.is_intact()}
        for name in sorted(slices.keys() - known.keys()):
            known[name] = self._count(slices[name], [counted.cells for counted in known.values()])
        cache.save(index, {name: known[name] for name in slices})
        self._counted = [known[name] for name in slices]
        cells = scan_of(counted.cells for counted in self._counted)
        db.execute(f"CREATE OR REPLACE VIEW cells AS FROM {cells}")
        spellings = db.execute("""
            SELECT DISTINCT unnest([routes, runner_up, corrected_to])
            FROM (SELECT DISTINCT routes, runner_up, corrected_to FROM cells)""").fetchall()
        self._chosen = {text for (text,) in spellings} - {None}
        loaded = db.execute("SELECT DISTINCT loaded FROM cells WHERE loaded NOT NULL").fetchall()
        self.skills = skills_by_spelling(self._chosen | {text for (text,) in loaded}, query)

    def tallies(self) -> dict[str, dict[str | None, Tally]]:
        """Counts of the rows, by file and by the reason they were left out (None if kept)."""
        tallies: dict[str, dict[str | None, Tally]] = {}
        for source, reason, tally in (line for one in self._counted for line in one.tallies):
            own = tallies.setdefault(source, {})
            own[reason] = own.get(reason, Tally()) + tally
        return tallies

    def routes(self) -> list[str | None]:
        return [None, *sorted({skill for text in self._chosen for skill in self.skills[text]})]

    def uses(self) -> list[Uses]:
        return [one for counted in self._counted for _, one in counted.uses]

    def personas(self) -> dict[str, frozenset[str]]:
        """Each skill's most common persona. An occasional request from another is no evidence."""
        uses = Counter[tuple[str, str]]()
        for persona, one in (line for counted in self._counted for line in counted.uses):
            if persona:
                uses.update({(skill, persona): one.turns for skill in self.skills[one.routes]})
        most_common: dict[str, frozenset[str]] = {}
        for skill, persona in sorted(uses, key=lambda pair: (-uses[pair], pair)):
            most_common.setdefault(skill, frozenset([persona]))
        return most_common

    def _count(self, rows: str, known: list[TableFile]) -> _Counted:
        kept = f"({rows}) WHERE reason IS NULL"
        self._db.execute(f"""
            CREATE OR REPLACE TABLE counted AS
            SELECT phrase AS logged, routes, runner_up, corrected_to, loaded, {WEEK_SQL} AS week,
                sum(weight)::BIGINT AS requests,
                sum(if(hesitated, weight, 0))::BIGINT AS hesitated,
                sum(if(confidence IS NULL, 0, weight))::BIGINT AS scored,
                sum((confidence * {_SCALE})::BIGINT * weight)::BIGINT AS score,
                min(confidence) AS lowest,
                sum((runner_up_confidence * {_SCALE})::BIGINT * weight)::BIGINT AS rival_score
            FROM {kept} GROUP BY ALL;
            CREATE OR REPLACE TABLE texts (logged TEXT, phrase TEXT, key TEXT)""")
        if known:
            self._db.execute(f"""
                INSERT INTO texts SELECT DISTINCT *
                FROM (SELECT coalesce(logged, phrase) AS logged, phrase, key FROM {scan_of(known)})
                SEMI JOIN counted USING (logged)""")
        tallies = self._db.execute(f"""
            SELECT source, reason, count(*), sum(weight), min("time"), max("time"),
                count("user") > 0
            FROM ({rows}) GROUP BY ALL""").fetchall()
        uses = self._db.execute(f"""
            SELECT persona, routes, NULL, after_reply, sum(weight), max("time")
            FROM {kept} GROUP BY persona, routes, after_reply""").fetchall()
        self._add_new_texts()
        return _Counted(
            self._save_table("""
                SELECT * REPLACE (nullif(logged, phrase) AS logged)
                FROM counted JOIN texts USING (logged)"""),
            [(source, reason, Tally(*counts)) for source, reason, *counts in tallies],
            [(persona, Uses(*counts)) for persona, *counts in uses],
        )

    def _add_new_texts(self) -> None:
        # Masking is slow, so DuckDB picks the few phrases that it could change. The user's own
        # patterns use Python's regex syntax, so Python has to try them on every phrase.
        new = arrays_of(
            self._db,
            f"""
            SELECT logged, {matches_any("logged", (*PREFILTERS, _NOT_ONE_LINE))} AS may_change
            FROM (SELECT DISTINCT logged FROM counted ANTI JOIN texts USING (logged))""",
        )
        masker, phrases = Masker(self._query.mask_patterns), new["logged"].tolist()
        places = set(np.flatnonzero(new["may_change"]).tolist())
        if self._query.mask_patterns:
            places.update(
                n for n, phrase in enumerate(phrases) if masker.matches_user_pattern(phrase)
            )
        for place in places:
            phrases[place] = one_line(masker.mask(one_line(phrases[place])))
        columns = {"logged": new["logged"], "phrase": phrases, "key": keys_of(phrases)}
        with registered(self._db, {"new_texts": columns}):
            self._db.execute("INSERT INTO texts FROM new_texts")

    def tables(self) -> dict[str, TableFile]:
        self._name_routes()
        self._db.execute(f"""
            CREATE OR REPLACE TABLE in_order AS
            SELECT route, phrase, key,
                sum(requests)::BIGINT AS requests, sum(hesitated)::BIGINT AS hesitated,
                sum(score) / nullif(sum(scored), 0) / {_SCALE} AS confidence,
                min(lowest) AS lowest_confidence
            FROM routed GROUP BY ALL ORDER BY route, requests DESC, phrase;
            CREATE OR REPLACE VIEW totals AS SELECT rowid AS row, * FROM in_order;
            CREATE OR REPLACE VIEW placed AS
            SELECT row, routed.* FROM routed JOIN totals USING (phrase, route)""")
        keys = arrays_of(self._db, "SELECT key FROM totals")["key"].tolist()
        sizes = self._db.execute("SELECT count(*) FROM totals GROUP BY route ORDER BY route")
        route_sizes = [size for (size,) in sizes.fetchall()]
        self._progress(f"Clustering {len(keys):,} phrases", None)
        # DuckDB makes the other tables on one core while Python clusters on another.
        with ThreadPoolExecutor(1) as thread:
            others = thread.submit(self._side_tables)
            similarity = Similarity(self._query.similarity, self._query.skill_names)
            leaders = leader_rows(keys, route_sizes, similarity)
            tables = others.result()
        with registered(self._db, {"leaders": {"row": np.arange(len(keys)), "cluster": leaders}}):
            tables["phrases"] = self._save_table("""
                SELECT * REPLACE (cluster::BIGINT AS cluster),
                    requests >= 2 OR cluster IN (SELECT cluster FROM leaders WHERE cluster <> row)
                        AS recurs
                FROM totals JOIN leaders USING (row) LEFT JOIN rivals USING (row)
                LEFT JOIN corrections USING (row)""")
        return tables

    def _name_routes(self) -> None:
        pairs = [(text, route) for text, some in self.skills.items() for route in some or [""]]
        columns = {"spelling": [text for text, _ in pairs], "route": [name for _, name in pairs]}
        with registered(self._db, {"pairs": columns}):
            self._db.execute("""
                CREATE OR REPLACE TABLE route_of AS
                SELECT spelling::TEXT AS spelling, route::TEXT AS route,
                    count(*) OVER (PARTITION BY spelling) AS skills FROM pairs;
                CREATE OR REPLACE VIEW routed AS
                FROM cells JOIN route_of ON routes = spelling""")

    def _side_tables(self) -> dict[str, TableFile]:
        self._db.execute(f"""
            CREATE OR REPLACE TABLE rivals AS
            SELECT DISTINCT ON (row) row, rival.route AS runner_up,
                sum(rival_score) / sum(requests) / {_SCALE} AS runner_up_confidence
            FROM placed JOIN route_of AS rival ON placed.runner_up = rival.spelling
            WHERE placed.runner_up <> '' AND rival.route NOT IN ('', placed.route)
            GROUP BY row, rival.route ORDER BY row, sum(requests) DESC, rival.route;
            CREATE OR REPLACE TABLE corrections AS
            SELECT DISTINCT ON (row) row, wanted.route AS corrected_to,
                sum(requests)::BIGINT AS corrected
            FROM placed JOIN route_of AS wanted ON placed.corrected_to = wanted.spelling
            WHERE placed.corrected_to <> '' AND wanted.route NOT IN ('', placed.route)
            GROUP BY row, wanted.route ORDER BY row, corrected DESC, wanted.route;
            CREATE OR REPLACE VIEW in_units AS
            SELECT row, week, NULL::BIGINT AS unit, routes, loaded, requests
            FROM placed WHERE skills = 1
            UNION ALL
            SELECT row, week, dense_rank() OVER (ORDER BY phrase, routes, week), routes, loaded,
                requests
            FROM placed WHERE skills > 1""")
        return {
            "weekly": self._save_table("""
                SELECT row, week, unit, sum(requests)::BIGINT AS requests
                FROM in_units GROUP BY ALL"""),
            "loaded": self._save_table("""
                SELECT row, week, unit, held.route AS skill, sum(requests)::BIGINT AS requests
                FROM (FROM in_units WHERE loaded NOT NULL)
                JOIN route_of AS held ON loaded = held.spelling
                ANTI JOIN route_of AS taken ON routes = taken.spelling AND held.route = taken.route
                WHERE held.route <> '' GROUP BY ALL"""),
            "originals": self._save_table(
                "SELECT DISTINCT phrase, logged FROM cells WHERE logged IS NOT NULL"
            ),
            "route_of": self._save_table("FROM route_of"),
        }

    def _save_table(self, rows: str) -> TableFile:
        path = self._cache.path(os.urandom(16).hex(), ".table")
        with replacing(path) as draft:
            self._db.execute(f"COPY ({rows}) TO {literal(str(draft))} ({_PARQUET})")
        return TableFile.with_checksum(path)


def skills_by_spelling(spellings: Iterable[str], query: LogQuery) -> dict[str, list[str]]:
    """The skills that each `routes` value of the logs names; an empty list for no route."""
    catalog, mask = set(query.skill_names), Masker(query.mask_patterns).mask
    skill_by_name = {skill: skill for skill in catalog}
    in_catalog = Spelling(dict(skill_by_name))
    aliases = {name: in_catalog.of(skill) for name, skill in query.aliases}
    skill_by_name |= aliases
    ignored = set(map(Spelling(skill_by_name).of, query.ignore_skills))
    known = {name: name for name in ignored} | skill_by_name
    spelling = Spelling(known)
    no_route = {word.casefold() for word in query.no_route}

    def is_no_route(name: str) -> bool:
        word = name.casefold()
        return word in no_route or (word in _DEFAULT_NO_ROUTE and name not in catalog)

    def normalised(name: str) -> str:
        """The name without its version, in the spelling of the known name that it matches."""
        if (whole := spelling.of(name)) not in known:
            short = spelling.of(_unversioned(name))
            # Masked first, or an email address would be taken for name@version.
            whole = short if short in known or _bare(short) in known else _unversioned(mask(name))
        return _unversioned(name) if is_no_route(_unversioned(name)) else whole

    names = {logged: list(map(normalised, _names_in(logged))) for logged in spellings}
    every_name = {name for some in names.values() for name in some}
    # Where the catalog's `access` is `chat:access`, a logged `mail:access` is another skill.
    own = {name for name, skill in aliases.items() if _bare(name) == skill}
    in_plugins = {name for name in every_name - aliases.keys() | own if ":" in name}
    distinct = {(name.rpartition(":")[0].casefold(), _bare(name)) for name in in_plugins}
    plugins_with = Counter(bare for _, bare in distinct)

    def skill_of(name: str) -> str | None:
        if is_no_route(name) or not ignored.isdisjoint({name, _bare(name)}):
            return None
        is_known = _bare(name) in catalog or _bare(name) in aliases
        if (
            name not in catalog
            and name not in aliases
            and is_known
            and plugins_with[_bare(name)] == 1
        ):
            name = _bare(name)
        name = aliases.get(name, name)
        if name in ignored:
            return None
        return name if name in catalog else mask(name)

    skills = {name: skill_of(name) for name in every_name}
    return {
        logged: sorted(set(filter(None, map(skills.get, some)))) for logged, some in names.items()
    }


def _names_in(logged: str) -> list[str]:
    return list(filter(None, map(one_line, logged.split(ROUTE_SEPARATOR))))


def _unversioned(name: str) -> str:
    # A leading @ is a scope, as in @acme/pdf; a later one starts the version.
    return name[0] + name[1:].partition("@")[0].rstrip()


def _bare(name: str) -> str:
    return name.rpartition(":")[2]
