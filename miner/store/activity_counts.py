"""Counts every use of a skill, and the listings, from the requests and the turns left out."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from miner.database import Database
from miner.logs.adapter import OTHER_KIND
from miner.logs.conversation import SUBAGENT
from miner.logs.listing import Listing, ListingEntry
from miner.query import LogQuery
from miner.records import Source
from miner.store.activity import Activity, LoggedListing, Usage
from miner.store.rollup import Rollup, Uses, skills_by_spelling

_TYPED = f"conversation NOT NULL AND coalesce(reason, '') NOT IN ('{OTHER_KIND}', '{SUBAGENT}')"
# A log without conversations records a skill that was invoked by name as the route.
_LEFT_OUT = """
    SELECT routes, if(conversation IS NULL, routes, named), after_reply, sum(weight), max("time")
    FROM turns WHERE reason NOT NULL GROUP BY ALL"""
_LAST_LISTINGS = f"""
    SELECT listing, count(*), coalesce(max("time"), 0) FROM (
        SELECT arg_max(listing, place) AS listing, max("time") AS "time" FROM turns
        WHERE {_TYPED} AND listing NOT NULL GROUP BY conversation)
    GROUP BY listing"""


def count_activity(
    db: Database,
    rollup: Rollup,
    listings: Mapping[str, Listing],
    sources: Sequence[Source],
    query: LogQuery,
) -> Activity:
    """`db` must have the view `turns`, which `Requests` creates."""
    uses = [*rollup.uses(), *(Uses(*row) for row in db.execute(_LEFT_OUT).fetchall())]
    texts = {text for one in uses for text in (one.routes, one.named, one.after_reply) if text}
    skills = skills_by_spelling(texts, query) | rollup.skills
    ((typed, requests, first, last),) = db.execute(f"""
        SELECT count(*), count(*) FILTER (reason IS NULL), min("time"), max("time")
        FROM turns WHERE {_TYPED}""").fetchall()
    times = [first, last, *(t for source in sources for t in (source.first_time, source.last_time))]
    own_names = skills_by_spelling(query.skill_names, query) if query.ignore_skills else {}
    return Activity(
        usage=_usage(uses, skills),
        listings=_logged_listings(db, listings, query),
        always_on=frozenset(name for name, found in own_names.items() if not found),
        is_of_agent=bool(typed) and 2 * requests >= sum(source.requests for source in sources),
        first_time=min(filter(None, times), default=None),
        last_time=max(filter(None, times), default=None),
    )


def _usage(uses: Iterable[Uses], skills: Mapping[str, list[str]]) -> dict[str, Usage]:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    last: dict[str, int] = defaultdict(int)
    for one in uses:
        # A turn uses each skill in one way only, and a later way here overrides an earlier one.
        ways = {"chosen": one.routes, "after_reply": one.after_reply, "by_name": one.named}
        used = {skill: way for way, text in ways.items() if text for skill in skills[text]}
        for skill, way in used.items():
            counts[skill][way] += one.turns
            last[skill] = max(last[skill], one.last_time or 0)
    return {
        skill: Usage(**counts[skill], last_time=last[skill] or None) for skill in sorted(counts)
    }


def _logged_listings(
    db: Database, listings: Mapping[str, Listing], query: LogQuery
) -> dict[str, LoggedListing]:
    ended = {one: (count, time) for one, count, time in db.execute(_LAST_LISTINGS).fetchall()}
    used = db.execute("SELECT DISTINCT listing FROM turns WHERE listing NOT NULL ORDER BY 1")
    ids = [one for (one,) in used.fetchall()]
    skills = skills_by_spelling({name for one in ids for name in listings[one].entries}, query)
    # Listings differ little, so each entry is stored once.
    shared: dict[ListingEntry, ListingEntry] = {}
    logged = {}
    for one in ids:
        entries: dict[str, ListingEntry] = {}
        for name, entry in listings[one].entries.items():
            for skill in skills[name]:
                if skill not in entries or skill == name:
                    entries[skill] = shared.setdefault(entry, entry)
        logged[one] = LoggedListing(listings[one].agent, entries, *ended.get(one, (0, 0)))
    return logged
