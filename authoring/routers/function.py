"""A router that is a function of the calling program."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from authoring.routers.answers import RouterAnswer, read_answer, read_name
from authoring.routers.asking import ONE_BY_ONE, Pace, ask_each
from authoring.routers.python_worker import call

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
