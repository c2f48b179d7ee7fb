"""Sparse rows in plain numpy: importing scipy takes longer than ranking a skill."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from miner.evidence.tables import Floats, Ints

Matrix = NDArray[np.float32]

_ROWS_AT_ONCE = 128  # bounds the memory of a join


@dataclass(frozen=True)
class Sparse:
    """Entries sorted by row. A row may name a column twice; the values then add up."""

    row: Ints
    column: Ints
    value: Floats
    height: int

    def row_sums(self, of_entries: Floats) -> Floats:
        return np.bincount(self.row, of_entries, self.height).astype(np.float64)

    def dot(self, vector: Floats) -> Floats:
        return self.row_sums(self.value * vector[self.column])

    def take(self, rows: Ints) -> "Sparse":
        place, entry = _matches(self.row, rows)
        return Sparse(place, self.column[entry], self.value[entry], len(rows))

    def times(self, other: "Sparse") -> "Sparse":
        picked = other.take(self.column)
        value = self.value[picked.row] * picked.value
        return Sparse(self.row[picked.row], picked.column, value, self.height)

    def plus(self, other: "Sparse") -> "Sparse":
        row = np.concatenate([self.row, other.row])
        order = np.argsort(row, kind="stable")
        column = np.concatenate([self.column, other.column])[order]
        value = np.concatenate([self.value, other.value])[order]
        return Sparse(row[order], column, value, self.height)

    def products(self, other: "Sparse") -> Floats:
        """The dot product of each row here with each row of `other`."""
        column, row, value = other._by_column
        found = np.zeros((self.height, other.height))
        for start in range(0, self.height, _ROWS_AT_ONCE):
            block = self.take(np.arange(start, min(start + _ROWS_AT_ONCE, self.height)))
            mine, theirs = _matches(column, block.column)
            found[start : start + block.height] = np.bincount(
                block.row[mine] * other.height + row[theirs],
                block.value[mine] * value[theirs],
                block.height * other.height,
            ).reshape(block.height, other.height)
        return found

    @cached_property
    def _by_column(self) -> tuple[Ints, Ints, Floats]:
        order = np.argsort(self.column, kind="stable")
        return self.column[order], self.row[order], self.value[order]


def _matches(ordered: Ints, wanted: Ints) -> tuple[Ints, Ints]:
    """Every pair of places, in `wanted` and in `ordered`, that hold the same value."""
    first = np.searchsorted(ordered, wanted)
    count = np.searchsorted(ordered, wanted, side="right") - first
    place = np.repeat(np.arange(len(wanted)), count)
    return place, np.arange(len(place)) + np.repeat(first - np.cumsum(count) + count, count)
