"""The trial of a change that is already made."""

from collections.abc import Mapping

from authoring.git import commit_of
from authoring.improve.brief import rivals_of
from authoring.improve.results import Move
from authoring.improve.sides import LiveRouter
from authoring.improve.trial import Trial
from authoring.improve.versions import LOGS, TriedChange, change_from_logs, change_since
from authoring.json_output import Json, to_json
from authoring.routers.options import ProbeDraw
from authoring.routers.python_worker import takes_descriptions
from authoring.workspace import Workspace


class Impact(Trial):
    def __init__(
        self,
        workspace: Workspace,
        router: LiveRouter,
        against: str | None,
        draw: ProbeDraw,
    ) -> None:
        change = _change(workspace, router, against)
        rivals = rivals_of(workspace, change.edited) if router.is_agent else []
        super().__init__(workspace, router, change, rivals, draw)

    @property
    def asked(self) -> int:
        """The number of clusters that the router was asked about."""
        return len(self._asked.probes)

    @property
    def moved(self) -> tuple[Move, ...]:
        """Most used first. Whoever is to label them must not look."""
        return self.result().moves

    @property
    def errors(self) -> Mapping[str, int]:
        """The number of phrases without an answer, by cause."""
        return self._asked.errors

    def to_dict(self) -> Json:
        result = self.result()
        return result.to_dict() | {"moved": to_json(result.moves)}


def _change(workspace: Workspace, router: LiveRouter, against: str | None) -> TriedChange:
    """By default, descriptions that were edited since the last commit are compared with it.

    A live router differs from the logs in many ways, which would all be put down to the edit.
    """
    if against not in (None, LOGS):
        router.require_local()
        return change_since(workspace, str(against))
    can_see = takes_descriptions(router.spec) if callable(router.spec) else not router.is_url
    if against is None and can_see and commit_of(workspace.root, "HEAD"):
        change = change_since(workspace, "HEAD")
        if any(None not in change.texts(name) for name in change.edited):
            return change
    return change_from_logs(workspace)
