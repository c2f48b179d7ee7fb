"""Vietnamese keys. Accents distinguish words (dùng is "use", dừng "stop") but are often omitted."""

import re
import unicodedata
from collections import defaultdict, deque

_TILDE, _HOOK = "\u0303", "\u0309"
_TONES = f"\u0300\u0301{_TILDE}{_HOOK}\u0323"
_PLAIN = {"đ": "d"} | {
    unicodedata.normalize("NFC", vowel + tone): unicodedata.normalize("NFD", vowel)[0]
    for vowel in "aăâeêioôơuưy"
    for tone in ("", *_TONES)
    if not (vowel + tone).isascii()
}
_TO_PLAIN = str.maketrans(_PLAIN)
_ACCENTED = re.compile(f"[{''.join(_PLAIN)}]", re.IGNORECASE)
# Identifies Vietnamese: a letter that other languages lack, or a syllable that is rare in them.
_VIETNAMESE = re.compile(
    r"[ơưạ-ỹ]|\bđ|\b(?:[ckgnpt]h|ngh?|gi|qu|tr|[bcdghklmnrstvx])"
    rf"[ou]?{_ACCENTED.pattern}(?:ch|ng|nh|[cmnpty])\b"
)
_WORD = re.compile(r"[^\W\d_]+")
_FILLER_WORDS = frozenset({"nhé", "nha", "ạ", "đi", "này", "đó", "giúp", "giùm", "tôi", "mình"})
_NEGATIONS = ("đừng", "chẳng", "chớ")  # without their accents, these are everyday words


def without_accents(key: str) -> str:
    return key if key.isascii() else key.translate(_TO_PLAIN)


def with_accents(key: str, phrase: str) -> str:
    """The key with the accents that were typed, if the phrase is Vietnamese."""
    text = unicodedata.normalize("NFC", phrase)
    if not (_ACCENTED.search(text) and _VIETNAMESE.search(text := text.lower())):
        return key
    typed: defaultdict[str, deque[str]] = defaultdict(deque)
    for word in _WORD.findall(text):
        typed[without_accents(word)].append(word)
    return " ".join(typed[word].popleft() if typed[word] else word for word in key.split())


def differ_only_in_accents(first: str, second: str) -> bool:
    """Whether two keys are the same request, typed with more or fewer accents."""
    return without_accents(first) == without_accents(second) and all(
        map(_accents_agree, first.split(), second.split())
    )


def syllables_differ(first: str, second: str) -> bool:
    """Whether both keys have accents, and a word was replaced or a negation added."""
    if not (_ACCENTED.search(first) and _ACCENTED.search(second)):
        return False
    words, others = first.split(), second.split()
    gone, new = _unmatched(words, others), _unmatched(others, words)
    is_replaced = bool(gone and new) and "".join(gone) != "".join(new)  # not just a lost space
    return is_replaced or any(word in _NEGATIONS for word in gone + new)


def _unmatched(words: list[str], others: list[str]) -> list[str]:
    changed = set(others).difference(words)
    return [
        word
        for word in words
        if word not in others
        and word not in _FILLER_WORDS
        and not any(_is_typo(word, other) for other in changed)
    ]


def _is_typo(word: str, other: str) -> bool:
    from rapidfuzz.distance import OSA  # imported late, as `keys` loads this module at startup

    edits = OSA.distance(without_accents(word), without_accents(other))
    return edits <= 1 and _accents_agree(word, other)


def _accents_agree(word: str, other: str) -> bool:
    if word.isascii() or other.isascii():
        return True
    (shapes, tone), (other_shapes, other_tone) = _accents(word), _accents(other)
    return shapes == other_shapes and (tone == other_tone or not (tone and other_tone))


def _accents(word: str) -> tuple[set[str], set[str]]:
    """The word's letter marks and its tone marks, whichever letter they are on.

    The hook and the tilde count as the same tone, since people often mix them up.
    """
    marks = {c for c in unicodedata.normalize("NFD", word).replace(_TILDE, _HOOK) if c > "z"}
    return marks.difference(_TONES), marks.intersection(_TONES)
