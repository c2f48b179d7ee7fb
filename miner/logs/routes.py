"""From a route as a log spells it to the skills that it names."""

from collections import Counter
from collections.abc import Iterable

from miner.logs.adapter import ROUTE_SEPARATOR
from miner.query import LogQuery
from miner.text.lines import one_line

# How exports spell an empty cell. A skill of the catalog may still have such a name.
_USUAL_NO_ROUTE = ("none", "null", "nan", "n/a", r"\n")


def skills_by_spelling(spellings: Iterable[str], query: LogQuery) -> dict[str, list[str]]:
    """The skills that each `routes` value of the logs names; none for no route."""
    names = {logged: _names_in(logged) for logged in spellings}
    every_name = {name for some in names.values() for name in some}
    catalog, aliases = set(query.skill_names), dict(query.aliases)
    plugins_with = Counter(_bare(name) for name in every_name - aliases.keys() if ":" in name)
    no_route = {word.casefold() for word in (*query.no_route, *set(_USUAL_NO_ROUTE) - catalog)}

    def skill_of(name: str) -> str | None:
        if name.casefold() in no_route or not {name, _bare(name)}.isdisjoint(query.ignore_skills):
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
        return None if name in query.ignore_skills else name

    skills = {name: skill_of(name) for name in every_name}
    return {
        logged: sorted(set(filter(None, map(skills.get, some)))) for logged, some in names.items()
    }


def _names_in(logged: str) -> list[str]:
    names = map(one_line, logged.split(ROUTE_SEPARATOR))
    # A leading @ is a scope, as in @acme/pdf; a later one starts the version.
    return [name[0] + name[1:].partition("@")[0].rstrip() for name in names if name]


def _bare(name: str) -> str:
    return name.rpartition(":")[2]
