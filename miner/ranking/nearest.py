"""Choosing the few requests that are worth an agent's runs in a trial."""

from collections.abc import Collection, Sequence
from itertools import chain

import numpy as np

from miner.query import Progress, no_progress
from miner.ranking.likeness import Embed, Flags, Floats, Space, best_first
from miner.records import Probe
from miner.text.gist import gist_of


def nearest_probes(
    probes: Sequence[Probe],
    texts: Sequence[tuple[str, str]],
    skills: Collection[str],
    rivals: Collection[str],
    limit: int,
    embed: Embed | None,
    progress: Progress,
) -> list[Probe]:
    """The probes that a change to `skills` is likeliest to move. They must be in a random order.

    `texts` describe those skills, each before and after the change. A quarter of the probes are
    drawn from those that the skills have now, since a change can lose them. The rest are the
    nearest that went elsewhere, and at least a quarter went to a rival if that many did.
    """
    if len(probes) <= limit:
        return list(probes)
    gists, both = [gist_of(probe.phrase) for probe in probes], [*chain.from_iterable(texts)]
    likeness = _likeness(gists, both, embed, progress)
    before, after = likeness[:, 0::2], likeness[:, 1::2]
    # A request counts as nearer if the change alters its likeness.
    nearness = (np.maximum(before, after) + abs(after - before)).max(axis=1, initial=0)

    def went_to(names: Collection[str]) -> Flags:
        return np.array([any(skill in names for skill in p.logged.skills) for p in probes])

    is_own, is_left = went_to(skills), np.ones(len(probes), bool)
    is_left[np.flatnonzero(is_own)[: limit // 4]] = False
    is_left[best_first(is_left & went_to(rivals), nearness, limit // 4)] = False
    for among in (~is_own, is_own):
        is_left[best_first(is_left & among, nearness, limit - int((~is_left).sum()))] = False
    return [probes[place] for place in np.flatnonzero(~is_left).tolist()]


def nearest_texts(text: str, others: Sequence[str], most: int) -> list[int]:
    """The places of the `most` texts whose wording is most like that of `text`."""
    if not others:
        return []
    likeness = _likeness(others, [text], None, no_progress)[:, 0]
    return [int(place) for place in best_first(likeness > 0, likeness, most)]


def _likeness(
    phrases: Sequence[str], texts: Sequence[str], embed: Embed | None, progress: Progress
) -> Floats:
    """Each phrase's likeness to each of the texts."""
    _, vectors = Space.fitted([*phrases, *texts], embed, progress)
    targets = vectors.take(range(len(phrases), len(vectors)))
    return vectors.take(range(len(phrases))).likeness(targets)
