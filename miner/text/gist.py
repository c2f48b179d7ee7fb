"""Separates what the user wrote in a long prompt from the code, logs or documents pasted in it.

The prompt's line breaks have already been replaced with spaces, so they cannot be used.
"""

import re
from itertools import takewhile

_SHORT_PROMPT = 240  # a prompt of up to this many characters is used whole
_LONGEST_SENTENCE = 400
_END_LENGTH = 2000  # characters read at each end, as people write before or after a paste
_FENCED = re.compile(r"```.*?(?:```|$)|<(\w[\w-]*)>.*?</\1>")
_SENTENCE_END = re.compile(r"(?<=[.?!])(?<!e\.g\.)(?<!i\.e\.)\s+|(?<=[。？！])|\0")
# The group is atomic: most letters match both of its branches, so retrying them takes exponential
# time.
_WORD = re.compile(r"[(\"'“]?(?>[^\W\d_]|[^\0-\u02ff])+(?:['’-][^\W\d_]+)*[)\"'”]?[,.;:?!]*")
# A name within a sentence: a branch, a file, an option or a number. It does not match the timestamp
# or the `key=1` of a log line.
_NAME = re.compile(
    r"(?!\d+[-:]\d)[(\"'“`]?"
    r"(?:[\w./\\~@#$%*+:-]|\[REDACTED[\w-]*\])*[\w/+#\]](?:\(\))?[)\"'”`]?[,.;:?!]*"
    r"|(?:https?://|--)\S+|\[REDACTED[\w-]*\][,.;:?!]*"
)
_LONGEST_NAME = 200
# Up to this length, half the tokens may be names: `merge fix/a into origin/main`.
_SHORT_SENTENCE = 120
_MIN_WORD_SHARE = 0.7  # the minimum share of a sentence's tokens that are plain words
_MIN_WORDS = 3  # in the text that leads into or follows a paste


def sentences_of(phrase: str) -> list[str]:
    """The sentences that the user wrote, verbatim and in order, without pasted text."""
    parts = map(str.strip, _SENTENCE_END.split(_FENCED.sub("\0", phrase)))
    return list(dict.fromkeys(sentence for part in parts if part for sentence in _prose_in(part)))


def gist_of(phrase: str) -> str:
    """The text to rank by: all of a short prompt, or the first and last sentences of a long one."""
    if len(phrase) <= _SHORT_PROMPT:
        return phrase
    if len(text := _FENCED.sub("\0", phrase)) > 2 * _END_LENGTH:
        text = f"{text[:_END_LENGTH]}\0{text[-_END_LENGTH:]}"
    *opening, last = sentences_of(text) or [phrase[:_SHORT_PROMPT]]
    return f"{' '.join(opening[:2])[:_SHORT_PROMPT]} {last[:_SHORT_PROMPT]}".strip()


def _prose_in(part: str) -> list[str]:
    texts = part.split()
    is_word = [text.isalpha() or bool(_WORD.fullmatch(text)) for text in texts]
    is_prose = sum(is_word) >= _MIN_WORD_SHARE * len(texts) and len(part) <= _LONGEST_SENTENCE
    is_short = len(part) <= _SHORT_SENTENCE and is_word[0] and 2 * sum(is_word) >= len(texts)
    if is_prose or (is_short and all(map(_is_word_or_name, texts))):
        return [part] if len(part) > _MIN_WORDS else []

    def is_prose_token(index: int) -> bool:
        """Whether the token is a word, or a name that follows a word."""
        follows_a_word = index > 0 and texts[index - 1].isalpha()
        return is_word[index] or (follows_a_word and _is_word_or_name(texts[index]))

    # The words before and after a paste are often not set apart from it by a full stop.
    opening = len(list(takewhile(is_prose_token, range(len(texts)))))
    for index in range(2, opening):
        starts_the_paste = not is_word[index - 1] and texts[index][0].isupper()
        if starts_the_paste or texts[index].endswith(":"):
            opening = index if starts_the_paste else index + 1
            break
    closing = len(texts) - len(
        list(takewhile(is_prose_token, reversed(range(opening, len(texts)))))
    )
    tokens = list(re.finditer(r"\S+", part))
    return [
        part[tokens[run][0].start() : tokens[run][-1].end()]
        for run in (slice(opening), slice(closing, None))
        if sum(is_word[run]) >= max(_MIN_WORDS, 2 * is_word[run].count(False))
    ]


def _is_word_or_name(text: str) -> bool:
    return len(text) <= _LONGEST_NAME and bool(_WORD.fullmatch(text) or _NAME.fullmatch(text))
