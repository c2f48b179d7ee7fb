"""Runs of an agent cost money, so none is made unasked."""

from authoring import terminal
from miner.errors import TrigmineError


def confirm_spending(action: str, for_fewer: str) -> None:
    """`action` is as in `make 6 runs`. Raises unless the person agrees."""
    if not terminal.is_interactive():
        raise TrigmineError(
            f"This would {action} on your account with the agent, and there is no terminal "
            "to ask in. Pass --yes to go ahead."
        )
    import questionary

    question = f"{action.capitalize()} on your account?"
    if not questionary.confirm(question, default=False).unsafe_ask():
        raise TrigmineError(f"No run was made. For fewer, {for_fewer}.")
