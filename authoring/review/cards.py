"""What a person is asked about: a phrase, and the evidence that may be shown for it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from math import isnan
from typing import TYPE_CHECKING

from authoring.fixtures.attribution import Attribution
from authoring.fixtures.rules import MAX_PHRASE_LENGTH
from authoring.project.case_records import Case, Pick, Routing
from authoring.project.cases import Cases
from miner.evidence.records import Candidate, Cluster, Variant
from miner.text.keys import key_of
from miner.text.masking import has_mask

if TYPE_CHECKING:
    from miner.evidence.traffic import Traffic

SOURCES_IN_LOGS = ("obs", "obs-edited")


@dataclass(frozen=True, slots=True)
class Imported:
    """Where a trigger set holds a phrase. Its label is evidence, not an answer."""

    file: str
    item: int
    should_trigger: bool


@dataclass(frozen=True, slots=True)
class Card:
    """One question. A typed or imported phrase has a source but no cluster."""

    phrase: str
    source: str
    original: str  # the phrase before any edit
    candidate: Candidate | None = None
    variants: tuple[Variant, ...] = ()  # those that `min_users` lets a person see
    routing: Routing | None = None
    imported: Imported | None = None

    @property
    def cluster(self) -> Cluster | None:
        return self.candidate.cluster if self.candidate else None

    @property
    def other_variants(self) -> list[Variant]:
        return [variant for variant in self.variants if variant.phrase != self.phrase]

    @property
    def can_split(self) -> bool:
        return len(self.variants) > 1

    def pick(self, skill: str, is_positive: bool, target: str | None = None) -> Pick:
        shortened = len(self.original) > MAX_PHRASE_LENGTH and self.original != self.phrase
        return Pick(
            skill,
            self.phrase,
            is_positive,
            target,
            self._attribution(),
            self.routing,
            self.original if shortened else None,
        )

    def case(self, cases: Cases, skill: str, *, review: str) -> Case:
        if self.cluster is None:
            return cases.case_for(skill, self.original, [key_of(self.original)], review=review)
        subject = f"{self.cluster.route}\n{self.cluster.phrase}"
        keys = [variant.key for variant in self.cluster.variants]
        return cases.case_for(skill, subject, keys, review=review)

    def _attribution(self) -> Attribution:
        masked = has_mask(self.phrase)
        if self.cluster is None or self.source not in SOURCES_IN_LOGS:
            extra = (("file", self.imported.file),) if self.imported else ()
            return Attribution(self.source, masked=masked, extra=extra)
        return Attribution(
            self.source,
            log=next(iter(self.cluster.logs), None),
            weeks=self.cluster.weeks,
            requests=self.cluster.requests,
            users=self.cluster.users,
            route=self.cluster.route or "none",
            masked=masked,
        )


class CardMaker:
    """Makes cards from one traffic, and keeps phrases of too few users off them."""

    def __init__(self, traffic: "Traffic", min_users: int) -> None:
        self._traffic = traffic
        self._min_users = min_users if traffic.has_users else 1
        self._users: dict[int, int] = {}

    def cards(self, candidates: Sequence[Candidate]) -> list[Card]:
        """A candidate with no variant to show gets no card."""
        self.count_users(candidate.cluster for candidate in candidates)
        cards = []
        for candidate in candidates:
            if shown := self._shown(candidate.cluster):
                cards.append(self.with_variant(Card("", "obs", "", candidate, shown), shown[0]))
        return cards

    def count_users(self, clusters: Iterable[Cluster]) -> None:
        """One query for all of these, so that their cards need none."""
        if self._min_users > 1:
            rows = sorted({v.row for c in clusters for v in c.variants} - self._users.keys())
            if rows:
                self._users.update(zip(rows, self._traffic.users_of_rows(rows), strict=True))

    def with_variant(self, card: Card, variant: Variant) -> Card:
        routing = self._routing(variant.row)
        return replace(
            card, phrase=variant.phrase, original=variant.phrase, source="obs", routing=routing
        )

    def edited(self, card: Card, phrase: str) -> Card:
        for variant in card.variants:
            if variant.phrase == phrase:
                return self.with_variant(card, variant)
        return replace(card, phrase=phrase, source="obs-edited" if card.cluster else card.source)

    def split(self, card: Card, variant: Variant) -> list[Card]:
        """The variant as a question of its own, then the rest; each with its own counts."""
        assert card.candidate is not None
        rest = [v.row for v in card.candidate.cluster.variants if v.row != variant.row]
        alone, others = self._traffic.describe([[variant.row], rest])
        cards = self.cards(
            [
                replace(card.candidate, cluster=alone, why="split off from a cluster"),
                replace(card.candidate, cluster=others, why="the rest of that cluster"),
            ]
        )
        if len(cards) == 2 and card.original != variant.phrase:
            cards[1] = replace(card, candidate=cards[1].candidate, variants=cards[1].variants)
        return cards

    def typed(self, phrase: str, source: str) -> Card:
        """A phrase from outside the logs. If they hold it too, they say how it is routed."""
        found = self._find(phrase)
        routing = self._routing(found.variants[0].row) if found else None
        return Card(phrase, source, phrase, routing=routing)

    def logged(self, phrase: str) -> Card | None:
        """The card for exactly this phrase, with its cluster's counts, if it may be shown."""
        found = self._find(phrase)
        if found is None:
            return None
        variant = found.variants[0]
        members = self._traffic.members(int(self._traffic.rows.cluster[variant.row]))
        (cluster,) = self._traffic.describe([members.tolist()])
        (card,) = self.cards([Candidate("positive", cluster, why="", score=0.0)])
        return self.with_variant(card, variant)

    def _find(self, phrase: str) -> Cluster | None:
        found = self._traffic.find(phrase) if self._traffic.requests else []
        self.count_users(found)
        return next((cluster for cluster in found if self._shown(cluster)), None)

    def _shown(self, cluster: Cluster) -> tuple[Variant, ...]:
        if self._min_users <= 1:
            return cluster.variants
        # No users at all: the phrase is from a log that names none, beside one that does.
        return tuple(v for v in cluster.variants if not 0 < self._users[v.row] < self._min_users)

    def _routing(self, row: int) -> Routing:
        rows = self._traffic.rows
        confidence = float(rows.confidence[row])
        return Routing(
            self._traffic.routes[rows.route[row]],
            None if isnan(confidence) else round(confidence, 4),
        )
