"""What a person typed, without what an agent or an editor put around it."""

import re

# Agents add these anywhere in a message.
_ADDED_TAGS = ("system-reminder", "ide_opened_file", "ide_selection", "hook_context")
# Tags added by programs have names of several words, unlike HTML tags and most that people type.
_OPENING_TAG = re.compile(r"\s*<(heartbeat|[a-z]+(?:[-_][a-z]+)+)(?:\s[^<>]{0,1000})?>")
_LINE_END = re.compile(r"[ \t\r]*(?:\n|<|\Z)")
# These tags wrap the person's own words, so only the tags themselves are removed.
_QUOTING_TAG = re.compile(r"</?(?:pasted_content|user_query)\b[^<>]{0,200}>")
# Codex's apps put open files and the like under headings of their own, and the prompt last.
_REQUEST_HEADING = re.compile(r"^## My request(?: for \w+)?:", re.MULTILINE)
_APPENDED_FILES = re.compile(r"\s--- Content from referenced (?:files|context) ---")


def typed_part(message: str) -> str:
    """The part of the message that the person typed. Empty if a program wrote all of it."""
    text = _after_elements(without_additions(message))
    if text.startswith("#"):
        text = _REQUEST_HEADING.split(text, maxsplit=1)[-1]
    return _APPENDED_FILES.split(text, maxsplit=1)[0].strip()


def without_additions(text: str) -> str:
    """Removes what agents insert into a message.

    This is the only cleanup needed when the agent marks a message as typed at its own prompt.
    """
    for tag in _ADDED_TAGS:
        first, *pieces = text.split(f"<{tag}>")
        for piece in pieces:
            _, closed, rest = piece.partition(f"</{tag}>")
            first += rest if closed else f"<{tag}>{piece}"
        text = first
    return _QUOTING_TAG.sub("", text).strip()


def _after_elements(text: str) -> str:
    """The text after any leading XML elements that a program added.

    An element followed by words on the same line is kept: the person is asking about it.
    """
    start = 0
    while opening := _OPENING_TAG.match(text, start):
        closing = f"</{opening[1]}>"
        found = text.find(closing, opening.end())
        if found < 0 or not _LINE_END.match(text, found + len(closing)):
            break
        start = found + len(closing)
    return text[start:].lstrip()
