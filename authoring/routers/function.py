"""A router that is a function of the calling program."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from authoring.routers.answers import RouterAnswer, read_answer, read_name
from authoring.routers.asking import ONE_BY_ONE, Pace, ask_each
from authoring.routers.python_worker import call
from authoring.workspace import Workspace

Classify = Callable[[str], object]


@dataclass(frozen=True)
class FunctionRouter:
    """With one job the function runs in this thread, so mocks, breakpoints and timeouts work."""

    function: Classify
    takes_names: bool = True  # a bare skill name, or None, counts as a complete answer
    pace: Pace = ONE_BY_ONE
    name: str = "classify"
    takes_unmasked = True

    def ask(self, phrases: Sequence[str]) -> list[RouterAnswer]:
        return ask_each(self.name, phrases, [self._ask_one] * self.pace.jobs, self.pace.progress)

    def _ask_one(self, phrase: str) -> RouterAnswer:
        result = call(self.function, phrase)
        if self.takes_names and isinstance(result, str | None):
            return read_name(result)
        return read_answer(result)


def with_descriptions(function: Callable[..., object], workspace: Workspace) -> Classify:
    """A function that requires a second argument is given `{skill: description}` for it."""
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):  # some built-in functions have none
        return function
    required = [
        parameter
        for parameter in signature.parameters.values()
        if parameter.default is parameter.empty
        and parameter.kind <= parameter.POSITIONAL_OR_KEYWORD
    ]
    if len(required) != 2:
        return function
    descriptions = {name: skill.description for name, skill in workspace.catalog.skills.items()}
    return lambda phrase: function(phrase, descriptions)
