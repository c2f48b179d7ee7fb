"""The layout and keys of a checklist.

questionary's checkbox cuts off a long line, and has keys that tick every item at once.
"""

from collections.abc import Sequence

from prompt_toolkit.application import Application
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.keys import Keys
from prompt_toolkit.layout import FormattedTextControl, Layout, Window
from rich.text import Text

from authoring.cli.keys import named
from authoring.cli.terminal import out, say
from authoring.wording import visible

_MOST_A_PAGE = 9  # one digit each
_MARGIN = len("> 1 [x] ")


class Checklist:
    """Items in pages that fit the screen. Only an item on the screen can be ticked."""

    def __init__(self, question: str, items: Sequence[str], escape: str) -> None:
        width, height = out().size
        self._question = _wrapped(f"? {question}", width - 1)
        self._escape = escape
        room = max(3, height - len(self._question) - 3)  # the keys may take two lines
        self._lines = [_fitted(item, width - _MARGIN - 1, room) for item in items]
        self._pages: list[list[int]] = [[]]
        for index, lines in enumerate(self._lines):
            page = self._pages[-1]
            used = sum(len(self._lines[other]) for other in page)
            if len(page) == _MOST_A_PAGE or used + len(lines) > room:
                self._pages.append([])
            self._pages[-1].append(index)
        self._page_number = self._pointed = 0
        self._ticked: set[int] = set()

    def application(self) -> Application[list[int] | None]:
        control = FormattedTextControl(self._text, show_cursor=False)
        window = Window(control, wrap_lines=True, dont_extend_height=True)
        return Application(Layout(window), key_bindings=self._bindings(), erase_when_done=True)

    @property
    def _page(self) -> list[int]:
        return self._pages[self._page_number]

    def _text(self) -> StyleAndTextTuples:
        text: StyleAndTextTuples = [("bold", f"{line}\n") for line in self._question]
        for place, index in enumerate(self._page):
            is_ticked = index in self._ticked
            pointer = ">" if place == self._pointed else " "
            lead = f"{pointer} {place + 1} [{'x' if is_ticked else ' '}] "
            lines = f"\n{' ' * _MARGIN}".join(self._lines[index])
            text.append(("fg:ansigreen" if is_ticked else "", f"{lead}{lines}\n"))
        keys = f"digit or Space tick  Enter done  Esc {self._escape}"
        if len(self._pages) > 1:
            keys += f"  m {named('m')['m']} (page {self._page_number + 1} of {len(self._pages)})"
        return [*text, ("fg:ansibrightblack", keys)]

    def _bindings(self) -> KeyBindings:
        bindings = KeyBindings()

        def tick(event: KeyPressEvent) -> None:
            place = self._pointed if event.data == " " else int(event.data) - 1
            if place < len(self._page):
                self._pointed = place
                self._ticked ^= {self._page[place]}

        for key in " 123456789":
            bindings.add(key)(tick)

        @bindings.add(Keys.Up)
        @bindings.add(Keys.Down)
        def move(event: KeyPressEvent) -> None:
            step = -1 if event.key_sequence[0].key == Keys.Up else 1
            self._pointed = (self._pointed + step) % len(self._page)

        @bindings.add("m")
        def turn_page(event: KeyPressEvent) -> None:
            self._page_number, self._pointed = (self._page_number + 1) % len(self._pages), 0

        @bindings.add(Keys.Enter)
        @bindings.add(Keys.ControlJ)
        def finish(event: KeyPressEvent) -> None:
            event.app.exit(result=sorted(self._ticked))

        @bindings.add(Keys.Escape, eager=True)
        def leave(event: KeyPressEvent) -> None:
            event.app.exit(result=None)

        @bindings.add(Keys.ControlC)
        @bindings.add(Keys.ControlD)
        @bindings.add(Keys.SIGINT)
        def interrupt(event: KeyPressEvent) -> None:
            event.app.exit(exception=KeyboardInterrupt)

        return bindings


def _wrapped(text: str, width: int) -> list[str]:
    return [part.plain.rstrip() for part in Text(visible(text)).wrap(out(), max(10, width))]


def _fitted(item: str, width: int, room: int) -> list[str]:
    """The item's lines. One that is taller than the screen is first printed, to scroll back to."""
    if len(lines := _wrapped(item, width)) <= room:
        return lines
    say(item, indent=2)
    say()
    return [*lines[: room - 1], "… (all of it is printed above)"]
