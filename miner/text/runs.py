"""Finding text that one key copies from another."""


def runs_in(key: str, length: int) -> set[str]:
    """Each stretch of `length` bytes of UTF-8 in the key, in whole characters.

    Bytes make a run about as many words in Chinese as in English.
    """
    data = key.encode(errors="replace")
    starts = range(len(data) - length + 1)
    return {data[start : start + length].decode(errors="ignore") for start in starts}
