"""What people keep asking that no skill takes."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage  # type: ignore[import-untyped]
from scipy.sparse import csr_array  # type: ignore[import-untyped]
from scipy.spatial.distance import squareform  # type: ignore[import-untyped]

from miner.query import no_progress
from miner.ranking.beliefs import Beliefs
from miner.ranking.clusters import NO_ROUTE
from miner.ranking.graph import Graph
from miner.ranking.likeness import Floats, Ints, Matrix, Vectors, products, unit
from miner.records import Phrase, Topic
from miner.text.gist import gist_of

MIN_REQUESTS = 3
# The mean cosine between two groups from which they are one topic, by wording and by meaning.
_SAME_TOPIC = (0.25, 0.7)
_LINKED, _MIN_LINK = 5, 0.25  # the neighbours that draw a phrase towards them, and their likeness
# Grouping compares all pairs. Beyond this many clusters, the rest join the groups of a sample.
_MAX_GROUPED = 5000
# What all requests have in common is subtracted. The mean of a few is not that, and neither is a
# long mean vector, which shows that one topic fills the log.
_FEW_CLUSTERS, _MOST_SHARED = 20, 0.5
_MIN_GUESS = 0.1  # the mean probability from which a skill is named beside a topic
_WORDS = 3
_MIN_TELLING = 0.15  # as a share of the best word's score, which keeps out words such as "this"
_STEM_LENGTH = 6  # so that "coupon" and "coupons" are not both listed
_WORD = re.compile(
    r"\[REDACTED[\w-]*\]|\S*[\d/\\_@]\S*|([^\s.,;:!?()\[\]{}\"“”`<>=*#|]{2,24})(?!\w)"
)


def topics_of(beliefs: Beliefs, phrases: Mapping[int, str]) -> list[Topic]:
    """The topics, the largest first. `phrases` has the unrouted clusters to group, by index."""
    clusters = beliefs.clusters
    # A request that probably belongs to a skill is for triage.
    is_unwanted = beliefs.all_chances.argmax(axis=1) == NO_ROUTE
    indexes = np.array([index for index in sorted(phrases) if is_unwanted[index]], np.int64)
    if not len(indexes):
        return []
    chosen, requests = beliefs.vectors.take(indexes), clusters.requests[indexes]
    vectors = chosen.wording if chosen.meaning is None else _drawn(chosen.wording, chosen.meaning)
    groups = _groups(vectors, requests, _SAME_TOPIC[chosen.meaning is not None])
    groups.sort(key=lambda group: (-requests[group].sum(), group.min()))
    words = [_words_in(phrases[index]) for index in indexes]
    uses, topics = Counter(word for some in words for word in some), []
    for number, group in enumerate(groups, 1):
        weights = np.sqrt(requests[group]).astype(np.float32)
        centre = csr_array(weights[None]) @ vectors[group]
        central = group[np.argsort(-products(vectors[group], centre)[:, 0], kind="stable")]
        members = tuple(Phrase(phrases[indexes[n]], int(requests[n]), None) for n in central)
        telling = _telling_words([words[n] for n in central], uses, len(words))
        chances = np.average(beliefs.all_chances[indexes[group]], 0, weights) * beliefs.is_available
        guess = beliefs.routes[chances.argmax()] if chances.max() >= _MIN_GUESS else None
        ids = tuple(clusters.id[indexes[central]].tolist())
        topics.append(Topic(number, telling, members, ids, guess))
    return topics


def _drawn(wording: Matrix, meaning: Floats) -> Floats:
    """Each phrase's meaning, drawn towards the phrases that have it among their nearest too.

    Short prompts for one need, such as "push it" and "commit this", are otherwise too far apart.
    """
    shared = meaning.sum(axis=0) / (len(meaning) + _FEW_CLUSTERS)
    centred = unit(meaning - shared / max(np.linalg.norm(shared) / _MOST_SHARED, 1))
    if len(centred) > 1:
        graph = Graph.of(Vectors(wording, centred), no_progress)
        centred = unit(centred + graph.mutual_links(_LINKED, _MIN_LINK) @ centred)
    return np.asarray(centred)


def _groups(vectors: Matrix, requests: Ints, same: float) -> list[Ints]:
    """The rows of each topic.

    Average linkage finds the cores, cut at the cosine `same`. A row that is in none then joins the
    core whose direction is nearest, since that is a surer guide than any one of its rows.
    """
    shuffled = np.random.default_rng(0).permutation(len(requests))
    grouped = np.sort(shuffled[np.argsort(-requests[shuffled], kind="stable")][:_MAX_GROUPED])
    labels = np.ones(1, np.int64)
    if len(grouped) > 1:
        distances = squareform(1 - products(vectors[grouped], vectors[grouped]), checks=False)
        labels = fcluster(linkage(distances.clip(0), "average"), 1 - same, "distance")
    is_core = np.bincount(labels, requests[grouped]) >= MIN_REQUESTS
    if not is_core.any():
        return []
    topic = np.full(len(requests), -1)
    topic[grouped] = np.where(is_core, np.cumsum(is_core) - 1, -1)[labels]
    inside, outside = np.flatnonzero(topic >= 0), np.flatnonzero(topic < 0)
    members = csr_array((np.ones(len(inside), np.float32), (topic[inside], np.arange(len(inside)))))
    directions = unit(members @ vectors[inside])
    for start in range(0, len(outside), _MAX_GROUPED):
        rows = outside[start : start + _MAX_GROUPED]
        cosines = products(vectors[rows], directions)
        topic[rows] = np.where(cosines.max(axis=1) >= same, cosines.argmax(axis=1), -1)
    return [np.flatnonzero(topic == number) for number in range(is_core.sum())]


def _words_in(phrase: str) -> list[str]:
    """The plain words of a phrase, without masks, numbers and paths."""
    words = (word.strip("'’-").lower() for word in _WORD.findall(gist_of(phrase)))
    return list(dict.fromkeys(filter(None, words)))


def _telling_words(
    members: Sequence[Sequence[str]], uses: Counter[str], total: int
) -> tuple[str, ...]:
    """The words that are common in these phrases, and rare in the others."""
    here = Counter(word for words in members for word in words)
    # A word of a single phrase is rare, but says nothing of the others.
    here = Counter({word: count for word, count in here.items() if count > 1}) or here

    def score(word: str) -> float:
        return here[word] ** 2 / uses[word] * math.log(1 + total / uses[word])

    by_stem: dict[str, str] = {}
    least = _MIN_TELLING * max(map(score, here), default=0)
    for word in sorted(here, key=lambda word: -score(word)):
        if score(word) >= least:
            by_stem.setdefault(word.removesuffix("s")[:_STEM_LENGTH], word)
    return tuple(by_stem.values())[:_WORDS]
