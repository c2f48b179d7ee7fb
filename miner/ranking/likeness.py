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
from miner.text.gist import gist_of
from miner.text.keys import keys_of
from miner.text.vietnamese import without_accents

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
View = Any  # unit vectors, one row per phrase: sparse for wording, dense for meaning

Result = TypeVar("Result")

_BATCH_SIZE = 128
_FEW_TEXTS = 200
_THREADS = 2
_BUCKETS = 2**18
_SPELLING, _WORDS = 0.8, 0.6  # their squares add up to 1
_MEANING_SHARE = 0.7
# Regularises whitening: this multiple of the mean variance, or more for a small log, is added to
# each variance.
_SHRINKAGE = 4


class Embed(Protocol):
    """Gives a unit vector for each phrase."""

    identity: str  # changes whenever the vectors would

    def __call__(self, phrases: Sequence[str], progress: Progress = ...) -> NDArray[Any]: ...


def products(rows: View, columns: View) -> Floats:
    """The dot product of each vector of `rows` with each vector of `columns`.

    Each result is exactly the same whichever other vectors are in the call.
    """
    if isinstance(rows, np.ndarray):  # BLAS rounding depends on the shape, so use float64
        return np.asarray(columns.astype(np.float64) @ rows.T, np.float32).T
    if columns.shape[0] <= _FEW_TEXTS:
        return _with_few(rows, columns)
    found = np.empty((columns.shape[0], rows.shape[0]), np.float32)

    def fill(start: int) -> None:
        found[start : start + _BATCH_SIZE] = _with_few(rows, columns[start : start + _BATCH_SIZE]).T

    in_parallel(fill, range(0, len(found), _BATCH_SIZE))
    return found.T


def _with_few(rows: View, texts: View) -> Floats:
    """`products` for a few texts. They use few terms, so a dense product over those is faster."""
    terms = np.unique(texts.indices)
    indexes = np.zeros(_BUCKETS, np.int32)  # all other terms map to column 0, which is empty
    indexes[terms] = np.arange(1, len(terms) + 1)

    def narrowed(view: View) -> View:
        columns = indexes.take(view.indices)
        return csr_array((view.data, columns, view.indptr), (view.shape[0], len(terms) + 1))

    return np.asarray(narrowed(rows) @ narrowed(texts).toarray("F").T)


def in_parallel(work: Callable[..., Result], *arguments: Iterable[Any]) -> list[Result]:
    """Map `work` over threads. This suits numpy and scipy, which release the GIL."""
    with ThreadPoolExecutor(_THREADS) as threads:
        return list(threads.map(work, *arguments))


@dataclass(frozen=True, slots=True)
class Vectors:
    views: tuple[View, ...]  # wording, then meaning if there is a model

    def take(self, rows: Ints | Sequence[int]) -> "Vectors":
        return Vectors(tuple(view[np.asarray(rows, np.int64)] for view in self.views))

    def likeness(self, other: "Vectors") -> Floats:
        """The likeness, from 0 to 1, of each of these phrases to each phrase of `other`."""
        return blend([products(*pair) for pair in zip(self.views, other.views, strict=True)])

    def nearest(self, other: "Vectors") -> tuple[Ints, Floats]:
        """For each phrase, the index of the first best match in `other`, and its likeness."""
        indexes = np.arange(other.views[0].shape[0])

        def among(some: Ints) -> tuple[Ints, Floats]:
            alike = self.likeness(other.take(some))
            best = alike.argmax(axis=1)
            return some[best], alike[np.arange(len(best)), best]

        found = in_parallel(among, np.split(indexes, indexes[_BATCH_SIZE::_BATCH_SIZE]))
        best, likeness = map(np.array, zip(*found, strict=True))
        return np.take_along_axis(best, likeness.argmax(axis=0)[None], 0)[0], likeness.max(axis=0)


def blend(by_view: Sequence[Floats]) -> Floats:
    return np.clip((1 - _MEANING_SHARE) * by_view[0] + _MEANING_SHARE * by_view[-1], 0, 1)


@dataclass(frozen=True, slots=True)
class Space:
    """A vector space fitted to one log.

    It gives more weight to rare terms (IDF), and to the embedding directions that separate routes.
    """

    idf: Floats
    centre: Floats | None = None
    axes: Floats | None = None

    @classmethod
    def fitted(
        cls, phrases: Sequence[str], routes: Ints, embed: Embed | None, progress: Progress
    ) -> tuple[Self, Vectors]:
        """The space fitted to the phrases, and their vectors in it. Route 0 means no route."""
        gists = list(map(gist_of, phrases))
        terms = _terms(gists)
        uses = sum(np.bincount(part.indices, minlength=_BUCKETS) for part in terms)
        space = cls((1 + np.log((1 + len(gists)) / (1 + uses))).astype(np.float32))
        if embed is None:
            return space, space._vectors(terms, None)
        raw = np.asarray(embed(gists, progress), np.float32)
        space = cls(space.idf, *_whitening(raw, routes))
        return space, space._vectors(terms, raw)

    def vectorise(self, texts: Sequence[str], embed: Embed | None) -> Vectors:
        return self._vectors(_terms(texts), embed(texts) if embed else None)

    def _vectors(self, terms: tuple[View, View], raw: Floats | None) -> Vectors:
        spelling, words = (_unit(_with_values(part, self.idf[part.indices])) for part in terms)
        wording = _unit(_SPELLING * spelling + _WORDS * words)
        if raw is None or self.centre is None or self.axes is None:
            return Vectors((wording,))
        return Vectors((wording, _unit(products(self.axes.T, raw - self.centre).T)))


def spellings_of(texts: Sequence[str]) -> View:
    """The character n-grams of each text, in the same columns as in a wording vector."""
    return _terms(texts)[0]


def _terms(texts: Sequence[str]) -> tuple[View, View]:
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


def _ones(columns: Ints, sizes: Ints | list[int], width: int = _BUCKETS) -> View:
    """A sparse matrix of ones, in which row i takes the next `sizes[i]` entries of `columns`."""
    starts = np.cumsum(np.append(0, sizes), dtype=np.int32)
    marks = np.ones(len(columns), np.float32)
    return csr_array((marks, columns.astype(np.int32), starts), (len(sizes), width))


def _unit(rows: View) -> View:
    scales = 1 / np.maximum(np.sqrt((rows**2).sum(axis=1)).astype(np.float32), 1e-9)
    if isinstance(rows, np.ndarray):
        return (scales[:, None] * rows).astype(np.float32)
    return _with_values(rows, rows.data * scales.repeat(np.diff(rows.indptr)))


def _with_values(rows: View, values: Floats) -> View:
    """The sparse matrix with new values. scipy's own scaling costs time even for empty columns."""
    return csr_array((values, rows.indices, rows.indptr), rows.shape)


def _whitening(raw: Floats, routes: Ints) -> tuple[Floats, Floats]:
    """The centre and projection that shrink the directions in which a route's requests vary."""
    size, width = raw.shape
    centre = 0.9 * raw.sum(axis=0) / (size + 20)
    member = csr_array((routes > 0, (routes, np.arange(size))), dtype=np.float32)
    means = member @ (raw - centre) / (member.sum(axis=1)[:, None] + 1)
    spread = raw - centre - means[routes]
    variances, axes = np.linalg.eigh(spread.T @ spread / size)
    floor = (_SHRINKAGE + width / size) * variances.mean() + 1e-9
    return centre, (axes / np.sqrt(variances + floor)).astype(np.float32)
