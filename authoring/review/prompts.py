"""The questions of a review. They gather answers and act on none."""

from collections.abc import Callable, Mapping, Sequence

import questionary
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent, merge_key_bindings
from prompt_toolkit.keys import Keys

from authoring.review.picks import target_problem
from authoring.terminal import visible

# Ctrl-C and Ctrl-Z keep their meaning, and the terminal's own reports must reach the toolkit.
_NOT_OURS = {Keys.ControlC, Keys.ControlZ, Keys.SIGINT, Keys.CPRResponse, Keys.Any}


def ask_key(question: str, answers: Mapping[str, str]) -> str:
    """One of the keys of `answers`, without Enter. Any other key, and any paste, is ignored."""
    bindings = KeyBindings()

    def on_key(event: KeyPressEvent) -> None:
        key = event.key_sequence[-1].key
        if key == Keys.ControlD:
            event.app.exit(exception=KeyboardInterrupt)
        elif key in answers:
            event.current_buffer.text = answers[key]  # what stays on the screen
            event.app.exit(result=key)

    bindings.add(Keys.Any)(on_key)
    for key in set(Keys) - _NOT_OURS:
        bindings.add(key, eager=True)(on_key)
    message = f"{visible(question)} [{','.join(answers)}]"
    return str(_answer(questionary.text(message, key_bindings=bindings)))


def ask_phrase(question: str, start: str = "") -> str:
    """Empty if the person backs out."""
    prompt = questionary.text(
        f"{question} (Esc to go back):", default=start, key_bindings=_escape_goes_back()
    )
    return _answer(prompt) or ""


def ask_target(skill: str, targets: Sequence[str], offered: str | None) -> str | None:
    """A skill or `none`; None if the person backs out. Enter alone takes what is offered."""
    hint = f"Enter: {visible(offered)}, " if offered else ""

    def check(text: str) -> bool | str:
        if not text.strip():
            return "Type a skill's name or none. Tab lists them."
        problem = target_problem(skill, text.strip(), targets)
        return visible(problem) if problem else True

    prompt = questionary.autocomplete(
        f"Where should it go? ({hint}Tab: list, Esc: back)",
        choices=[*targets, "none"],
        validate=check,
        validate_while_typing=False,
        key_bindings=merge_key_bindings([_escape_goes_back(), _enter_takes(offered or "")]),
    )
    answer = _answer(prompt)
    return None if answer is None else answer.strip()


def ask_value(name: str, default: str, problem: Callable[[str], str | None]) -> str:
    prompt = questionary.text(
        f"{name} (Enter: {visible(default)}):",
        validate=lambda text: problem(text.strip()) or True,
        validate_while_typing=False,
        key_bindings=_enter_takes(default),
    )
    return str(_answer(prompt)).strip()


def _enter_takes(offered: str) -> KeyBindings:
    """A prefilled answer would have to be erased before another could be typed."""
    bindings = KeyBindings()

    @bindings.add(Keys.Enter)
    def accept(event: KeyPressEvent) -> None:
        buffer = event.current_buffer
        if not buffer.text.strip():
            buffer.text = offered
        buffer.validate_and_handle()

    return bindings


def _escape_goes_back() -> KeyBindings:
    bindings = KeyBindings()

    @bindings.add(Keys.Escape, eager=True)
    def go_back(event: KeyPressEvent) -> None:
        event.current_buffer.reset()
        event.app.exit(result=None)

    return bindings


def _answer(question: questionary.Question) -> str | None:
    try:
        answer: str | None = question.unsafe_ask()
    except EOFError:  # Ctrl-D, or the terminal has gone
        raise KeyboardInterrupt from None
    return answer
