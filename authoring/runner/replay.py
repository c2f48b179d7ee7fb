"""The logs as a router: what the real one last did with a phrase."""

from collections.abc import Sequence

from authoring.project.workspace import Workspace
from authoring.runner.answers import Answer, RouterError
from miner.errors import NoLogsError
from miner.text.keys import keys_of


class ReplayRouter:
    name = "replay"

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def ask(self, phrases: Sequence[str]) -> list[Answer]:
        try:
            traffic = self._workspace.traffic()
        except NoLogsError as error:
            raise RouterError(
                f"{error}\nThe router `replay` needs logs. For a live one, pass --router."
            ) from error
        keys = keys_of([self._workspace.masker.mask(phrase) for phrase in phrases])
        latest = traffic.latest_decisions(keys)
        return [Answer(*latest[key]) if key in latest else Answer(is_unknown=True) for key in keys]
