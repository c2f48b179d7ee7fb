"""Keys as hashed n-grams: 3 to 5 characters inside a word, single words and pairs of words."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from miner.evidence.tables import Ints
from miner.ranking.sparse import Sparse

_GRAM_SIZES = (3, 4, 5)
# A pasted document is judged by its opening.
_MOST_CHARACTERS = 400
_MIX = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True, slots=True)
class Ngrams:
    """Character n-grams are listed once a word, not once a key: a fifth of the entries."""

    words: Sparse  # key by word
    grams: Sparse  # word by character n-gram
    terms: Sparse  # key by word or pair of words


def ngrams_of(keys: Sequence[str]) -> Ngrams:
    split = [key[:_MOST_CHARACTERS].split() for key in keys]
    running = list(chain.from_iterable(split))
    number = {word: place for place, word in enumerate(dict.fromkeys(running))}
    word = np.fromiter(map(number.__getitem__, running), np.int64, len(running))
    row = np.repeat(np.arange(len(keys)), np.fromiter(map(len, split), np.int64, len(keys)))

    grams, word_hashes = _spell(list(number))
    hashes = word_hashes[word]
    paired = row[1:] == row[:-1]
    pairs = _mixed(_mixed(hashes[:-1]) + hashes[1:])[paired]
    terms = _present(
        np.concatenate([row, row[1:][paired]]),
        _columns(np.concatenate([hashes, pairs])),
        len(keys),
    )
    return Ngrams(_present(row, word, len(keys)), grams, terms)


def _spell(words: list[str]) -> tuple[Sparse, NDArray[np.uint64]]:
    """The character n-grams of each word, and a hash of the whole word."""
    text = "".join(f" {word} " for word in words).encode("utf-32-le", "replace")
    letters = np.frombuffer(text, np.uint32).astype(np.uint64)
    lengths = np.fromiter(map(len, words), np.int64, len(words)) + 2
    owner = np.repeat(np.arange(len(words)), lengths)

    rows, columns = [], []
    rolling = _mixed(letters)
    for size in range(2, max(_GRAM_SIZES) + 1):
        rolling = _mixed(rolling[:-1] + letters[size - 1 :])
        if size in _GRAM_SIZES:
            first = owner[: len(rolling)]
            inside = first == owner[size - 1 :]
            rows.append(first[inside])
            columns.append(_columns(rolling[inside]))

    starts = np.cumsum(lengths) - lengths
    position = (np.arange(len(letters)) - starts[owner]).astype(np.uint64)
    whole = np.add.reduceat(_mixed(_mixed(letters) + position), starts)
    return _present(np.concatenate(rows), np.concatenate(columns), len(words)), whole


def _mixed(values: NDArray[np.uint64]) -> NDArray[np.uint64]:
    product: NDArray[np.uint64] = values * _MIX
    product ^= product >> np.uint64(32)
    return product


def _columns(hashes: NDArray[np.uint64]) -> Ints:
    return (hashes >> np.uint64(33)).astype(np.int64)


def _present(row: Ints, column: Ints, height: int) -> Sparse:
    """A one for each distinct pair: saying a word twice adds nothing."""
    cells = np.sort(row << 32 | column)
    cells = cells[np.diff(cells, prepend=-1) != 0]
    return Sparse(cells >> 32, cells & 0xFFFFFFFF, np.ones(len(cells)), height)
