"""What a person is asked about: a phrase, and the evidence that may be shown for it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from authoring.catalog.sightings import Sighting, sighting_in
from authoring.fixtures.attribution import Attribution, Pick
from authoring.fixtures.edit import as_written
from authoring.state.case_records import Case, cluster_subject
from authoring.state.cases import Cases
from authoring.workspace import Workspace
from miner.records import Candidate, Cluster, Decision, Variant
from miner.text.keys import key_digest, key_of
from miner.text.masking import has_mask

if TYPE_CHECKING:
    from miner.evidence.traffic import Traffic

SOURCES_IN_LOGS = ("obs", "obs-edited")


@dataclass(frozen=True, slots=True)
class Imported:
    """Where an imported phrase is in its trigger set. Its label there is only a hint."""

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
    variants: tuple[Variant, ...] = ()  # only the variants that `min_users` allows to be shown
    routing: Decision | None = None
    imported: Imported | None = None
    is_quoted: bool = False  # the skill's description quotes the phrase
    is_found: bool = False  # by a search, or as being like another card
    # For a request that a skill may have missed, what the model was shown of that skill.
    sighting: Sighting | None = None

    @property
    def cluster(self) -> Cluster | None:
        return self.candidate.cluster if self.candidate else None

    @property
    def route(self) -> str | None:
        """The route that the request took in the logs."""
        return self.cluster.route if self.cluster else self.routing.route if self.routing else None

    @property
    def guesses(self) -> tuple[str, ...]:
        """Up to three likely skills other than its route, best first."""
        return self.candidate.guesses if self.candidate else ()

    @property
    def is_queued(self) -> bool:
        """False for a phrase that was typed, imported, quoted or found."""
        return self.candidate is not None and not (self.is_quoted or self.is_found)

    @property
    def digests(self) -> set[str]:
        """The digest of each key in its cluster."""
        return {key_digest(v.key) for v in self.cluster.variants} if self.cluster else set()

    @property
    def other_variants(self) -> list[Variant]:
        return [variant for variant in self.variants if variant.phrase != self.phrase]

    @property
    def can_split(self) -> bool:
        return len(self.variants) > 1

    def pick(self, skill: str, is_positive: bool, target: str | None = None) -> Pick:
        return Pick(
            skill,
            as_written(self.phrase),
            is_positive,
            target,
            attribution=self._attribution(),
            routing=self.routing,
        )

    def case(self, cases: Cases, skill: str, *, review: str) -> Case:
        if self.cluster is None:
            return cases.case_for(skill, self.original, [key_of(self.original)], review=review)
        subject = cluster_subject(self.cluster.route, self.cluster.phrase)
        keys = [variant.key for variant in self.cluster.variants]
        return cases.case_for(skill, subject, keys, review=review)

    def _attribution(self) -> Attribution:
        masked = has_mask(self.phrase)
        if self.cluster is None or self.source not in SOURCES_IN_LOGS:
            extra = [("file", self.imported.file)] if self.imported else []
            extra += [("from", "description")] if self.is_quoted else []
            return Attribution(self.source, masked=masked, extra=tuple(extra))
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
    """Makes every card. It masks the text that a person types, and applies `min_users`."""

    def __init__(self, workspace: Workspace, traffic: "Traffic | None") -> None:
        self._workspace, self._traffic, self._mask = workspace, traffic, workspace.mask
        self._min_users = workspace.settings.min_users

    def cards(self, candidates: Sequence[Candidate], skill: str | None = None) -> list[Card]:
        """A card for each candidate that has a variant that may be shown.

        `skill` is the one under review. Without it, a miss is about the candidate's best guess.
        """
        cards = []
        for candidate in candidates:
            if shown := tuple(v for v in candidate.cluster.variants if v.may_show(self._min_users)):
                sighting = self._sighting(candidate, skill or next(iter(candidate.guesses), None))
                card = Card("", "obs", "", candidate, shown, sighting=sighting)
                cards.append(self.with_variant(card, shown[0]))
        return cards

    def _sighting(self, candidate: Candidate, skill: str | None) -> Sighting | None:
        listings = self._traffic.activity.listings if self._traffic else {}
        listing = listings.get(candidate.cluster.listing or "")
        if not (listing and skill and candidate.queue == "missed"):
            return None
        return sighting_in(listing, skill, self._workspace.catalog)

    def with_variant(self, card: Card, variant: Variant) -> Card:
        confidence = variant.decision.confidence
        routing = replace(variant.decision, confidence=confidence and round(confidence, 4))
        return replace(
            card, phrase=variant.phrase, original=variant.phrase, source="obs", routing=routing
        )

    def edited(self, card: Card, text: str) -> Card:
        phrase = self._mask.typed(text)
        for variant in card.variants:
            if variant.phrase == phrase:
                return self.with_variant(card, variant)
        return replace(card, phrase=phrase, source="obs-edited" if card.cluster else card.source)

    def split(self, card: Card, variant: Variant) -> list[Card]:
        """A card for the variant and one for the rest of its cluster, each with its own counts."""
        assert card.candidate and self._traffic
        alone, others = self._traffic.split(card.candidate.cluster, variant)
        cards = self.cards(
            [
                replace(card.candidate, cluster=alone, why="split off from a cluster"),
                replace(card.candidate, cluster=others, why="the rest of that cluster"),
            ],
            card.sighting.skill if card.sighting else None,
        )
        if len(cards) == 2 and card.original != variant.phrase:
            cards[1] = replace(card, candidate=cards[1].candidate, variants=cards[1].variants)
        return cards

    def typed(self, text: str, source: str) -> Card:
        """A card for a typed or imported phrase, with its routing if the logs also hold it."""
        found = self.logged(phrase := self._mask.typed(text))
        return Card(phrase, source, phrase, routing=found.routing if found else None)

    def quoted(self, text: str) -> Card:
        """A card for a phrase in a description. Its source is intuition unless it is logged."""
        found = self.logged(phrase := self._mask.typed(text), "the description quotes it")
        return replace(found or Card(phrase, "intuition", phrase), is_quoted=True)

    def logged(self, phrase: str, why: str = "") -> Card | None:
        """The card for exactly this phrase, with its cluster's counts, if it may be shown."""
        clusters = self._traffic.find(phrase) if self._traffic and self._traffic.requests else []
        for card in self.cards([Candidate("positive", one, why, score=0.0) for one in clusters]):
            for variant in card.variants:
                if variant.phrase == phrase:
                    return self.with_variant(card, variant)
        return None
