"""The keys of every review. A key has one name and one meaning, in whichever prompt it is offered.

The digits 1 to 9 choose from a numbered list.
"""

from collections.abc import Collection
from typing import NamedTuple


class ReviewKey(NamedTuple):
    key: str
    name: str
    meaning: str


KEYS = (
    ReviewKey("0", "no skill", "no skill should take it"),
    ReviewKey("f", "find", "it belongs to a skill that you find by name"),
    ReviewKey("g", "good route", "it went where it belongs; a label, and no test"),
    ReviewKey("p", "positive", "a test that it must route to this skill"),
    ReviewKey("n", "negative", "a test that it must not; you say where it belongs"),
    ReviewKey("a", "ambiguous", "no one route is right; not offered again"),
    ReviewKey("r", "reject", "not worth a test; not offered again"),
    ReviewKey("y", "yes", "agree to what is proposed"),
    ReviewKey("s", "skip", "leave it undecided"),
    ReviewKey("e", "edit", "change the text, such as to shorten a phrase"),
    ReviewKey("v", "variant", "use another variant as the phrase"),
    ReviewKey("x", "split", "decide on one variant by itself"),
    ReviewKey("t", "trigger set", "keep a long prompt whole, in the skill's trigger set"),
    ReviewKey("l", "label only", "keep your answer on a long prompt, and make no test"),
    ReviewKey("o", "own phrase", "type a phrase of your own"),
    ReviewKey("c", "create", "start a draft skill from this topic"),
    ReviewKey("i", "ignore", "hide this topic for good; again, to bring it back"),
    ReviewKey("m", "more", "show what is hidden, such as the rest of a request"),
    ReviewKey("/", "search", "search the log for words"),
    ReviewKey("j", "jump", "leave the rest of this queue or search for later"),
    ReviewKey("u", "undo", "take back the last step"),
    ReviewKey("b", "back", "go back without deciding"),
    ReviewKey("q", "finish", "stop; no fixture changes until you confirm"),
    ReviewKey("w", "write", "write the picks or the description to their files"),
    ReviewKey("k", "keep for later", "keep them unwritten, for the next run"),
    ReviewKey("d", "discard", "drop the picks or the description"),
    ReviewKey("?", "help", "show this list"),
)

# What a person who presses a key that is not offered is likely to want, the likeliest first.
_MISTAKEN_FOR = {"n": "0s", "r": "g", "k": "p", "c": "y", "w": "t", "t": "m", "v": "m", "a": "s"}


def named(keys: str) -> dict[str, str]:
    """Each of these keys with its name, in the order given."""
    names = {one.key: one.name for one in KEYS}
    return {key: names[key] for key in keys}


def corrections(offered: Collection[str]) -> dict[str, str]:
    """What to tell a person who presses one of the keys that are mistaken for an offered one."""
    meant = {
        key: next((other for other in others if other in offered), "")
        for key, others in _MISTAKEN_FOR.items()
        if key not in offered
    }
    return {
        key: f'{key} does nothing here. For "{named(other)[other]}", press {other}.'
        for key, other in meant.items()
        if other
    }
