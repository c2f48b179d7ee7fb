"""A column of one-line texts. Decoding them all would take longer than the rest of a warm run."""

from collections.abc import Iterator, Sequence
from typing import Self, overload

import numpy as np
from numpy.typing import NDArray


class Texts(Sequence[str]):
    def __init__(self, block: NDArray[np.uint8], starts: NDArray[np.int64]) -> None:
        """`block` is UTF-8 with a newline after each text; `starts` ends with its length."""
        self.block, self.starts = block, starts

    @classmethod
    def of(cls, lines: Sequence[str]) -> Self:
        block = np.frombuffer("\n".join([*lines, ""]).encode(), np.uint8)
        return cls(block, np.append(0, np.flatnonzero(block == ord("\n")) + 1))

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __iter__(self) -> Iterator[str]:
        return iter(self[:])

    @overload
    def __getitem__(self, place: int) -> str: ...

    @overload
    def __getitem__(self, place: slice) -> list[str]: ...

    def __getitem__(self, place: int | slice) -> str | list[str]:
        chosen = range(len(self))[place]
        if isinstance(chosen, int):
            return self._decode(chosen, chosen + 1)[:-1]
        if chosen.step != 1:
            return [self[index] for index in chosen]
        return self._decode(chosen.start, chosen.stop).split("\n")[:-1]

    def _decode(self, first: int, stop: int) -> str:
        return str(self.block.data[self.starts[first] : self.starts[stop]], "utf-8")
