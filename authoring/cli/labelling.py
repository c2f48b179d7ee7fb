"""Asking where a request belongs, without showing its route."""

from collections.abc import Mapping, Sequence
from typing import Protocol, TypeVar

from authoring.cli import display, prompts
from authoring.cli.terminal import say


class BlindCard(Protocol):
    @property
    def phrase(self) -> str: ...

    @property
    def guesses(self) -> Sequence[str]: ...


AnyCard = TypeVar("AnyCard", bound=BlindCard, contravariant=True)


class Labels(Protocol[AnyCard]):
    @property
    def skills(self) -> Mapping[str, str]: ...

    def answer(self, card: AnyCard, belongs: str | None) -> None: ...

    def skip(self, card: AnyCard) -> None: ...


def ask_blind(labels: Labels[AnyCard], card: AnyCard, of_skips: str) -> str:
    """Ask about a card until it is answered or skipped (returns ""), or q or u is pressed.

    Those two keys are returned for the caller to handle. `of_skips` is what help says of a skip.
    """
    say(display.excerpt(card.phrase), "bold", indent=2)
    keys, unlisted = "smuq?", "" if len(card.phrase) > display.EXCERPT_LENGTH else "m"
    while True:
        skill, key = prompts.ask_where(labels.skills, card.guesses, keys, unlisted=unlisted)
        match key:
            case "q" | "u":
                return key
            case "?":
                display.help_text(
                    f"0f{keys}", "it belongs to that skill; the order is alphabetical"
                )
                say(f"Skip a request if you cannot tell. {of_skips}", indent=2)
            case "m":
                say(f'"{card.phrase}"', indent=2)
            case "s":
                labels.skip(card)
                return ""
            case _:
                labels.answer(card, skill)
                return ""
