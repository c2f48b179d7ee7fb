"""Finds the phrases whose digests were stored under an earlier version of the key algorithm."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from miner.evidence.traffic import Traffic
from miner.logs.sql import matches_any
from miner.text.keys import KEY_DIGEST_SQL, key_digest, keys_of, one_line
from miner.text.masking import FIRST_PREFILTERS, Masker


class StoredPhrase(NamedTuple):
    """A phrase as an earlier version masked it, and as the current version does."""

    earlier: str
    phrase: str
    digest: str  # of the current key
    route: str | None = None


def logged_phrases_by_old_digest(
    traffic: Traffic, version: int, digests: Collection[str]
) -> dict[str, list[StoredPhrase]]:
    """The logged phrases that had each of these digests under `version`, the most used first."""
    if not digests or not traffic.requests:
        return {}
    masker = Masker(traffic.store.query.mask_patterns)

    def find() -> dict[str, list[StoredPhrase]]:
        rows = traffic.store.arrays(
            f"""SELECT logged, phrase, key, route,
                logged <> phrase OR {matches_any("logged", FIRST_PREFILTERS)} AS may_hold_details,
                {KEY_DIGEST_SQL} IN (FROM asked) AS is_asked
            FROM (SELECT *, phrase AS logged FROM phrases
                  UNION ALL BY NAME FROM phrases JOIN originals USING (phrase))
            ORDER BY requests DESC, row, logged""",
            asked={"digest": sorted(digests)},
        )
        earlier = rows["logged"].tolist()
        for place in rows["may_hold_details"].nonzero()[0].tolist():
            earlier[place] = _first_masked(earlier[place], masker)
        found = defaultdict(list)
        pairs = zip(keys_of(earlier, version), rows["key"].tolist(), strict=True)
        for place, (old, key) in enumerate(pairs):
            if (old != key or rows["is_asked"][place]) and key_digest(old) in digests:
                phrase, route = rows["phrase"][place], rows["route"][place] or None
                stored = StoredPhrase(earlier[place], phrase, key_digest(key), route)
                found[key_digest(old)].append(stored)
        return dict(found)

    return traffic.store.remember(("stored keys", version, sorted(digests)), find)


def phrases_by_old_digest(
    texts: Sequence[str], version: int, masker: Masker
) -> dict[str, list[StoredPhrase]]:
    """Phrases from outside the logs, by the digest that each had under `version`."""
    earlier = [_first_masked(text, masker) for text in texts]
    phrases = [masker.mask(one_line(text)) for text in texts]
    found = defaultdict(list)
    for text, phrase, old, key in zip(
        earlier, phrases, keys_of(earlier, version), keys_of(phrases), strict=True
    ):
        found[key_digest(old)].append(StoredPhrase(text, phrase, key_digest(key)))
    return dict(found)


def _first_masked(text: str, masker: Masker) -> str:
    return one_line(masker.first_mask(one_line(text)))
