"""What a long prompt asks, apart from what is pasted in it. Its line breaks are gone by now."""

import re
from itertools import takewhile

_READ_WHOLE = 240  # characters
_LONGEST_SENTENCE = 400
_ENDS_READ = 2000  # people write before or after what they paste
_FENCED = re.compile(r"```.*?(?:```|$)|<(\w[\w-]*)>.*?</\1>")
_SENTENCE_END = re.compile(r"(?<=[.?!])(?<!e\.g\.)(?<!i\.e\.)\s+|(?<=[。？！])|\0")
_WORD = re.compile(r"[(\"'“]?(?:[^\W\d_]|[^\0-\u02ff])+(?:['’-][^\W\d_]+)*[)\"'”]?[,.;:?!]*")
# What a sentence names: a branch, a file, an option, a number. Not a log line's time or `key=1`.
_NAME = re.compile(
    r"(?!\d+[-:]\d)[(\"'“`]?"
    r"(?:[\w./\\~@#$%*+:-]|\[REDACTED[\w-]*\])*[\w/+#\]](?:\(\))?[)\"'”`]?[,.;:?!]*"
    r"|(?:https?://|--)\S+|\[REDACTED[\w-]*\][,.;:?!]*"
)
_LONGEST_NAME = 200
_SHORT_SENTENCE = 120  # it may be half names: `merge fix/a into origin/main`
_PROSE = 0.7  # the share of a sentence's tokens that are plain words
_LEAST_WORDS = 3  # of a run that opens or closes something pasted


def sentences_of(phrase: str) -> list[str]:
    """The prompt's own sentences, verbatim and in order."""
    parts = map(str.strip, _SENTENCE_END.split(_FENCED.sub("\0", phrase)))
    return list(dict.fromkeys(sentence for part in parts if part for sentence in _prose_in(part)))


def ask_of(phrase: str) -> str:
    """The text to rank by: a short prompt whole, of a long one its first and last sentences."""
    if len(phrase) <= _READ_WHOLE:
        return phrase
    if len(text := _FENCED.sub("\0", phrase)) > 2 * _ENDS_READ:
        text = f"{text[:_ENDS_READ]}\0{text[-_ENDS_READ:]}"
    *opening, last = sentences_of(text) or [phrase[:_READ_WHOLE]]
    return f"{' '.join(opening[:2])[:_READ_WHOLE]} {last[:_READ_WHOLE]}".strip()


def _prose_in(part: str) -> list[str]:
    tokens = list(re.finditer(r"\S+", part))
    texts = [token[0] for token in tokens]
    is_word = [bool(_WORD.fullmatch(text)) for text in texts]
    is_prose = sum(is_word) >= _PROSE * len(texts) and len(part) <= _LONGEST_SENTENCE
    is_short = len(part) <= _SHORT_SENTENCE and is_word[0] and 2 * sum(is_word) >= len(texts)
    if is_prose or (is_short and all(map(_is_word_or_name, texts))):
        return [part] if len(part) > _LEAST_WORDS else []

    def is_written(place: int) -> bool:
        """A word, or a name that follows one."""
        follows_a_word = place > 0 and texts[place - 1].isalpha()
        return is_word[place] or (follows_a_word and _is_word_or_name(texts[place]))

    # Without a full stop, the words before and after a paste run into it.
    opening = len(list(takewhile(is_written, range(len(texts)))))
    for place in range(2, opening):
        starts_the_paste = not is_word[place - 1] and texts[place][0].isupper()
        if starts_the_paste or texts[place].endswith(":"):
            opening = place if starts_the_paste else place + 1
            break
    closing = len(texts) - len(list(takewhile(is_written, reversed(range(opening, len(texts))))))
    return [
        part[tokens[run][0].start() : tokens[run][-1].end()]
        for run in (slice(opening), slice(closing, None))
        if sum(is_word[run]) >= max(_LEAST_WORDS, 2 * is_word[run].count(False))
    ]


def _is_word_or_name(text: str) -> bool:
    return len(text) <= _LONGEST_NAME and bool(_WORD.fullmatch(text) or _NAME.fullmatch(text))
