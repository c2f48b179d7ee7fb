"""Matches a name to a known one that differs only in case, or in how its words are joined."""

import re
from collections import defaultdict
from collections.abc import Mapping

_BETWEEN_WORDS = re.compile(r"[\s_-]+|(?<=[a-z])(?=[A-Z])")


def _dashed(name: str) -> str:
    return _BETWEEN_WORDS.sub("-", name).casefold()


_FORMS = (str.casefold, _dashed)  # the stricter match is tried first


class Spelling:
    def __init__(self, known: Mapping[str, str]) -> None:
        """`known` maps each name to the skill that it refers to."""
        self._known = known
        self._alike: list[dict[str, list[str]]] = [defaultdict(list) for _ in _FORMS]
        for form, alike in zip(_FORMS, self._alike, strict=True):
            for name in sorted(known):
                alike[form(name)].append(name)

    def of(self, name: str) -> str:
        """The known name that matches, or `name` itself if none does or it is ambiguous."""
        if name in self._known:
            return name
        for form, alike in zip(_FORMS, self._alike, strict=True):
            if found := alike.get(form(name)):
                return found[0] if len({self._known[each] for each in found}) == 1 else name
        plugin, _, bare = name.rpartition(":")
        return f"{plugin}:{self.of(bare)}" if plugin else name
