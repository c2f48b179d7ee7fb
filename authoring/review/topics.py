"""What people keep asking that no skill takes, and what a person can do about it."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from authoring.catalog.drafts import create_draft, folder_for_drafts
from authoring.json_output import Json, with_schema
from authoring.review.candidates import ReviewContext
from authoring.review.cards import Card
from authoring.review.finding import LONGEST_LISTED, found_cards
from authoring.review.triage import Triage, decided_members
from authoring.state.ignored_topics import IgnoredTopics
from authoring.wording import without_hidden
from miner.records import Topic

if TYPE_CHECKING:
    import pandas as pd

_CARDS = 27  # three pages of a checklist


class Topics:
    """The topics, the largest first. Answers on their requests go through `triage`."""

    def __init__(self, context: ReviewContext, *, limit: int | None, revisit: bool) -> None:
        self.context, workspace = context, context.workspace
        self.ignored = IgnoredTopics(workspace.root, workspace.warn)
        found: list[Topic] = []
        self.is_partial = False  # the log is too large to group whole, so sizes are too low
        if context.traffic.requests:
            with workspace.progress() as progress:
                self._ranker = context.ranker(progress)
                found = self._ranker.topics()
            self.is_partial = len(self._ranker.beliefs.index_of) < context.traffic.cluster_count
        kept = [topic for topic in found if revisit or topic not in self.ignored]
        self.count, self.left_out = len(kept), len(found) - len(kept)
        self.topics = tuple(replace(one, topic=n) for n, one in enumerate(kept[:limit], 1))
        self.triage = Triage(context, (), limit=1, revisit=False)

    def to_dict(self) -> Json:
        return with_schema(
            {
                "ranking": self.context.workspace.ranking,
                "count": self.count,
                "ignored": self.left_out,
                "is_partial": self.is_partial,
                "topics": list(map(Topic.summary, self.topics)),
            }
        )

    def table(self) -> pd.DataFrame:
        import pandas as pd

        rows = [(t.topic, one.phrase, one.requests) for t in self.topics for one in t.phrases]
        return pd.DataFrame(rows, columns=["topic", "phrase", "requests"])

    def cards(self, topic: Topic) -> list[Card]:
        """The topic's most central requests that may become tests, for `triage.answer_alike`.

        A request that was labelled "no skill" is among them, since the skill may be a new one.
        """
        context = self.context
        taken = {m for label in context.cases.labels() if label.belongs for m in label.members}
        taken |= decided_members(context.cases, revisit=True) | context.sampled
        members = zip(topic.clusters, topic.phrases, strict=True)
        clusters = [cluster for cluster, one in members if len(one.phrase) <= LONGEST_LISTED]
        cards = found_cards(
            context, self._ranker.candidates(clusters[: 2 * _CARDS]), "in a topic", None
        )
        return [card for card in cards if taken.isdisjoint(card.digests)][:_CARDS]

    @property
    def drafts_folder(self) -> Path:
        workspace = self.context.workspace
        return folder_for_drafts(workspace.catalog, workspace.root, workspace.settings.agents)

    def start_skill(self, name: str, description: str) -> Path:
        """Create a draft skill, and return the path of its SKILL.md."""
        workspace = self.context.workspace
        description = without_hidden(workspace.mask.typed(description))
        path = create_draft(name, description, workspace.catalog, self.drafts_folder)
        workspace.reload_catalog()
        workspace.skill(path.parent)  # adds it, if the catalog had no such folder before
        self.context.refresh()
        return path
