"""Masking text where it enters the program.

Logs are masked by `miner`. Every other reader masks what it returns: the catalog masks fixture
rows, trigger sets and scenarios; routers mask their answers; the state files' readers mask stored
phrases; and a review masks what the user types. So a field is masked unless its name starts with
`unmasked_`. The exceptions are the author's own documents, which are edited in place:
`Skill.fixture`, descriptions and trees.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from authoring.fixtures.edit import as_written
from miner.text.keys import one_line

if TYPE_CHECKING:
    from miner.text.masking import Masker

_ONLY_WORDS = re.compile("[a-z]{1,15}(?:-[a-z]{1,15})*")


class Mask:
    """Masks text with the built-in detectors and the user's patterns.

    They are slow to load, so they are loaded on first use.
    """

    def __init__(self, patterns: Sequence[tuple[str, str]] = ()) -> None:
        self._patterns = patterns

    @cached_property
    def masker(self) -> Masker:
        from miner.text.masking import Masker

        return Masker(self._patterns)

    def __call__(self, text: str) -> str:
        return self.masker.mask(text)

    def phrase(self, text: str) -> str:
        """Mask a phrase, including sensitive data that appears once it is put on a fixture line."""
        masked = self(text)
        if (written := as_written(masked)) != masked and (again := self(written)) != written:
            return again
        return masked

    def typed(self, text: str) -> str:
        """A phrase that the user typed, masked and on one line."""
        return one_line(self.phrase(text))


BUILT_IN_MASK = Mask()


def masked_name(name: str) -> str:
    """A skill's name, masked by the built-in detectors only, not by the user's patterns."""
    return name if _ONLY_WORDS.fullmatch(name) else BUILT_IN_MASK(name)
