"""Asking what to do with a prompt that is too long for a fixture."""

from typing import NamedTuple

from authoring.cli import display, prompts
from authoring.cli.terminal import say
from authoring.fixtures.rules import MAX_PHRASE_LENGTH
from authoring.masking import Mask
from authoring.review.cards import Card
from authoring.wording import plural
from miner.text.gist import sentences_of
from miner.text.keys import one_line

SENTENCES_SHOWN = 9  # one digit each


class Wording(NamedTuple):
    """What a card's test should say. With neither field set, a long prompt makes no test."""

    phrase: str | None = None  # a shorter text, for the fixture
    whole: bool = False  # all of the prompt, for the trigger set


def is_long(card: Card) -> bool:
    return len(card.phrase) > MAX_PHRASE_LENGTH


def ask_wording(card: Card, mask: Mask) -> Wording | None:
    """Ask what the test of a long prompt should say. Returns None if the user goes back."""
    sentences = list(dict.fromkeys(map(one_line, sentences_of(card.phrase))))
    fitting = [sentence for sentence in sentences if len(sentence) <= MAX_PHRASE_LENGTH]
    numbered = {str(n): text for n, text in enumerate(fitting[:SENTENCES_SHOWN], 1)}
    keys = "telb" if card.cluster else "teb"
    say(
        f"{len(card.phrase):,} characters, and a fixture takes {MAX_PHRASE_LENGTH}. Keep it whole "
        f"in the trigger set, or shorten it{':' if numbered else '.'}",
        "yellow",
        indent=2,
    )
    for key, sentence in numbered.items():
        say(f'{key} "{sentence}"', indent=2)
    display.legend(keys)
    while True:
        match key := prompts.ask_review_key("What should the test say?", keys, numbered):
            case "b":
                return None
            case "t":
                if _confirm_whole(card):
                    return Wording(whole=True)
            case "e":
                if phrase := _ask_shorter(" ".join(sentences) or card.phrase, mask):
                    return Wording(phrase)
            case _:
                return Wording(numbered.get(key))


def ask_if_whole(count: int) -> bool:
    """Ask whether to keep this many ticked long prompts, which the checklist showed whole."""
    say(f"Too long for a fixture: {count}. A trigger set takes a prompt whole.", "yellow", indent=2)
    display.legend("tl")
    return prompts.ask_review_key("Keep as tests?", "tl") == "t"


def _ask_shorter(phrase: str, mask: Mask) -> str:
    while len(phrase := prompts.ask_masked("Edit", phrase, mask)) > MAX_PHRASE_LENGTH:
        over = plural(len(phrase) - MAX_PHRASE_LENGTH, "character")
        say(f"Still {over} too long.", "yellow", indent=2)
    return phrase


def _confirm_whole(card: Card) -> bool:
    """Confirm the full text if the card showed only a part, since all of it goes into git."""
    if len(card.phrase) <= display.EXCERPT_LENGTH:
        return True
    say(f'"{card.phrase}"', indent=2)
    return prompts.ask_yes("Keep all of this text?")
