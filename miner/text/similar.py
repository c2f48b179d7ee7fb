"""When two keys are similar: close in spelling, and not asking for different things."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import process
from rapidfuzz.distance import OSA, LCSseq, Levenshtein

from miner.text.keys import PATH_TOKEN, URL_TOKEN, WORDLESS_PREFIX, rough_keys_of
from miner.text.scripts import latin_part, other_scripts_differ
from miner.text.vietnamese import syllables_differ, without_accents


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# English, Vietnamese, Indonesian, and the larger languages of Europe.
NEGATIONS = _words(
    "no not never without cannot cant dont doesnt didnt isnt arent wasnt werent wont wouldnt "
    "shouldnt couldnt hasnt havent khong ko dung chua nicht kein keine ohne pas sans jamais "
    "nunca sin nao sem non senza niet geen nie tidak jangan bukan не нет без"
)
_NEGATING_PREFIXES = ("un", "de", "des", "dis", "ent", "non")

# Polite words and fillers that can come before the opening verb.
OPENERS = _words(
    "please pls plz kindly hi hey hello ok okay so now just can could would will you u i we id "
    "want need like to help me us lets let go ahead and hay vui long giup toi minh em ban oi nho"
)

# Words that only connect the other words of a skill's name, and do not identify the skill.
NAME_STOP_WORDS = _words("to of for and the in on with from")

# File types and languages, as keys spell them. Like a skill's name, each decides the route.
FILE_TYPES = _words(
    "pdf docx odt rtf epub xls xlsx ods csv tsv parquet ppt pptx json jsonl yaml yml toml xml html "
    "css md txt sql png jpg jpeg gif svg webp psd wav mpthree mpfour mov ipynb py js ts jsx tsx rs "
    "rb cpp csharp fsharp"
)

# Real words one edit from a negation.
_LOOK_ALIKES = {
    "cant": "can want",
    "never": "ever",
    "not": "now note got",
    "no": "do to go so now on",
    "dont": "done",
    "wont": "want",
    "chua": "cua sua",
    "kein": "ein",
    "keine": "eine",
}
LOOK_ALIKES = frozenset(
    pair
    for negation, words in _LOOK_ALIKES.items()
    for word in words.split()
    for pair in ((negation, word), (word, negation))
)


# Edit distance is quadratic in length. Longer keys are pasted documents, and match only if equal.
MAX_COMPARED_LENGTH = 1000
_FIRST_SYMBOL = "\u2000"  # an emoji is never taken for the opening verb
_ROUNDING = 1e-4

_BEFORE_THE_VERB = OPENERS | NEGATIONS | {"do"}

Indexes = NDArray[np.int64]
Pairs = tuple[Indexes, Indexes, NDArray[np.float32]]


class Similarity:
    def __init__(self, threshold: float, skill_names: Iterable[str] = ()) -> None:
        self.threshold = threshold
        names = rough_keys_of([name.replace("-", " ").replace("_", " ") for name in skill_names])
        name_words = {word for name in names for word in name.split() if len(word) > 1}
        deciding = FILE_TYPES | (name_words - NAME_STOP_WORDS - NEGATIONS)
        self._watched = deciding | NEGATIONS
        self._look_alikes: dict[str, set[str]] = {}
        for word, look_alike in LOOK_ALIKES | _one_edit_apart(sorted(deciding)):
            self._look_alikes.setdefault(word, set()).add(look_alike)

    def similar(self, first: str, second: str) -> bool:
        if first == second:
            return True
        if matches_only_itself(first) or matches_only_itself(second):
            return False
        close = Levenshtein.normalized_similarity(
            without_accents(first), without_accents(second), score_cutoff=self.threshold
        )
        return bool(close) and self.agree(first, second)

    def similar_pairs(
        self, queries: Sequence[str], choices: Sequence[str]
    ) -> Iterator[tuple[int, int]]:
        """The (query, choice) indexes of every pair for which `similar` is true."""
        query, choice, score = (part.tolist() for part in self.close_pairs(queries, choices))
        false_typos = list(map(self.false_typos, queries))
        for one, other, likeness in zip(query, choice, score, strict=True):
            first, second = queries[one], choices[other]
            if first != second and (matches_only_itself(first) or matches_only_itself(second)):
                continue
            edits = (1 - likeness) * max(len(first), len(second))
            in_one_word = edits < 1.5 and first.count(" ") == second.count(" ")
            is_typo = in_one_word and is_plain(first + second) and second not in false_typos[one]
            if is_typo or self.agree(first, second):
                yield one, other

    def close_pairs(self, queries: Sequence[str], choices: Sequence[str]) -> Pairs:
        """Every (query, choice, score) at or over the threshold, not yet checked with `agree`."""
        queries, choices = list(map(without_accents, queries)), list(map(without_accents, choices))
        # LCS similarity is an upper bound on Levenshtein similarity, and takes a third of the time.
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
        """The keys that are one edit from this key, yet ask for something else.

        Any other key one edit from a plain key agrees with it, so callers can skip `agree`.
        """
        words = key.split()
        return [
            " ".join([*words[:index], look_alike, *words[index + 1 :]])
            for index, word in enumerate(words)
            if word in self._look_alikes
            for look_alike in self._look_alikes[word]
        ]

    def agree(self, first: str, second: str) -> bool:
        """False if the keys ask for different things.

        They do if their hosts or paths' file types differ, or if more than a typo differs in the
        opening verb, a negation, a file type or a skill's name.
        """
        if _hosts_and_file_types(first) != _hosts_and_file_types(second):
            return False
        if not (first.isascii() and second.isascii()):
            if other_scripts_differ(first, second) or syllables_differ(first, second):
                return False
            first, second = (latin_part(without_accents(key)) for key in (first, second))
        words, others = first.split(), second.split()
        changed = set(words).symmetric_difference(others)
        if any(self._look_alikes[word] & changed for word in changed & self._look_alikes.keys()):
            return False
        if OSA.distance(first, second, score_cutoff=1) <= 1:
            return True
        if any(_negates(word, changed) for word in changed if word.startswith(_NEGATING_PREFIXES)):
            return False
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


def is_plain(key: str) -> bool:
    """Whether the key is ASCII and has no URL or path, in which one edit would not be a typo."""
    return key.isascii() and URL_TOKEN not in key and PATH_TOKEN not in key


def _hosts_and_file_types(key: str) -> set[str]:
    words = key.split() if URL_TOKEN in key or PATH_TOKEN in key else ()
    return {word for word in words if word[0] in (URL_TOKEN, PATH_TOKEN) and len(word) > 1}


def matches_only_itself(key: str) -> bool:
    """Whether the key is a pasted document or has no words, so that no edit counts as a typo."""
    return len(key) > MAX_COMPARED_LENGTH or key.startswith(WORDLESS_PREFIX)


def close_among(
    queries: NDArray[np.object_],
    choices: NDArray[np.object_],
    query: Indexes,
    choice: Indexes,
    threshold: float,
    workers: int = 1,
) -> Pairs:
    """The pairs (query, choice) that reach the threshold, with their scores."""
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
    return next((w for w in words if w not in _BEFORE_THE_VERB and w[0] < _FIRST_SYMBOL), "")


def _negates(word: str, changed: set[str]) -> bool:
    """Whether the word is the opposite of a changed word: deactivate/activate, disable/enable."""
    stems = (word[len(start) :] for start in _NEGATING_PREFIXES if word.startswith(start))
    return any(len(stem) > 3 and not changed.isdisjoint((stem, f"en{stem}")) for stem in stems)


def _is_mistyped(word: str, own: list[str], others: list[str], changed: set[str]) -> bool:
    """Whether the other phrase has this word with one typo, which may involve a space."""
    spellings = [word, *(" ".join(pair) for pair in pairwise(own) if word in pair)]
    attempts = [other for other in others if other in changed]
    attempts += [" ".join(pair) for pair in pairwise(others) if not changed.isdisjoint(pair)]
    return any(
        OSA.distance(spelling, attempt, score_cutoff=1) <= 1
        for spelling in spellings
        for attempt in attempts
    )


def _one_edit_apart(words: list[str]) -> frozenset[tuple[str, str]]:
    """Pairs of words such as `cfo` and `cto`, where one edit means another skill, not a typo."""
    distances = process.cdist(words, words, scorer=OSA.distance, score_cutoff=1)
    pairs = ((words[a], words[b]) for a, b in zip(*np.nonzero(distances == 1), strict=True))
    return frozenset((a, b) for a, b in pairs if a + "s" != b and b + "s" != a)
