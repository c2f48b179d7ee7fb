"""Graded likeness of phrases: by their wording and, given a model, by their meaning."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain
from typing import Any, Protocol, Self, TypeVar
from zlib import crc32

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array  # type: ignore[import-untyped]

from miner.query import Progress
from miner.text.asks import ask_of
from miner.text.keys import keys_of
from miner.text.vietnamese import without_accents

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
View = Any  # unit vectors, a row a phrase: a sparse matrix for wording, a dense one for meaning

Result = TypeVar("Result")

_AT_ONCE = 128
_FEW_TEXTS = 200
_THREADS = 2
_BUCKETS = 2**18
_SPELLING, _WORDS = 0.8, 0.6  # their squares add up to 1
_MEANING_SHARE = 0.7
# Whitening is held back by this many times the mean variance, and more in a small log.
_SHRINKAGE = 4


class Embed(Protocol):
    """Gives a unit vector for each phrase."""

    identity: str  # changes whenever the vectors would

    def __call__(self, phrases: Sequence[str], progress: Progress = ...) -> NDArray[Any]: ...


def products(rows: View, columns: View) -> Floats:
    """No number depends on which other rows and columns are asked for."""
    if isinstance(rows, np.ndarray):  # BLAS rounds by the shape, so it is given digits to spare
        return np.asarray(columns.astype(np.float64) @ rows.T, np.float32).T
    if columns.shape[0] <= _FEW_TEXTS:
        return _with_few(rows, columns)
    found = np.empty((columns.shape[0], rows.shape[0]), np.float32)

    def fill(start: int) -> None:
        found[start : start + _AT_ONCE] = _with_few(rows, columns[start : start + _AT_ONCE]).T

    in_parallel(fill, range(0, len(found), _AT_ONCE))
    return found.T


def _with_few(rows: View, texts: View) -> Floats:
    """A few texts have few terms between them, and dense sums over those are quicker."""
    terms = np.unique(texts.indices)
    places = np.zeros(_BUCKETS, np.int32)  # all other terms share a place that holds nothing
    places[terms] = np.arange(1, len(terms) + 1)

    def narrowed(view: View) -> View:
        columns = places.take(view.indices)
        return csr_array((view.data, columns, view.indptr), (view.shape[0], len(terms) + 1))

    return np.asarray(narrowed(rows) @ narrowed(texts).toarray("F").T)


def in_parallel(work: Callable[..., Result], *arguments: Iterable[Any]) -> list[Result]:
    """For work in numpy and scipy, which release the GIL."""
    with ThreadPoolExecutor(_THREADS) as threads:
        return list(threads.map(work, *arguments))


@dataclass(frozen=True, slots=True)
class Vectors:
    views: tuple[View, ...]  # wording, then meaning if there is a model

    def take(self, rows: Ints | Sequence[int]) -> "Vectors":
        return Vectors(tuple(view[np.asarray(rows, np.int64)] for view in self.views))

    def likeness(self, other: "Vectors") -> Floats:
        """From 0 to 1, for each phrase here and each phrase of `other`."""
        return blend([products(*pair) for pair in zip(self.views, other.views, strict=True)])

    def nearest(self, other: "Vectors") -> tuple[Ints, Floats]:
        """For each phrase here, the first of `other` that is most like it, and how like."""
        places = np.arange(other.views[0].shape[0])

        def among(some: Ints) -> tuple[Ints, Floats]:
            alike = self.likeness(other.take(some))
            best = alike.argmax(axis=1)
            return some[best], alike[np.arange(len(best)), best]

        found = in_parallel(among, np.split(places, places[_AT_ONCE::_AT_ONCE]))
        best, likeness = map(np.array, zip(*found, strict=True))
        return np.take_along_axis(best, likeness.argmax(axis=0)[None], 0)[0], likeness.max(axis=0)


def blend(by_view: Sequence[Floats]) -> Floats:
    return np.clip((1 - _MEANING_SHARE) * by_view[0] + _MEANING_SHARE * by_view[-1], 0, 1)


@dataclass(frozen=True, slots=True)
class Space:
    """What one log makes count: its rare terms, and the meanings that tell its routes apart."""

    rarity: Floats
    centre: Floats | None = None
    axes: Floats | None = None

    @classmethod
    def fitted(
        cls, phrases: Sequence[str], routes: Ints, embed: Embed | None, progress: Progress
    ) -> tuple[Self, Vectors]:
        """Also the phrases' vectors. Route 0 is none."""
        asks = list(map(ask_of, phrases))
        terms = _terms(asks)
        uses = sum(np.bincount(part.indices, minlength=_BUCKETS) for part in terms)
        space = cls((1 + np.log((1 + len(asks)) / (1 + uses))).astype(np.float32))
        if embed is None:
            return space, space._vectors(terms, None)
        raw = np.asarray(embed(asks, progress), np.float32)
        space = cls(space.rarity, *_whitening(raw, routes))
        return space, space._vectors(terms, raw)

    def place(self, texts: Sequence[str], embed: Embed | None) -> Vectors:
        return self._vectors(_terms(texts), embed(texts) if embed else None)

    def _vectors(self, terms: tuple[View, View], raw: Floats | None) -> Vectors:
        spelling, words = (_unit(_holding(part, self.rarity[part.indices])) for part in terms)
        wording = _unit(_SPELLING * spelling + _WORDS * words)
        if raw is None or self.centre is None or self.axes is None:
            return Vectors((wording,))
        return Vectors((wording, _unit(products(self.axes.T, raw - self.centre).T)))


