"""A phrase on one line, as a fixture holds it."""

import re

_BREAK = re.compile("\r\n|[\x00\t\n\x0b\x0c\r\x1c-\x1e\x85\u2028\u2029]")


def one_line(text: str) -> str:
    """Turn each line break that `str.splitlines` knows, tab and NUL into a space, and strip."""
    return _BREAK.sub(" ", text).strip()
