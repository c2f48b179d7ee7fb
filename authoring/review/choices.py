"""The skills to offer for a request whose route the person must not see."""

from collections.abc import Collection
from functools import cached_property

from authoring.workspace import Workspace
from miner.errors import TrigmineError, did_you_mean

MAX_LISTED_SKILLS = 9  # so that each can be chosen with one digit


class BlindChoices:
    def __init__(
        self, workspace: Workspace, phrases: Collection[str], routes: Collection[str] = ()
    ) -> None:
        """`routes` are possible answers, besides the catalog's skills and the logged routes."""
        self._workspace, self._phrases, self._routes = workspace, list(phrases), routes

    @cached_property
    def skills(self) -> dict[str, str]:
        """The possible answers, with their descriptions. A route need not be in the catalog."""
        workspace = self._workspace
        skills = workspace.catalog.skills if workspace.skill_names else {}
        routes = dict.fromkeys(filter(None, (*workspace.traffic().routes, *self._routes)), "")
        return routes | {name: skill.description for name, skill in skills.items()}

    def listed(self, phrase: str, among_them: Collection[str] = ()) -> tuple[str, ...]:
        """Every skill or, if there are many, the likely ones.

        They are sorted by name: the best guess is usually the route, so a ranking would reveal it.
        """
        if len(self.skills) <= MAX_LISTED_SKILLS:  # list all, so no guess can bias an answer
            return tuple(sorted(self.skills))
        likely = dict.fromkeys((*among_them, *self._guesses.get(phrase, ())))
        return tuple(sorted(list(likely)[:MAX_LISTED_SKILLS]))

    def require_known(self, belongs: str | None) -> None:
        if belongs is not None and belongs not in self.skills:
            hint = did_you_mean(str(belongs), self.skills) or "Give a skill's name, or None."
            raise TrigmineError(f"There is no skill {belongs!r}. {hint.strip()}")

    @cached_property
    def _guesses(self) -> dict[str, tuple[str, ...]]:
        from authoring.review.candidates import ReviewContext

        if not self._workspace.skill_names:
            return {}
        context = ReviewContext(self._workspace)
        with self._workspace.progress() as progress:
            guesses = context.ranker(progress).guesses_for(self._phrases)
        return dict(zip(self._phrases, guesses, strict=True))
