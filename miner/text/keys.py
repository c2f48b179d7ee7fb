"""Keys: phrases reduced to what matters when comparing them. A key is never shown."""

import hashlib
import re
import string
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from miner.text.vietnamese import with_accents

KEY_VERSION = 3

# Tokens are punctuation characters. Typed punctuation is removed, so the two cannot be confused.
NUMBER_TOKEN = "#"
URL_TOKEN = "^"  # then the host, as in `^github.com`
PATH_TOKEN = "~"  # then the file type, as in `~pdf`
MASK_PREFIX = "*"  # then the kind, as in `*email`
WORDLESS_PREFIX = "!"  # then the punctuation, as in `!?`

# Control characters are placeholders for the tokens until the typed punctuation has been removed.
_URL, _PATH, _MASK, _HOST_DOT = "\x01", "\x02", "\x03", "\x04"

_APOSTROPHES = "'‘’ʼ´"
_UNDECOMPOSED_LATIN = {"đ": "d", "ð": "d", "ı": "i", "ł": "l", "ø": "o", "ħ": "h"}
_MARK = re.compile(r"\[redacted(?:-([a-z0-9_-]{1,40}))?\]")
_URL_TEXT = re.compile(r"(?:(?<![a-z0-9+])[a-z][a-z0-9+]{0,19}://|\bwww\.)[!#-;=?-~]+")
_PATH_LIKE = re.compile(r"(?:\b[a-z]:(?=[/\\]))?[a-z0-9_.~$%@+*/\\\x03-]+")
_ROOTED = re.compile(r"(?:~|\.\.?|[a-z]:|\$\w+|%\w+%)/|/+[^/]+/")
_EXTENSION = re.compile(r"\.[a-z][a-z0-9]{0,7}$")
_FILE_TYPE = re.compile(r"(?:(?<=\.)[a-z][a-z0-9]{0,7}|(?<=/)(?:docker|make|just|gem)file)$")
_URL_PARTS = re.compile(
    r"(?:https?://|([a-z0-9+]+://))?(?:[^/?#]*@)?(?:www\.)?([a-z0-9.-]*)([^?#]*)"
)
_SITE = re.compile(r"[a-z0-9.-]+\.(?:com|org|net|io|dev|ai|vn)/")
_COMMON_FOLDERS = frozenset({"src", "docs", "lib", "tests", "modules", "packages", "skills"})
# Matches from a character that `_BYTE_TABLE` cannot handle to the end of its word. Such characters
# are slashes, `[`, the dot of `www.`, and anything that is not printable ASCII.
_SPECIAL_TO_WORD_END = re.compile(r"[^ -\-0-Z\]-~](?<![^wW]\.)[^ ]*")
_NUMBERS = re.compile(rb"# #(?: #)*")
# Names such as C++ and mp3 are spelled out, since a key drops the symbol or digit that identifies
# them. Each pattern starts with literal text, which `re` finds quickly.
_SPELLED_OUT = (
    (re.compile(rb"\+\+(?<=[a-z]\+\+)(?![a-z+])"), b"pp"),
    (re.compile(rb"#(?<=(?<![a-z0-9])[cf]#)(?![a-z#])"), b"sharp"),
    (re.compile(rb"mp3(?<![a-z]mp3)(?![0-9])"), b"mpthree"),
    (re.compile(rb"mp4(?<![a-z]mp4)(?![0-9])"), b"mpfour"),
)
_REPEATS = re.compile(r"(\D)\1+")
# Hebrew and Arabic vowel marks, which most writers leave out, and tatweel, which stretches a word.
_OPTIONAL_MARKS = re.compile("[\u0591-\u05c7\u0610-\u061a\u0640\u064b-\u065f\u0670]")
_HEBREW_OR_ARABIC = re.compile("[\u0590-\u06ff]")
# A leading Chinese "please", unless the character starts another word, such as 请假 (to ask for
# leave) or 請求書 (an invoice).
_PLEASE = re.compile("^[请請](?![假求客柬帖教])[问問]? ?(?=.)")


def key_of(phrase: str) -> str:
    return keys_of([phrase])[0]