def spellings_of(texts: Sequence[str]) -> View:
    """The columns of a wording vector that each text's letters fill."""
    return _terms(texts)[0]


def _terms(texts: Sequence[str]) -> tuple[View, View]:
    """Which runs of 3 to 5 letters each text holds, and which words and pairs of words."""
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
    runs = list(map(_runs_in, number))
    letters = holds @ _ones(_buckets(chain.from_iterable(runs)), list(map(len, runs)))
    whole = _ones(_buckets(names)[numbers], sizes) + _ones(pair_buckets, (sizes - 1).clip(0))
    # There and back is the quickest way to sort each row's terms.
    return letters.tocsc().tocsr().sign(), whole.sorted_indices().sign()


def _runs_in(word: str) -> list[str]:
    word = f" {word} "
    return [word[start : start + n] for n in (3, 4, 5) for start in range(len(word) - n + 1)]


def _buckets(terms: Iterable[str]) -> Ints:
    return np.array([crc32(term.encode(errors="replace")) for term in terms], np.int64) % _BUCKETS


def _ones(columns: Ints, sizes: Ints | list[int], width: int = _BUCKETS) -> View:
    """Each row takes its size of the columns, in turn."""
    starts = np.cumsum(np.append(0, sizes), dtype=np.int32)
    marks = np.ones(len(columns), np.float32)
    return csr_array((marks, columns.astype(np.int32), starts), (len(sizes), width))


def _unit(rows: View) -> View:
    scales = 1 / np.maximum(np.sqrt((rows**2).sum(axis=1)).astype(np.float32), 1e-9)
    if isinstance(rows, np.ndarray):
        return (scales[:, None] * rows).astype(np.float32)
    return _holding(rows, rows.data * scales.repeat(np.diff(rows.indptr)))


def _holding(rows: View, values: Floats) -> View:
    """scipy's own scaling pays for every bucket, however few of them are filled."""
    return csr_array((values, rows.indices, rows.indptr), rows.shape)


def _whitening(raw: Floats, routes: Ints) -> tuple[Floats, Floats]:
    """Directions in which one route's requests differ among themselves count less."""
    size, width = raw.shape
    centre = 0.9 * raw.sum(axis=0) / (size + 20)
    member = csr_array((routes > 0, (routes, np.arange(size))), dtype=np.float32)
    means = member @ (raw - centre) / (member.sum(axis=1)[:, None] + 1)
    spread = raw - centre - means[routes]
    variances, axes = np.linalg.eigh(spread.T @ spread / size)
    floor = (_SHRINKAGE + width / size) * variances.mean() + 1e-9
    return centre, (axes / np.sqrt(variances + floor)).astype(np.float32)
