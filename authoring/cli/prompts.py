"""The prompts of a review. They only collect answers; the callers act on them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import questionary
from prompt_toolkit.application import get_app
from prompt_toolkit.filters import Condition
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent, merge_key_bindings
from prompt_toolkit.keys import Keys

from authoring.cli import display
from authoring.cli.checklist import Checklist
from authoring.cli.keys import corrections, named
from authoring.cli.terminal import say
from authoring.masking import Mask
from authoring.review.picks import target_problem
from authoring.wording import visible
from miner.errors import did_you_mean
from miner.text.keys import one_line

# Ctrl-C and Ctrl-Z keep their meaning, and cursor position reports must reach prompt_toolkit.
_UNBOUND_KEYS = {Keys.ControlC, Keys.ControlZ, Keys.SIGINT, Keys.CPRResponse, Keys.Any}


class Where(NamedTuple):
    """The answer to `ask_where`: a skill, or in `other` one of the caller's extra keys."""

    skill: str | None = None  # None for no skill
    other: str | None = None


def ask_where(
    descriptions: Mapping[str, str],
    guesses: Sequence[str],
    others: str,
    *,
    unlisted: str = "",
) -> Where:
    """Ask where a request belongs.

    A digit chooses a guess, 0 means no skill, and f finds any skill of `descriptions` by name.
    `others` are extra keys; the legend leaves out those in `unlisted`. The prompt does not reveal
    the logged route.
    """
    numbered = {str(number): skill for number, skill in enumerate(guesses, 1)}
    keys = f"0f{others}"
    display.guesses(numbered, descriptions)
    display.legend("".join(key for key in keys if key not in unlisted))
    while (key := ask_review_key("Where does it belong?", keys, numbered)) == "f":
        if found := ask_skill(descriptions):
            return Where(None if found == "none" else found)
    return Where(other=key) if key in others else Where(numbered.get(key))


def ask_review_key(question: str, keys: str, numbered: Mapping[str, str] | None = None) -> str:
    """Wait for one of these keys of the table in `keys.py`, or for a digit of `numbered`."""
    answers, mistaken = {**(numbered or {}), **named(keys)}, corrections(keys)
    while (key := ask_key(question, answers, also="".join(mistaken))) in mistaken:
        say(mistaken[key], "yellow", indent=2)
    return key


def ask_yes(question: str) -> bool:
    return ask_review_key(f"{question} (y yes, s skip)", "ys") == "y"


def ask_checklist(question: str, items: Sequence[str], *, escape: str = "none") -> list[int] | None:
    """Let the user tick items one by one. Returns their indexes in order, or None after Esc.

    Nothing is ticked at first, and no key ticks more than one. Each item is shown whole, in pages
    that fit the screen. `escape` is what the legend calls Esc.
    """
    if not items:
        return []
    prompt = questionary.Question(Checklist(question, items, escape).application())
    ticked: list[int] | None = _answer(prompt)
    say(f"{question} {len(ticked or ())} of {len(items)} ticked.", "dim", indent=2)
    for index in ticked or ():
        say(f"[x] {items[index]}", indent=2)
    return ticked


def ask_skill(descriptions: Mapping[str, str]) -> str | None:
    """Ask for a skill or `none`. Returns None if the user goes back.

    Any part of a name is accepted if it matches only that name.
    """
    names = [*descriptions, "none"]

    def matches(text: str) -> list[str]:
        text = text.strip()
        return [text] if text in names else [n for n in names if text.lower() in n.lower()]

    def check(text: str) -> bool | str:
        if len(found := matches(text)) == 1:
            return True
        if found:
            return f"{len(found)} names fit. Type more, or Tab to choose."
        return visible(f"No skill is named {text!r}. {did_you_mean(text, names)}")

    prompt = questionary.autocomplete(
        "Which skill? (part of a name, Tab: list, Esc: back)",
        choices=names,
        meta_information={name: visible(one_line(text)) for name, text in descriptions.items()},
        validate=check,
        validate_while_typing=False,
        key_bindings=merge_key_bindings([_escape_goes_back(), _enter_accepts("")]),
    )
    answer = _answer(prompt)
    return None if answer is None else matches(answer)[0]


