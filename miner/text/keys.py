"""Keys: phrases reduced to what matters when comparing them. A key is never shown."""

import hashlib
import re
import string
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from miner.text.vietnamese import with_accents

KEY_VERSION = 2

# Tokens are punctuation, which no typed word keeps.
NUMBER_TOKEN = "#"
URL_TOKEN = "^"
PATH_TOKEN = "~"
MASK_PREFIX = "*"  # then the kind, as in `*email`
WORDLESS_PREFIX = "!"  # then the punctuation, as in `!?`

# Control characters stand in for the tokens until the typed punctuation has gone.
_URL, _PATH, _MASK = "\x01", "\x02", "\x03"

_APOSTROPHES = "'‘’ʼ´"
_UNDECOMPOSED_LATIN = {"đ": "d", "ð": "d", "ı": "i", "ł": "l", "ø": "o", "ħ": "h"}
_MARK = re.compile(r"\[redacted(?:-([a-z0-9_-]{1,40}))?\]")
_URL_TEXT = re.compile(r"(?:(?<![a-z0-9+])[a-z][a-z0-9+]{0,19}://|\bwww\.)[!#-;=?-~]+")
_PATH_LIKE = re.compile(r"(?:\b[a-z]:(?=[/\\]))?[a-z0-9_.~$%@+*/\\\x03-]+")
_ROOTED = re.compile(r"(?:~|\.\.?|[a-z]:|\$\w+|%\w+%)/|/+[^/]+/")
_EXTENSION = re.compile(r"\.[a-z][a-z0-9]{0,7}$")
_SITE = re.compile(r"[a-z0-9.-]+\.(?:com|org|net|io|dev|ai|vn)/")
_USUAL_FOLDERS = frozenset({"src", "docs", "lib", "tests", "modules", "packages", "skills"})
# What the byte table cannot take: all but printable ASCII, a slash, a `[`, the dot of `www.`.
_SPECIAL_TO_WORD_END = re.compile(r"[^ -\-0-Z\]-~](?<![^wW]\.)[^ ]*")
_NUMBERS = re.compile(rb"# #(?: #)*")
_REPEATS = re.compile(r"(\D)\1+")
# Hebrew and Arabic vowel marks, which most writers leave out, and tatweel, which stretches a word.
_OPTIONAL_MARKS = re.compile("[\u0591-\u05c7\u0610-\u061a\u0640\u064b-\u065f\u0670]")
_HEBREW_OR_ARABIC = re.compile("[\u0590-\u06ff]")
# Not where it starts another word, such as 请假 (to ask for leave) or 請求書 (an invoice).
_PLEASE = re.compile("^[请請](?![假求客柬帖教])[问問]? ?(?=.)")


def key_of(phrase: str) -> str:
    return keys_of([phrase])[0]


def keys_of(phrases: Sequence[str]) -> list[str]:
    """The key of each phrase: words joined by single spaces. Only a blank phrase has none."""
    return [
        key if key != NUMBER_TOKEN and phrase.isascii() else _refined(key, phrase)
        for key, phrase in zip(rough_keys_of(phrases), phrases, strict=True)
    ]


def _refined(key: str, phrase: str) -> str:
    if key == NUMBER_TOKEN:
        return _wordless_key(phrase)
    if _HEBREW_OR_ARABIC.search(key):
        bare = _OPTIONAL_MARKS.sub("", unicodedata.normalize("NFD", key))
        key = " ".join(unicodedata.normalize("NFC", bare).split()) or key
    return with_accents(_PLEASE.sub("", key), phrase)


def rough_key_of(phrase: str) -> str:
    return rough_keys_of([phrase])[0]


def rough_keys_of(phrases: Sequence[str]) -> list[str]:
    """Keys with no Latin accents and no digits at all. Cases of key version 1 hold these."""
    if not phrases:
        return []
    # Most phrases need only the byte table, which runs once over all of them.
    prepared = [
        phrase
        if phrase.isascii()
        and phrase.isprintable()
        and not ("/" in phrase or "[" in phrase or "\\" in phrase)
        and not ("." in phrase and ("w." in phrase or "W." in phrase))
        else _prepare(phrase)
        for phrase in phrases
    ]
    blob = "\n".join(prepared).encode().translate(_BYTE_TABLE, b"'")
    blob = _NUMBERS.sub(b"#", _without_repeats(blob))
    keys = list(map(str.strip, blob.decode().split("\n")))
    if all(keys):
        return keys
    return [key or _wordless_key(phrase) for key, phrase in zip(keys, phrases, strict=True)]


def key_digest(key: str) -> str:
    """Sixteen hex digits that stand for a key where its text must not be kept."""
    return hashlib.sha256(key.encode()).hexdigest()[:16]


