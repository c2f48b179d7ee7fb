"""Telling how a text file is encoded, and writing it again as UTF-8 with plain line ends."""

import codecs
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from miner.logs.json_lines import MAX_LINE_BYTES, without_half_pairs

_CHUNK = 2**20
_SAMPLE_BYTES = 2**16
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",  # starts with the mark of UTF-16
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_WESTERN = "cp1252"
_CODE_PAGES = [f"cp{number}" for number in (*range(1250, 1259), 874, 932, 936, 949, 950)]
_BARE_CR = re.compile(rb"\r(?!\n)")
_BAD_BYTES = re.compile("[\udc80-\udcff]+")
# In code page 1258 a tone is a byte of its own, after its vowel.
_VIETNAMESE_TONE = re.compile(rb"[aeiouy\xe2\xe3\xea\xf4\xf5\xfd][\xcc\xd2\xde\xec\xf2]")


def wide_encoding(head: bytes) -> str | None:
    """UTF-16 or UTF-32. Without a mark, UTF-16 shows as zeros in every other byte."""
    for mark, encoding in _MARKS.items():
        if head.startswith(mark):
            return encoding
    start = head[:512]
    even, odd = start[::2].count(0), start[1::2].count(0)
    if max(even, odd) > len(start) / 8 and min(even, odd) <= max(even, odd) / 10:
        return "utf-16-le" if odd > even else "utf-16-be"
    return None


def may_be_mended(data: bytes) -> bool:
    """Whether these lines hold a fault of encoding. A character cut off at the end is none."""
    try:
        codecs.getincrementaldecoder("utf-8")().decode(data)
    except UnicodeDecodeError:
        return True
    return _has_marks(data, is_json=True)


def _has_marks(data: bytes, *, is_json: bool) -> bool:
    return (
        data.startswith(codecs.BOM_UTF8)
        or b"\n" + codecs.BOM_UTF8 in data
        or (b"\r" in data and bool(_BARE_CR.search(data)))
        or (is_json and (b"\\ud" in data or b"\\uD" in data) and without_half_pairs(data) != data)
    )


def diagnose(path: Path, *, is_json: bool) -> tuple[str | None, bool]:
    """The code page of a file that is not UTF-8, and whether it has marks for `rewrite` to drop."""
    good = bad = 0
    has_marks, sample = False, b""
    for chunk in _whole_lines(path):
        has_marks = has_marks or _has_marks(chunk, is_json=is_json)
        if chunk.isascii():
            continue
        try:
            text = codecs.getincrementaldecoder("utf-8")().decode(chunk)
        except UnicodeDecodeError:
            text, runs = _BAD_BYTES.subn("", chunk.decode(errors="surrogateescape"))
            bad += runs
            if len(sample) < _SAMPLE_BYTES:
                sample += b"\n".join(line for line in chunk.splitlines() if not line.isascii())
        good += len(text) - len(text.encode("ascii", "ignore"))
    # One bad spot, or a few among valid characters, is damage to a UTF-8 file.
    return _code_page(sample[:_SAMPLE_BYTES]) if bad > max(1, good) else None, has_marks


def _code_page(sample: bytes) -> str:
    from charset_normalizer import from_bytes

    high = sum(byte > 127 for byte in sample)
    if len(_VIETNAMESE_TONE.findall(sample)) > max(1, high / 5):
        return "cp1258"
    # Other scripts come in runs of such bytes. Guesses between Latin code pages are poor.
    if sum(map(len, re.findall(rb"[\x80-\xff]{3,}", sample))) < high / 3:
        return _WESTERN
    best = from_bytes(sample, cp_isolation=_CODE_PAGES).best()
    return best.encoding if best else _WESTERN


def transcode(path: Path, encoding: str, target: Path) -> None:
    with (
        path.open(encoding=encoding, errors="replace") as source,
        target.open("w", encoding="utf-8", newline="") as copy,
    ):
        while text := source.read(_CHUNK) + source.readline(_CHUNK):
            copy.write(unicodedata.normalize("NFC", text) if encoding == "cp1258" else text)


def rewrite(path: Path, target: Path, *, is_json: bool) -> None:
    """Ends each line with LF, and drops the BOMs that joining files leaves at the start of one."""
    with target.open("wb") as copy:
        for chunk in _whole_lines(path):
            lines = chunk.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            lines = re.sub(rb"\n(?:\xef\xbb\xbf)+", b"\n", b"\n" + lines)[1:]
            copy.write(without_half_pairs(lines) if is_json else lines)


def _whole_lines(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK):
            yield chunk + file.readline(MAX_LINE_BYTES)