def ask_key(question: str, answers: Mapping[str, str], *, also: str = "") -> str:
    """Wait for a key of `answers`, without Enter. Any other key, and any paste, is ignored.

    The keys in `also` are returned too, but not offered.
    """
    bindings = KeyBindings()

    def on_key(event: KeyPressEvent) -> None:
        key = event.key_sequence[-1].key
        if key == Keys.ControlD:
            event.app.exit(exception=KeyboardInterrupt)
        elif key in answers:
            event.current_buffer.text = visible(answers[key])  # what stays on the screen
            event.app.exit(result=key)
        elif key in set(also):
            event.app.exit(result=key)

    bindings.add(Keys.Any)(on_key)
    for key in set(Keys) - _UNBOUND_KEYS:
        bindings.add(key, eager=True)(on_key)
    message = f"{visible(question)} [{','.join(answers)}]"
    return str(_answer(questionary.text(message, key_bindings=bindings)))


def ask_text(question: str, start: str = "") -> str:
    """Ask for a line of text. Empty if the user goes back."""
    prompt = questionary.text(
        f"{question} (Esc to go back):", default=start, key_bindings=_escape_goes_back()
    )
    return one_line(_answer(prompt) or "")


def ask_checked(question: str, problem: Callable[[str], str | None]) -> str:
    """Ask for a line of text until it has no `problem`. Empty if the user goes back."""
    text = ""
    while (text := ask_text(question, text)) and (found := problem(text)):
        say(found, "yellow", indent=2)
    return text


def ask_masked(question: str, start: str, mask: Mask) -> str:
    """Ask for a phrase, and return it masked and on one line. Empty if the user goes back."""
    typed = ask_text(question, start)
    if (phrase := mask.typed(typed)) != typed:
        say(f'Masked, since fixtures go into git: "{phrase}"', "yellow", indent=2)
    return phrase


def ask_target(
    skill: str, targets: Sequence[str], offered: str | None, numbered: Mapping[str, str]
) -> str | None:
    """Ask where a negative belongs: a skill or `none`. Returns None if the user goes back.

    Enter alone accepts `offered`. A key of `numbered`, typed first, answers without Enter.
    """
    hint = f"Enter: {visible(offered)}, " if offered else ""

    def check(text: str) -> bool | str:
        if not text.strip():
            return "Type a skill's name or none. Tab lists them."
        problem = target_problem(skill, text.strip(), targets)
        return visible(problem) if problem else True

    prompt = questionary.autocomplete(
        f"Where should it go? (digit or name, {hint}Esc: back)",
        choices=[*targets, "none"],
        validate=check,
        validate_while_typing=False,
        key_bindings=merge_key_bindings(
            [_escape_goes_back(), _enter_accepts(offered or ""), _first_key_accepts(numbered)]
        ),
    )
    answer = _answer(prompt)
    return None if answer is None else str(answer).strip()


def ask_value(name: str, default: str, problem: Callable[[str], str | None]) -> str:
    prompt = questionary.text(
        f"{name} (Enter: {visible(default)}):",
        validate=lambda text: problem(text.strip()) or True,
        validate_while_typing=False,
        key_bindings=_enter_accepts(default),
    )
    return str(_answer(prompt)).strip()


def _enter_accepts(offered: str) -> KeyBindings:
    """Make Enter on an empty line accept `offered`.

    A prefilled answer would have to be erased before another could be typed.
    """
    bindings = KeyBindings()

    @bindings.add(Keys.Enter)
    def accept(event: KeyPressEvent) -> None:
        buffer = event.current_buffer
        if not buffer.text.strip():
            buffer.text = offered
        buffer.validate_and_handle()

    return bindings


def _first_key_accepts(answers: Mapping[str, str]) -> KeyBindings:
    bindings = KeyBindings()

    def accept(event: KeyPressEvent) -> None:
        event.current_buffer.text = answers[event.data]
        event.current_buffer.validate_and_handle()

    for key in answers:
        bindings.add(key, filter=Condition(lambda: not get_app().current_buffer.text))(accept)
    return bindings


def _escape_goes_back() -> KeyBindings:
    bindings = KeyBindings()

    @bindings.add(Keys.Escape, eager=True)
    def go_back(event: KeyPressEvent) -> None:
        event.current_buffer.reset()
        event.app.exit(result=None)

    return bindings


def _answer(question: questionary.Question) -> Any:
    try:
        return question.unsafe_ask()
    except EOFError:  # Ctrl-D, or the terminal was closed
        raise KeyboardInterrupt from None
