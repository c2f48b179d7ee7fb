"""Options of the reviews, and the question before logged requests are sent to a model."""

import click

from authoring.cli import terminal
from authoring.routers.options import Consent, Cost
from authoring.wording import shortened

_PHRASES_SHOWN = 3

find_option = click.option(
    "--find", metavar="TEXT", help="Review the undecided requests that hold every word of TEXT."
)


def sending_consent(yes: bool) -> Consent:
    """Says what would be sent to a language model, and asks unless `yes`."""

    def ask(cost: Cost) -> bool:
        terminal.tell(cost.plans[0])
        if yes:
            return True
        phrases = cost.phrases or ()
        for phrase in phrases[:_PHRASES_SHOWN]:
            terminal.tell(f'  "{shortened(phrase, 72)}"')
        question = "Send them? (y yes, s skip, m list them all)"
        while (key := terminal.choose(question, "ysm")) == "m":
            for phrase in phrases:
                terminal.tell(f'  "{phrase}"')
        return key == "y"

    return ask if yes or terminal.can_confirm() else False