def keys_of(phrases: Sequence[str], version: int = KEY_VERSION) -> list[str]:
    """The key of each phrase: words joined by single spaces, empty only for a blank phrase.

    An earlier `version` gives the keys that decisions of that version were stored under.
    """
    keys = _folded_keys(phrases, keeps_types=version >= 3)
    if version == 1:
        return keys
    return [
        key if key != NUMBER_TOKEN and phrase.isascii() else _refined(key, phrase)
        for key, phrase in zip(keys, phrases, strict=True)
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
    """Keys with no Latin accents, digits, file types or hosts, for comparing words alone."""
    return _folded_keys(phrases, keeps_types=False)


def _folded_keys(phrases: Sequence[str], *, keeps_types: bool) -> list[str]:
    """Keys before the language-specific rules of `_refined` are applied.

    `keeps_types` keeps file types, hosts and names such as C++, which often decide the route.
    """
    if not phrases:
        return []
    # Most phrases need only the byte table, which runs once over all of them.
    prepared = [
        phrase
        if phrase.isascii()
        and phrase.isprintable()
        and not ("/" in phrase or "[" in phrase or "\\" in phrase)
        and not ("." in phrase and ("w." in phrase or "W." in phrase))
        else _prepare(phrase, keeps_types)
        for phrase in phrases
    ]
    blob = "\n".join(prepared).encode().lower()
    for name, spelling in _SPELLED_OUT if keeps_types else ():
        blob = name.sub(spelling, blob)
    blob = _NUMBERS.sub(b"#", _without_repeats(blob.translate(_BYTE_TABLE, b"'")))
    keys = list(map(str.strip, blob.decode().split("\n")))
    if all(keys):
        return keys
    return [key or _wordless_key(phrase) for key, phrase in zip(keys, phrases, strict=True)]


def key_digest(key: str) -> str:
    """A hash of 16 hex digits, stored in place of a key whose text must not be kept."""
    return hashlib.sha256(key.encode()).hexdigest()[:16]


KEY_DIGEST_SQL = "left(sha256(key), 16)"  # `key_digest` of the column `key`


def _without_repeats(blob: bytes) -> bytes:
    """Collapse each run of spaces or number tokens. A regex would be slower, with many matches."""
    for once in (b" ", NUMBER_TOKEN.encode()):
        while len(shorter := blob.replace(2 * once, once)) < len(blob):
            blob = shorter
    return blob


def _prepare(phrase: str, keeps_types: bool) -> str:
    """Prepare the words that the byte table cannot handle. Even a pasted document has few."""
    pieces, done = [], 0
    for special in _SPECIAL_TO_WORD_END.finditer(phrase):
        start = phrase.rfind(" ", done, special.start()) + 1
        pieces += [phrase[done:start], _prepare_word(phrase[start : special.end()], keeps_types)]
        done = special.end()
    return "".join(pieces) + phrase[done:]


@lru_cache(maxsize=2**14)
def _prepare_word(word: str, keeps_types: bool) -> str:
    """Fold a word, and replace its URLs, paths and masked details with placeholders."""
    if word.isascii() and word.isprintable():
        text = word.lower()
    else:
        text = unicodedata.normalize("NFC", word.translate(_FOLDED))
    if "://" in text or "www." in text:
        text = _URL_TEXT.sub(lambda url: _url_token(url[0], keeps_types), text)
    if "[" in text:
        text = _MARK.sub(_mark_token, text)
    if "/" in text or "\\" in text:
        text = _PATH_LIKE.sub(lambda path: _path_token(path, keeps_types), text)
    return text.replace(_MASK, f" {_MASK}")


def _mark_token(mark: re.Match[str]) -> str:
    # Adding spaces here would split a path that contains a mark. The dash becomes a space later.
    return _MASK + re.sub("[_-]", "", mark[1] or "") + "-"


def _url_token(url: str, keeps_types: bool) -> str:
    if not keeps_types:
        return f" {_URL} "
    parts = _URL_PARTS.match(url.rstrip(".,;:!?)]}'"))
    assert parts  # every part is optional
    scheme, host, path = parts.groups("")
    site = _HOST_DOT.join(re.findall("[a-z0-9]+", scheme + host))
    file_type = _file_type(path) if "/" in path else ""
    return f" {_URL}{site} " + (file_type and f"{_PATH}{file_type} ")


def _file_type(path: str) -> str:
    found = _FILE_TYPE.search(path)
    return found[0] if found else ""


def _path_token(match: re.Match[str], keeps_types: bool) -> str:
    text = match[0].replace("\\", "/").rstrip(".")
    if "/" not in text or not text.strip("/.0123456789-"):  # 1/2 and 24/12/2026 are numbers
        return match[0]
    if _SITE.match(text):
        return _url_token(text, keeps_types)
    # Slashes alone do not make a path: and/or, read/write/delete.
    is_path = (
        _ROOTED.match(text)
        or _EXTENSION.search(text)
        or text.partition("/")[0] in _COMMON_FOLDERS
        or (text.count("/") > 1 and not text.replace("/", "").isalpha())
    )
    if not is_path:
        return match[0]
    return f" {_PATH}{_file_type(text) if keeps_types else ''} "


def _wordless_key(phrase: str) -> str:
    """The key of a phrase without words.

    It keeps the symbols and digits, or else `?` and `...`, or `6/6` and `78.72`, would share a key.
    """
    symbols = "".join(filter(str.isprintable, unicodedata.normalize("NFKC", phrase)))
    symbols = _REPEATS.sub(r"\1", symbols.replace(" ", ""))
    return WORDLESS_PREFIX + symbols if symbols else ""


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
    """A table for `str.translate` that computes each entry on first use."""

    def __missing__(self, code: int) -> str:
        folded = self[code] = _fold(chr(code))
        return folded


def _byte_table() -> bytes:
    kept = {"\n": "\n", _URL: URL_TOKEN, _PATH: PATH_TOKEN, _MASK: MASK_PREFIX, _HOST_DOT: "."}
    kept |= {letter: letter for letter in string.ascii_lowercase}
    kept |= dict.fromkeys(string.digits, NUMBER_TOKEN)
    return bytes(ord(kept.get(chr(code), " ")) if code < 128 else code for code in range(256))


_FOLDED = _FoldedCharacters()
_BYTE_TABLE = _byte_table()


def one_line(text: str) -> str:
    """Replace tabs, NULs and every line break of `str.splitlines` with spaces, and strip."""
    return " ".join(text.splitlines()).replace("\t", " ").replace("\x00", " ").strip()
