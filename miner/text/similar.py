"""When two keys are similar: close in spelling, and not asking for different things."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import process
from rapidfuzz.distance import OSA, LCSseq, Levenshtein

from miner.text.keys import keys_of
from miner.text.words import LOOK_ALIKES, NAME_GLUE, NEGATIONS, OPENERS, UNSPACED_NEGATIONS

# Edit distance is quadratic in length. Longer keys are pasted documents, and match only if equal.
MAX_COMPARED_LENGTH = 1000
# From Thai upward most scripts have no spaces, so a "word" is a whole clause.
_FIRST_UNSPACED_LETTER = "\u0e00"
_ROUNDING = 1e-4

_BEFORE_THE_VERB = OPENERS | NEGATIONS | {"do"}

Indexes = NDArray[np.int64]
Pairs = tuple[Indexes, Indexes, NDArray[np.float32]]


class Similarity:
    def __init__(self, threshold: float, skill_names: Iterable[str] = ()) -> None:
        self.threshold = threshold
        names = keys_of([name.replace("-", " ").replace("_", " ") for name in skill_names])
        name_words = {word for name in names for word in name.split() if len(word) > 1}
        self._name_words = frozenset(name_words - NAME_GLUE - NEGATIONS)
        self._watched = self._name_words | NEGATIONS
        self._twins: dict[str, set[str]] = {}
        for word, twin in LOOK_ALIKES | _one_edit_apart(sorted(self._name_words)):
            self._twins.setdefault(word, set()).add(twin)

    def similar(self, first: str, second: str) -> bool:
        if first == second:
            return True
        if max(len(first), len(second)) > MAX_COMPARED_LENGTH:
            return False
        close = Levenshtein.normalized_similarity(first, second, score_cutoff=self.threshold)
        return bool(close) and self.agree(first, second)

    def close_pairs(self, queries: Sequence[str], choices: Sequence[str]) -> Pairs:
        """Every (query, choice, score) at or over the threshold. `agree` has not seen them."""
        # No pair scores lower by its common subsequence, which takes a third of the time to find.
        bounds = process.cdist(
            queries,
            choices,
            scorer=LCSseq.normalized_similarity,
            score_cutoff=max(self.threshold - _ROUNDING, 0),
            dtype=np.float32,
        )
        query, choice = np.divmod(np.flatnonzero(bounds > 0), max(1, len(choices)))
        first, second = np.array(queries, object), np.array(choices, object)
        return close_among(first, second, query, choice, self.threshold)

    def false_typos(self, key: str) -> list[str]:
        """A shortcut for `agree`: every other key one edit from an ASCII key agrees with it."""
        words = key.split()
        return [
            " ".join([*words[:place], twin, *words[place + 1 :]])
            for place, word in enumerate(words)
            if word in self._twins
            for twin in self._twins[word]
        ]

    def agree(self, first: str, second: str) -> bool:
        """False if more than a typo differs in the opening verb, a negation or a skill's name."""
        words, others = first.split(), second.split()
        if not (first.isascii() and second.isascii()) and _unspaced_differ(first, second):
            return False
        changed = set(words).symmetric_difference(others)
        if any(self._twins[word] & changed for word in changed & self._twins.keys()):
            return False
        if OSA.distance(first, second, score_cutoff=1) <= 1:
            return True
        guarded = changed & self._watched
        if sum(word in NEGATIONS for word in words) == sum(word in NEGATIONS for word in others):
            guarded -= NEGATIONS  # "dont" for "do not"
        openings = {_opening(words), _opening(others)}
        if len(openings) == 2:
            if openings.isdisjoint(changed):
                return False  # "draft the audit" and "audit the draft"
            guarded |= openings & changed
        return all(
            _is_mistyped(word, words, others, changed)
            if word in words
            else _is_mistyped(word, others, words, changed)
            for word in guarded
        )


def close_among(
    queries: NDArray[np.object_],
    choices: NDArray[np.object_],
    query: Indexes,
    choice: Indexes,
    threshold: float,
    workers: int = 1,
) -> Pairs:
    """Those of the pairs (query, choice) that reach the threshold, with their scores."""
    scores = process.cpdist(
        queries[query].tolist(),
        choices[choice].tolist(),
        scorer=Levenshtein.normalized_similarity,
        score_cutoff=threshold,
        dtype=np.float32,
        workers=workers,
    )
    close = scores > 0
    return query[close], choice[close], scores[close]


def _opening(words: Sequence[str]) -> str:
    word = next((word for word in words if word not in _BEFORE_THE_VERB), "")
    return word if word < _FIRST_UNSPACED_LETTER else ""


def _unspaced_differ(first: str, second: str) -> bool:
    if any(first.count(sign) != second.count(sign) for sign in UNSPACED_NEGATIONS):
        return True
    unspaced = max(first[:1], second[:1]) >= _FIRST_UNSPACED_LETTER
    return unspaced and OSA.distance(first[:2], second[:2]) > 1


def _is_mistyped(word: str, own: list[str], others: list[str], changed: set[str]) -> bool:
    """Whether the other phrase has this word with one slip, which may have hit a space."""
    spellings = [word, *(" ".join(pair) for pair in pairwise(own) if word in pair)]
    attempts = [other for other in others if other in changed]
    attempts += [" ".join(pair) for pair in pairwise(others) if not changed.isdisjoint(pair)]
    return any(
        OSA.distance(spelling, attempt, score_cutoff=1) <= 1
        for spelling in spellings
        for attempt in attempts
    )


def _one_edit_apart(words: list[str]) -> frozenset[tuple[str, str]]:
    """Name words such as `cfo` and `cto`: one for the other is another skill, not a typo."""
    distances = process.cdist(words, words, scorer=OSA.distance, score_cutoff=1)
    pairs = ((words[a], words[b]) for a, b in zip(*np.nonzero(distances == 1), strict=True))
    return frozenset((a, b) for a, b in pairs if a + "s" != b and b + "s" != a)
