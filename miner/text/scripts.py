"""Compares keys in non-Latin scripts, where the verb may be anywhere and spaces may be absent.

The verb cannot be singled out, so two keys may differ only in polite words ("please") and isolated
typos. A different Chinese character never counts as a typo.
"""

import re
import unicodedata
from collections.abc import Iterator

from rapidfuzz.distance import OSA, Levenshtein

_HAN = "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_LETTERS = f"\u0370-\u1dff\u1f00-\u1fff\u3040-\u31ff\ua000-\ud7ff{_HAN}"
_OF_OTHER_SCRIPTS = re.compile(f"[{_LETTERS}]+")
_HAN_CHARACTER = re.compile(f"[{_HAN}]")
_HIRAGANA = re.compile("[\u3041-\u3096]")
_DOUBLED = re.compile(rf"([{_HAN}])\1")

# Polite words and particles: first those attached to another word, then those written separately.
_FILLER_WORDS = re.compile(
    "[帮幫给給]我|麻[烦煩]|[谢謝]{2}|一下|[这這那一][个個份些]|[请請的得地了吧呢啊呀吗嗎嘛]"
    "|(?:くだ|下)さい|お(?:願|ねが)いします|です|ます"
    r"|주세요|주십시오|줘|좀|[요을를은는]\b"
    "|ครับ|ค่ะ|คะ|หน่อย|ช่วย|กรุณา|นะ|ด้วย"
    "|(?<![^ ])(?:пожалуйста|мне|من فضلك|لو سمحت|رجاء|لي|בבקשה|לי|את|कृपया)(?![^ ])"
)
# Words where one letter makes a negation or an opposite: เปิด is "open" and ปิด is "close".
_REVERSING_WORDS = (
    *("เปิด", "オフ", "るな", " вы", " не ", " न "),
    *(" لا ", " ولا ", " لن ", " لم ", " نمی", " نکن", " לא ", " אל "),
)
_MIN_TYPO_GAP = 3  # edits with fewer letters than this between them count as one change


def latin_part(key: str) -> str:
    return " ".join(_OF_OTHER_SCRIPTS.sub(" ", key).split())


def other_scripts_differ(first: str, second: str) -> bool:
    if any(f" {first} ".count(word) != f" {second} ".count(word) for word in _REVERSING_WORDS):
        return True
    return not all(_is_typo(*change) for change in _changes(_letters(first), _letters(second)))


def _letters(key: str) -> str:
    letters = "".join(_OF_OTHER_SCRIPTS.findall(_FILLER_WORDS.sub("", key)))
    # NFD splits a Korean syllable into the two or three letters typed, as a typo affects only one.
    return unicodedata.normalize("NFD", _DOUBLED.sub(r"\1", letters))


def _changes(first: str, second: str) -> Iterator[tuple[str, str]]:
    """Each stretch of text that differs, as a pair of its text in `first` and in `second`."""
    before = after = ""
    for step in Levenshtein.opcodes(first, second):
        if step.tag == "equal" and step.src_end - step.src_start >= _MIN_TYPO_GAP:
            yield before, after
            before = after = ""
        else:
            before += first[step.src_start : step.src_end]
            after += second[step.dest_start : step.dest_end]
    yield before, after


def _is_typo(before: str, after: str) -> bool:
    if _HIRAGANA.fullmatch(before) and _HIRAGANA.fullmatch(after):
        return False  # あげて is "raise" and さげて is "lower"
    characters, others = (sorted(_HAN_CHARACTER.findall(text)) for text in (before, after))
    return characters == others and OSA.distance(before, after) <= 1
