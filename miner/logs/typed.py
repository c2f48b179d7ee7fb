"""What a person typed, without what an agent or an editor put around it."""

import re

# Agents add these anywhere in a message.
_ADDED_TAGS = ("system-reminder", "ide_opened_file", "ide_selection", "hook_context")
# Programs name their elements with several words, unlike HTML and most people.
_OPENING_TAG = re.compile(r"\s*<(heartbeat|[a-z]+(?:[-_][a-z]+)+)(?:\s[^<>]{0,1000})?>")
_LINE_END = re.compile(r"[ \t\r]*(?:\n|<|\Z)")
# These hold the person's own words.
_QUOTING_TAG = re.compile(r"</?(?:pasted_content|user_query)\b[^<>]{0,200}>")
# Codex's apps put open files and the like under headings of their own, and the prompt last.
_REQUEST_HEADING = re.compile(r"^## My request(?: for \w+)?:", re.MULTILINE)
_APPENDED_FILES = re.compile(r"\s--- Content from referenced (?:files|context) ---")


def typed_part(message: str) -> str:
    """Empty if a program wrote all of it."""
    text = _after_elements(without_additions(message))
    if text.startswith("#"):
        text = _REQUEST_HEADING.split(text, maxsplit=1)[-1]
    return _APPENDED_FILES.split(text, maxsplit=1)[0].strip()


def without_additions(text: str) -> str:
    """All that need be taken from a message that the agent marks as typed at its own prompt."""
    for tag in _ADDED_TAGS:
        first, *pieces = text.split(f"<{tag}>")
        for piece in pieces:
            _, closed, rest = piece.partition(f"</{tag}>")
            first += rest if closed else f"<{tag}>{piece}"
        text = first
    return _QUOTING_TAG.sub("", text).strip()


def _after_elements(text: str) -> str:
    """An element with words after it on its line is what the person asks about, and stays."""
    start = 0
    while opening := _OPENING_TAG.match(text, start):
        closing = f"</{opening[1]}>"
        found = text.find(closing, opening.end())
        if found < 0 or not _LINE_END.match(text, found + len(closing)):
            break
        start = found + len(closing)
    return text[start:].lstrip()
