"""Reading an agent CLI's interactive screen: the input box, the echoed prompt and the reply."""

import re
from dataclasses import dataclass

RULE_LINE = r"─{20,}"
FOOTER = r"(?:\n.*){0,6}\Z"
_WRAP_MARGIN = 12  # the columns that a CLI may leave free to the right of its text
# `Skill(pdf)`, or a heading with the call's result indented under it.
_TOOL_CALL = re.compile(r"[\w:.-]+\(.*\)(?:\n|\Z)|.*\n\s*[⎿└│] ")
_CHOSEN = re.compile(r"^[ │]*(?:[❯›●] \d\. |❯ (?=Yes|No))(.*)", re.MULTILINE)
_TRUST_QUESTION = re.compile(r"Trust this folder\?|Do you trust the (files|contents)")
_TRUST_ANSWER = re.compile(r"Yes(?!, and remember)|Trust folder")


@dataclass(frozen=True, slots=True)
class ScreenLayout:
    """Regular expressions for one CLI. Text inside a message is indented, so it matches none."""

    input_box: str  # from the top of the box to the end of the screen
    echo: str  # the start of a user's message
    message: str  # the start of an agent's message
    busy: str
    failure: str
    note: str = "(?!)"  # a status line from the CLI that is indented like a message
    columns: int = 400  # wide, so that few lines are wrapped


class Screen:
    def __init__(self, text: str, layout: ScreenLayout) -> None:
        self.text = re.sub(r"\n{3,}", "\n\n", text)
        self._layout = layout
        box = re.search(layout.input_box, self.text, re.MULTILINE)
        self.input_box = box[0] if box else None
        above = self.text[: box.start()] if box else self.text
        # Each exchange runs from one echoed prompt to the next.
        self._exchanges = re.split(f"(?={layout.echo})", above, flags=re.MULTILINE)[1:]

    @property
    def is_busy(self) -> bool:
        return re.search(self._layout.busy, self.text, re.MULTILINE) is not None

    @property
    def chosen_option(self) -> str | None:
        """The highlighted answer, if a dialog has replaced the input box."""
        options = [] if self.input_box else _CHOSEN.findall(self.text)
        return options[-1].rstrip(" │") if options else None

    def key_to_trust(self) -> str | None:
        """The next key to press to trust this folder, or None if no trust dialog is shown."""
        if (option := self.chosen_option) and _TRUST_QUESTION.search(self.text):
            return "Enter" if _TRUST_ANSWER.match(option) else "Down"
        return None

    def exchange_since(self, earlier: "Screen") -> str:
        """The newest prompt and the text below it, or "" if `earlier` already had that prompt."""
        if not self._exchanges:
            return ""
        # The count stays the same if the oldest prompt scrolled off, so compare the last ones too.
        is_new = len(self._exchanges) > len(earlier._exchanges) or (
            _opening(self._exchanges[-1]) != _opening(earlier._exchanges[-1])
        )
        return self._exchanges[-1] if is_new else ""

    def has_failed_since(self, earlier: "Screen") -> bool:
        """Whether the newest exchange shows an error with no message after it.

        A refused tool call is drawn as an error too, but the agent goes on to reply.
        """
        failure = f"(?:{self._layout.failure}).*"
        *before, after = re.split(failure, self.exchange_since(earlier), flags=re.MULTILINE)
        return bool(before) and not self._messages(after)

    def reply_since(self, earlier: "Screen") -> str:
        return self._messages(self.exchange_since(earlier))

    def _messages(self, exchange: str) -> str:
        """What the agent said, without the prompt, tool calls and the CLI's own notes."""
        messages: list[list[str]] = []
        indent = None  # of the message being read
        for line in exchange.split("\n"):
            if re.match(self._layout.note, line):
                indent = None
            elif indent is not None and not line[:indent].strip():
                messages[-1].append(line[indent:])
            elif start := re.match(self._layout.message, line):
                indent = start.end()
                messages.append([line[indent:]])
            else:
                indent = None
        texts = (self._unwrapped(lines) for lines in messages)
        return "\n\n".join(text for text in texts if not _TOOL_CALL.match(text))

    def _unwrapped(self, lines: list[str]) -> str:
        """Rejoin wrapped lines, whose breaks would hide a phrase from a `contains` assertion."""
        text, room = "", self._layout.columns - _WRAP_MARGIN
        for above, line in zip(["", *lines], lines, strict=False):
            was_full = above and line.strip() and len(above) + len(line.split()[0]) >= room
            text += f" {line.lstrip()}" if was_full else f"\n{line}"
        return text.strip()


def _opening(exchange: str) -> str:
    """The prompt's first line, without the time that a CLI may show to its right."""
    line = re.search(r"\w.*", exchange)
    return line[0].split("   ")[0] if line else ""
