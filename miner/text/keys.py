"""Keys: phrases reduced to what matters when comparing them. A key is never shown."""

import hashlib
import re
import string
import unicodedata
from collections.abc import Sequence

KEY_VERSION = 1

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
_NUMBERS = re.compile(rb"# #(?: #)*")
_REPEATS = re.compile(r"(.)\1+")


def key_of(phrase: str) -> str:
    return keys_of([phrase])[0]


def keys_of(phrases: Sequence[str]) -> list[str]:
    """The key of each phrase: words joined by single spaces. Only a blank phrase has none."""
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


def _without_repeats(blob: bytes) -> bytes:
    """Shorten each run of spaces or number tokens to one; a regex pays for every run."""
    import numpy as np

    codes = np.frombuffer(blob, np.uint8)
    keep = (codes != ord(" ")) & (codes != ord(NUMBER_TOKEN))
    keep[:1] = True
    keep[1:] |= codes[1:] != codes[:-1]
    return bytes(codes[keep])


def _prepare(phrase: str) -> str:
    """Fold one phrase and put stand-ins for its URLs, paths and masked details."""
    if phrase.isascii() and phrase.isprintable():
        text = phrase.lower()
    else:
        text = unicodedata.normalize("NFC", phrase.translate(_FOLDED))
    if "://" in text or "www." in text:
        text = _URL_TEXT.sub(f" {_URL} ", text)
    if "[" in text:
        text = _MARK.sub(_mark_token, text)
    if "/" in text or "\\" in text:
        text = " ".join(
            [
                _PATH_LIKE.sub(_path_token, word) if "/" in word or "\\" in word else word
                for word in text.split(" ")
            ]
        )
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
    """Keep `?` apart from `...`, which would otherwise share the empty key."""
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
