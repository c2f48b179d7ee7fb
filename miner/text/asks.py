"""What a long prompt asks, apart from what is pasted in it. Its line breaks are gone by now."""

import re
from itertools import takewhile

_READ_WHOLE = 240  # characters
_LONGEST_SENTENCE = 400
_ENDS_READ = 2000  # people write before or after what they paste
_FENCED = re.compile(r"```.*?(?:```|$)|<(\w[\w-]*)>.*?</\1>")
_SENTENCE_END = re.compile(r"(?<=[.?!])(?<!e\.g\.)(?<!i\.e\.)\s+|(?<=[。？！])|\0")
_WORD = re.compile(r"[(\"'“]?(?:[^\W\d_]|[^\0-\u02ff])+(?:['’-][^\W\d_]+)*[)\"'”]?[,.;:?!]*")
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
    is_word = [bool(_WORD.fullmatch(token[0])) for token in tokens]
    if sum(is_word) >= _PROSE * len(tokens) and len(part) <= _LONGEST_SENTENCE:
        return [part] if len(part) > _LEAST_WORDS else []
    # Without a full stop, the words before and after a paste run into it.
    opening = len(list(takewhile(bool, is_word)))
    opening = next((n + 1 for n in range(2, opening) if tokens[n][0].endswith(":")), opening)
    closing = len(list(takewhile(bool, reversed(is_word[opening:]))))
    runs = (tokens[:opening], tokens[len(tokens) - closing :])
    return [part[run[0].start() : run[-1].end()] for run in runs if len(run) >= _LEAST_WORDS]
