"""Graded likeness of phrases: by their wording and, given a model, by their meaning."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, Protocol, Self
from zlib import crc32

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack  # type: ignore[import-untyped]

from miner.query import Progress, no_progress
from miner.text.keys import keys_of
from miner.text.vietnamese import without_accents

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
Matrix = Any  # a row for each phrase; sparse or dense

_BUCKETS = 2**18
_SPELLING, _WORDS = 0.8, 0.6  # their squares add up to 1
_MEANING_SHARE = 0.7
_BATCH_SIZE = 128  # bounds the memory of a sparse product


class Embed(Protocol):
    """Gives a unit vector for each phrase."""

    identity: str  # changes whenever the vectors would

    def __call__(self, phrases: Sequence[str], progress: Progress = ...) -> NDArray[Any]: ...


@dataclass(frozen=True, slots=True)
class Vectors:
    """Unit vectors, a row for each phrase."""

    wording: Matrix  # sparse TF-IDF
    meaning: Floats | None  # None without a model

    def __len__(self) -> int:
        return int(self.wording.shape[0])

    def __add__(self, other: Self) -> "Vectors":
        wording = vstack([self.wording, other.wording], format="csr")
        if self.meaning is None or other.meaning is None:
            return Vectors(wording, None)
        return Vectors(wording, np.vstack([self.meaning, other.meaning]))

    @property
    def much_the_same(self) -> float:
        """The likeness from which two requests say much the same."""
        return 0.3 if self.meaning is None else 0.5

    def take(self, rows: Ints | Sequence[int]) -> "Vectors":
        rows = np.asarray(rows, np.int64)
        return Vectors(self.wording[rows], None if self.meaning is None else self.meaning[rows])

    def share_spelt(self, texts: Sequence[str]) -> Floats:
        """For each phrase and text, the share of the text's n-grams that the phrase holds."""
        letters, _ = _terms(texts)
        counts = np.maximum(letters.sum(axis=1), 1)
        return np.asarray(products(self.wording.sign(), letters) / counts)

    def likeness(self, other: Self) -> Floats:
        """The likeness, at most 1, of each of these phrases to each phrase of `other`."""
        by_wording = products(self.wording, other.wording)
        if self.meaning is None or other.meaning is None:
            return by_wording
        by_meaning = products(self.meaning, other.meaning)
        return (1 - _MEANING_SHARE) * by_wording + _MEANING_SHARE * by_meaning


@dataclass(frozen=True, slots=True)
class Space:
    """Makes vectors in which the terms that are rare in one log count most."""

    idf: Floats

    @classmethod
    def fitted(
        cls, texts: Sequence[str], embed: Embed | None, progress: Progress = no_progress
    ) -> tuple[Self, Vectors]:
        """The space fitted to the texts, and their vectors in it."""
        terms = _terms(texts)
        uses = sum(np.bincount(part.indices, minlength=_BUCKETS) for part in terms)
        space = cls((1 + np.log((1 + len(texts)) / (1 + uses))).astype(np.float32))
        return space, Vectors(space._wording(terms), embed(texts, progress) if embed else None)

    def vectorise(self, texts: Sequence[str], embed: Embed | None) -> Vectors:
        return Vectors(self._wording(_terms(texts)), embed(texts) if embed else None)

    def _wording(self, terms: tuple[Matrix, Matrix]) -> Matrix:
        spelling, words = (unit(_with_values(part, self.idf[part.indices])) for part in terms)
        return unit(_SPELLING * spelling + _WORDS * words)


def products(rows: Matrix, columns: Matrix) -> Floats:
    """The dot product of each vector of `rows` with each vector of `columns`."""
    if isinstance(rows, np.ndarray):
        return np.asarray(rows @ columns.T)
    found = np.empty((rows.shape[0], columns.shape[0]), np.float32)
    for start in range(0, columns.shape[0], _BATCH_SIZE):
        some = columns[start : start + _BATCH_SIZE]
        terms = np.unique(some.indices)  # a dense product over these few is the quickest
        found[:, start : start + _BATCH_SIZE] = rows[:, terms] @ some[:, terms].T.toarray()
    return found


def unit(rows: Matrix) -> Matrix:
    scales = 1 / np.maximum(np.sqrt((rows**2).sum(axis=1)).astype(np.float32), 1e-9)
    if isinstance(rows, np.ndarray):
        return (scales[:, None] * rows).astype(np.float32)
    return _with_values(rows, rows.data * scales.repeat(np.diff(rows.indptr)))


def best_first(among: Flags, priority: Floats | Ints, most: int) -> Ints:
    indexes = np.flatnonzero(among)
    return indexes[np.argsort(-priority[indexes], kind="stable")[:most]]


def _terms(texts: Sequence[str]) -> tuple[Matrix, Matrix]:
    """Two binary matrices, a row per text: character 3- to 5-grams, and words and word pairs."""
    split = [without_accents(key).split() for key in keys_of(texts)]
    words = list(chain.from_iterable(split))
    number = {word: n for n, word in enumerate(dict.fromkeys(words))}
    numbers = np.fromiter(map(number.__getitem__, words), np.int64, len(words))
    sizes = np.fromiter(map(len, split), np.int64, len(split))
    holds = _ones(numbers, sizes, len(number))
    # Each distinct word and pair is hashed once.
    follows = np.diff(np.arange(len(split)).repeat(sizes)) == 0
    codes, pairs = np.unique(
        (numbers[:-1] * len(number) + numbers[1:])[follows], return_inverse=True
    )
    names = np.array(list(map(repr, number)), object)
    first, second = (names[half].tolist() for half in np.divmod(codes, max(len(number), 1)))
    pair_buckets = _buckets(map("({}, {})".format, first, second))[pairs]
    ngrams = list(map(_ngrams_in, number))
    letters = holds @ _ones(_buckets(chain.from_iterable(ngrams)), list(map(len, ngrams)))
    whole = _ones(_buckets(names)[numbers], sizes) + _ones(pair_buckets, (sizes - 1).clip(0))
    # Converting to CSC and back is the quickest way to sort each row's terms.
    return letters.tocsc().tocsr().sign(), whole.sorted_indices().sign()


def _ngrams_in(word: str) -> list[str]:
    word = f" {word} "
    return [word[start : start + n] for n in (3, 4, 5) for start in range(len(word) - n + 1)]


def _buckets(terms: Iterable[str]) -> Ints:
    return np.array([crc32(term.encode(errors="replace")) for term in terms], np.int64) % _BUCKETS


def _ones(columns: Ints, sizes: Ints | list[int], width: int = _BUCKETS) -> Matrix:
    """A sparse matrix of ones, in which row i takes the next `sizes[i]` entries of `columns`."""
    starts = np.cumsum(np.append(0, sizes), dtype=np.int32)
    marks = np.ones(len(columns), np.float32)
    return csr_array((marks, columns.astype(np.int32), starts), (len(sizes), width))


def _with_values(rows: Matrix, values: Floats) -> Matrix:
    """The sparse matrix with new values. scipy's own scaling costs time even for empty columns."""
    return csr_array((values, rows.indices, rows.indptr), rows.shape)
