"""What a review or a listing works from: the coverage, the cases and the ranking."""

from collections.abc import Sequence

from authoring import terminal
from authoring.project.cases import Cases
from authoring.project.catalog import Skill
from authoring.project.workspace import Workspace
from authoring.review.cards import CardMaker
from authoring.review.writing import rows_loaded, rows_on_disk
from miner.query import Progress
from miner.ranking.ranker import Ranker


class Bench:
    def __init__(self, workspace: Workspace, skills: Sequence[Skill], *, needs_logs: bool = True):
        self.workspace = workspace
        self.cases = Cases.load(workspace.root, terminal.warn)
        self._embedder = workspace.embedder  # a missing model is reported before the long work
        self.traffic = workspace.traffic(required=needs_logs)
        self.card_maker = CardMaker(self.traffic, workspace.config.min_users)
        self._skills = skills
        self.profiles = workspace.catalog.profiles()
        self.coverage = workspace.coverage_of(self.traffic, rows_loaded(workspace, skills))

    def refresh(self) -> None:
        """Take in the fixtures as they now are on disk."""
        rows = rows_on_disk(self.workspace, self._skills)
        self.coverage = self.workspace.coverage_of(self.traffic, rows)

    def ranker(self, progress: Progress) -> Ranker:
        return Ranker(
            self.coverage,
            self.profiles,
            min_users=self.workspace.config.min_users,
            ratified=self.cases.ratified(),
            progress=progress,
            embed=self._embedder,
        )

    def most_untested_first(self) -> list[Skill]:
        return sorted(self._skills, key=lambda s: (-self.coverage.rates(s.id).all.untested, s.id))
