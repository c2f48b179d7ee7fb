"""Finding text that one key copies from another."""


def runs_in(key: str, length: int, step: int = 1) -> set[str]:
    """The key's stretches of `length` bytes of UTF-8, `step` apart, in whole characters.

    Bytes make a run about as many words in Chinese as in English.
    """
    data = key.encode(errors="replace")
    starts = range(0, len(data) - length + 1, step)
    return {data[start : start + length].decode(errors="ignore") for start in starts}
