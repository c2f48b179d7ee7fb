"""Graded likeness of phrases: TF-IDF of their wording and, given a model, their meaning."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from miner.evidence.tables import Floats, Ints
from miner.query import Progress, no_progress
from miner.ranking.meaning import Lens
from miner.ranking.ngrams import Ngrams, ngrams_of
from miner.ranking.sparse import Matrix, Sparse

Arrays = dict[str, NDArray[Any]]

# The part of likeness that comes from the embeddings, when there are any.
MEANING_SHARE = 0.5
_PARTS = ("words", "grams", "terms")


class Embed(Protocol):
    """Gives a unit vector for each phrase."""

    identity: str  # changes whenever the vectors would

    def __call__(self, phrases: Sequence[str], progress: Progress = ...) -> NDArray[Any]: ...


@dataclass(frozen=True, slots=True)
class Vectors:
    wording: Sparse
    meaning: Matrix  # no columns without a model

    def take(self, rows: Ints) -> "Vectors":
        return Vectors(self.wording.take(rows), self.meaning[rows])

    def likeness(self, other: "Vectors") -> Floats:
        """From 0 to 1, for each phrase here and each phrase of `other`."""
        both = self.wording.products(other.wording) + self.meaning @ other.meaning.T
        return np.clip(both, 0, 1)


@dataclass(frozen=True, slots=True)
class Space:
    """The leader of every cluster as a vector, and the weights that place other phrases."""

    vocabulary: Ints  # the hashes seen in the log, sorted; a column is a place in it
    rarity: Floats  # the IDF of each
    ngrams: Ngrams
    meaning: Matrix
    lens: Lens
    embed: Embed | None

    @classmethod
    def from_phrases(
        cls, raw: Matrix, keys: Sequence[str], lens: Lens, embed: Embed | None
    ) -> "Space":
        """`raw` holds the phrases' embeddings."""
        found = ngrams_of(keys)
        uses = np.bincount(found.words.column, minlength=found.grams.height)[found.grams.row]
        hashes = np.concatenate([found.grams.column, found.terms.column])
        vocabulary, column = np.unique(hashes, return_inverse=True)
        seen = np.bincount(column, np.concatenate([uses, found.terms.value]))
        rarity = _rarity(np.minimum(seen, len(keys)), len(keys))
        ngrams = _weighted(found, column, rarity[column], embed)
        return cls(vocabulary, rarity, ngrams, _meaning(raw, lens), lens, embed)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]], embed: Embed | None) -> "Space":
        parts = (
            Sparse(
                arrays[f"{part}_row"],
                arrays[f"{part}_column"],
                arrays[f"{part}_value"],
                int(height),
            )
            for part, height in zip(_PARTS, arrays["heights"], strict=True)
        )
        vocabulary, rarity = arrays["vocabulary"], arrays["rarity"]
        lens = Lens(arrays["centre"], arrays["axes"])
        return cls(vocabulary, rarity, Ngrams(*parts), arrays["meaning"], lens, embed)

    def to_arrays(self) -> Arrays:
        parts: dict[str, Sparse] = {part: getattr(self.ngrams, part) for part in _PARTS}
        return {
            "vocabulary": self.vocabulary,
            "rarity": self.rarity,
            "meaning": self.meaning,
            "centre": self.lens.centre,
            "axes": self.lens.axes,
            "heights": np.array([part.height for part in parts.values()]),
            **{
                f"{name}_{field}": getattr(part, field)
                for name, part in parts.items()
                for field in ("row", "column", "value")
            },
        }

    def of_clusters(self, clusters: Ints) -> Vectors:
        spelling = self.ngrams.words.take(clusters).times(self.ngrams.grams)
        return Vectors(spelling.plus(self.ngrams.terms.take(clusters)), self.meaning[clusters])

    def of_phrases(self, phrases: Sequence[str], keys: Sequence[str]) -> Vectors:
        found = ngrams_of(keys)
        hashes = np.concatenate([found.grams.column, found.terms.column])
        place = np.searchsorted(self.vocabulary, hashes)
        known = np.append(self.vocabulary, -1)[place] == hashes
        unseen = _rarity(np.zeros(1), len(self.meaning))
        rarity = np.where(known, np.append(self.rarity, 0)[place], unseen)
        column = np.where(known, place, len(self.vocabulary) + hashes)
        ngrams = _weighted(found, column, rarity, self.embed)
        meaning = _meaning(embedded(phrases, self.embed), self.lens)
        return Vectors(ngrams.words.times(ngrams.grams).plus(ngrams.terms), meaning)

    def likeness_to_all(self, phrases: Vectors) -> Floats:
        """How like the sum of these phrases each cluster is, in one pass over the log."""
        size, wording = len(self.vocabulary), phrases.wording
        total = np.bincount(np.minimum(wording.column, size), wording.value, size + 1)
        summed = total.astype(np.float64)
        found = self.ngrams.words.dot(self.ngrams.grams.dot(summed)) + self.ngrams.terms.dot(summed)
        found += self.meaning @ phrases.meaning.sum(axis=0)
        return found / float(np.sqrt(max(phrases.likeness(phrases).sum(), 1)))


def _rarity(seen: NDArray[Any], phrases: int) -> Floats:
    return np.asarray(1 + np.log((1 + phrases) / (1 + seen)), np.float64)


def _weighted(found: Ngrams, column: Ints, rarity: Floats, embed: Embed | None) -> Ngrams:
    """Characters and words get equal shares of each phrase's length."""
    share = (1 - MEANING_SHARE if embed else 1) / 2
    split = len(found.grams.column)
    grams = replace(found.grams, column=column[:split], value=rarity[:split])
    terms = replace(found.terms, column=column[split:], value=rarity[split:])
    # Words of one phrase seldom share an n-gram, so their squared lengths are simply added.
    spelling = found.words.dot(grams.row_sums(grams.value**2))
    wording = terms.row_sums(terms.value**2)
    return Ngrams(
        replace(found.words, value=np.sqrt(share / spelling[found.words.row])),
        grams,
        replace(terms, value=terms.value * np.sqrt(share / wording[terms.row])),
    )


def embedded(
    phrases: Sequence[str], embed: Embed | None, progress: Progress = no_progress
) -> Matrix:
    if embed is None:
        return np.zeros((len(phrases), 0), np.float32)
    return np.asarray(embed(phrases, progress), np.float32)


def _meaning(raw: Matrix, lens: Lens) -> Matrix:
    return lens.focus(raw) * np.float32(MEANING_SHARE**0.5)
