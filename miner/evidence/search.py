"""Finding requests by their words."""

from collections.abc import Collection

from miner.evidence.traffic import Traffic
from miner.text.keys import key_of


def clusters_holding(traffic: Traffic, text: str, min_users: int) -> list[int]:
    """The clusters in which a phrase that may be shown holds every word of `text`, most used first.

    Case is ignored. A word of letters alone is also looked for in the key, which has no accents.
    """
    if not (words := list(dict.fromkeys(text.split()))):
        return []
    keys = [key_of(word) if word.isalpha() else word for word in words]
    sql = f"""
        SELECT cluster FROM phrases WHERE cluster IN (
            SELECT cluster FROM phrases, asked WHERE row NOT IN (FROM hidden)
            AND (contains(lower(phrase), lower(word)) OR contains(phrases.key, asked.key))
            GROUP BY cluster, row HAVING count(*) = {len(words)})
        GROUP BY cluster ORDER BY sum(requests) DESC, cluster"""
    asked = {"word": words, "key": keys}
    found = traffic.store.ask(sql, asked=asked, hidden=traffic.hidden(min_users))
    return [cluster for (cluster,) in found]


def is_any_logged(traffic: Traffic, runs: Collection[str]) -> bool:
    """Whether the key of some request holds one of these runs of text."""
    sql = "SELECT count(*) FROM phrases, asked WHERE contains(key, run)"
    return bool(runs) and bool(traffic.store.ask(sql, asked={"run": sorted(runs)})[0][0])