def digests_of(phrase: str) -> frozenset[str]:
    """Every digest by which the phrase may be on record, whatever the key version."""
    return frozenset(map(key_digest, {key_of(phrase), rough_key_of(phrase)}))


def _without_repeats(blob: bytes) -> bytes:
    """Shorten each run of spaces or number tokens to one; a regex pays for every run."""
    for once in (b" ", NUMBER_TOKEN.encode()):
        while len(shorter := blob.replace(2 * once, once)) < len(blob):
            blob = shorter
    return blob


def _prepare(phrase: str) -> str:
    """Ready a phrase for the byte table. Even in a pasted document few words need anything."""
    pieces, done = [], 0
    for special in _SPECIAL_TO_WORD_END.finditer(phrase):
        start = phrase.rfind(" ", done, special.start()) + 1
        pieces += [phrase[done:start], _prepare_word(phrase[start : special.end()])]
        done = special.end()
    return "".join(pieces) + phrase[done:]


@lru_cache(maxsize=2**14)
def _prepare_word(word: str) -> str:
    """Fold a word and put stand-ins for its URLs, paths and masked details."""
    if word.isascii() and word.isprintable():
        text = word.lower()
    else:
        text = unicodedata.normalize("NFC", word.translate(_FOLDED))
    if "://" in text or "www." in text:
        text = _URL_TEXT.sub(f" {_URL} ", text)
    if "[" in text:
        text = _MARK.sub(_mark_token, text)
    if "/" in text or "\\" in text:
        text = _PATH_LIKE.sub(_path_token, text)
    return text.replace(_MASK, f" {_MASK}")


def _mark_token(mark: re.Match[str]) -> str:
    # No space yet, so that a mark inside a path leaves the path whole; the dash becomes one.
    return _MASK + re.sub("[_-]", "", mark[1] or "") + "-"


def _path_token(match: re.Match[str]) -> str:
    text = match[0].replace("\\", "/").rstrip(".")
    if "/" not in text or not text.strip("/.0123456789-"):  # 1/2 and 24/12/2026 are numbers
        return match[0]
    if _SITE.match(text):
        return f" {_URL} "
    # Words with slashes between them (and/or, read/write/delete) need more to be a path.
    is_path = (
        _ROOTED.match(text)
        or _EXTENSION.search(text)
        or text.partition("/")[0] in _USUAL_FOLDERS
        or (text.count("/") > 1 and not text.replace("/", "").isalpha())
    )
    return f" {_PATH} " if is_path else match[0]


def _wordless_key(phrase: str) -> str:
    """Keep `?` apart from `...`, and `6/6` from `78.72`, which would otherwise share a key."""
    signs = "".join(filter(str.isprintable, unicodedata.normalize("NFKC", phrase)))
    signs = _REPEATS.sub(r"\1", signs.replace(" ", ""))
    return WORDLESS_PREFIX + signs if signs else ""


def _fold(char: str) -> str:
    if char in _APOSTROPHES:
        return "'"
    decomposed = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", char).casefold())
    return "".join(map(_fold_part, decomposed))


def _fold_part(char: str) -> str:
    if char.isascii():
        return char if char.isprintable() else " "
    category = unicodedata.category(char)
    is_accent = "\u0300" <= char <= "\u036f"  # other scripts' vowel signs lie outside this block
    is_emoji_style = char in "\ufe0e\ufe0f\u20e3" or "\U0001f3fb" <= char <= "\U0001f3ff"
    if is_accent or is_emoji_style or category == "Cf" or char in _APOSTROPHES:
        return ""
    if category == "Nd":
        return "0"
    if category in ("So", "Cn"):  # emoji, and those newer than this Python
        return f" {char} "
    return _UNDECOMPOSED_LATIN.get(char, char) if category[0] in "LMN" else " "


class _FoldedCharacters(dict[int, str]):
    """A table for `str.translate` that fills itself."""

    def __missing__(self, code: int) -> str:
        folded = self[code] = _fold(chr(code))
        return folded


def _byte_table() -> bytes:
    kept = {"\n": "\n", _URL: URL_TOKEN, _PATH: PATH_TOKEN, _MASK: MASK_PREFIX}
    kept |= {letter: letter.lower() for letter in string.ascii_letters}
    kept |= dict.fromkeys(string.digits, NUMBER_TOKEN)
    return bytes(ord(kept.get(chr(code), " ")) if code < 128 else code for code in range(256))


_FOLDED = _FoldedCharacters()
_BYTE_TABLE = _byte_table()


def one_line(text: str) -> str:
    """Turn each line break that `str.splitlines` knows, tab and NUL into a space, and strip."""
    return " ".join(text.splitlines()).replace("\t", " ").replace("\x00", " ").strip()
