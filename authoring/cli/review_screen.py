"""What every review does at the terminal: ask until the person finishes, confirm, and write."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from authoring.cli import display, offers, prompts
from authoring.cli.terminal import line, say
from authoring.fixtures.attribution import Pick
from authoring.fixtures.edit import layout_warning
from authoring.review.engine import PendingWrite, Review
from authoring.review.writing import Edit
from authoring.wording import plural, shortened
from miner.errors import TrigmineError


@dataclass(frozen=True, slots=True)
class Confirmation:
    """The choices that the user has after seeing the picks."""

    picks: Sequence[Pick]  # those that `d` discards
    can_view_diff: bool = False  # if it was not shown already


class ReviewScreen(ABC):
    longest_undo_summary = 600

    def __init__(self, review: Review) -> None:
        self._engine, self._workspace = review, review.context.workspace

    @abstractmethod
    def _open(self) -> None:
        """Print the introduction that comes before the first card."""

    @abstractmethod
    def _ask(self) -> str:
        """Ask about the current card. Returns q to finish, u to undo, or anything else to go on."""

    @abstractmethod
    def _skills_to_complete(self) -> list[str]:
        """The skills that are offered negatives at the end, if they lack some."""

    @abstractmethod
    def _show_picks(self) -> Confirmation | None:
        """Show the picks and return the user's choices, or None if there is nothing to confirm."""

    @abstractmethod
    def _close(self, key: str, written: Sequence[PendingWrite]) -> None:
        """Print the closing lines.

        `key` is w (write), k (keep) or d (discard), or empty if there was nothing to confirm.
        """

    @abstractmethod
    def _say_interrupted(self) -> None:
        """Print what was saved, and how to resume."""

    def run(self) -> None:
        try:
            self._open()
            key = "b"
            while key == "b":
                self._ask_until_finished()
                offers.offer_near_misses(self._engine, self._skills_to_complete())
                key = self._confirm()
            written = self._engine.write(self._say_written).written if key == "w" else ()
        except (KeyboardInterrupt, TrigmineError, OSError):
            self._say_interrupted()
            raise
        if key == "w" and (left := ", ".join(sorted({p.skill for p in self._engine.picks}))):
            say(f"The picks for {left} are kept until it has a fixture that can be read.")
        self._close(key, written)

    def _ask_until_finished(self) -> None:
        while (key := self._ask()) != "q":
            if key == "u":
                self._undo()

    def _undo(self) -> bool:
        if summary := self._engine.undo():
            say(f"Undid {shortened(summary, self.longest_undo_summary)}", indent=2)
        else:
            say("Nothing to undo.", indent=2)
        return summary is not None

    def _search(self) -> bool:
        """Ask for words, and make the requests that hold them the next cards, if there are any."""
        text = prompts.ask_text("Search the log for")
        if text and not self._engine.search(text):
            say(display.NO_MATCHES, indent=2)
            return False
        return bool(text)

    def _confirm(self) -> str:
        if (confirmation := self._show_picks()) is None:
            return ""
        keys = "wmbkd" if confirmation.can_view_diff else "wbkd"
        question = "Write this? (m shows the diff)" if confirmation.can_view_diff else "Write this?"
        display.legend(keys)
        while (key := prompts.ask_review_key(question, keys)) == "m":
            self._show_diffs()
            display.legend(keys)
        if key == "d":
            self._engine.discard(confirmation.picks)
            count = plural(len(confirmation.picks), "pick")
            say(f"Discarded {count}. Any labels stay, and no fixture was changed.")
        return key

    def _warn_of_layouts(self) -> None:
        for pending in self._engine.batches():
            if pending.skill.fixture and (warning := layout_warning(pending.skill.fixture)):
                self._workspace.warn(warning)

    def _show_diffs(self) -> list[Pick]:
        """Show the pending changes, and return the picks that would be added to fixtures."""
        added: list[Pick] = []
        for pending in self._engine.batches():
            if pending.is_trigger_set:
                line(f"+++ {pending.path}", "bold")
                for pick in pending.picks:
                    say(f'+ {pick.label}: "{pick.phrase}"', "green")
                say()
                continue
            edit = self._engine.preview(pending)
            added += edit.added
            if edit.added:
                display.diff(edit.before, edit.after, pending.path)
                say()
            display.refused(edit.refused.items())
        return added

    def _say_written(self, edit: Edit) -> None:
        display.refused(edit.refused.items())
        path = self._workspace.show_path(edit.path)
        line(f"Wrote {plural(len(edit.added), 'phrase')} to {path}", "green")
