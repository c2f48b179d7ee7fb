"""What a logged listing showed the model of one skill, in words for a card or a report."""

from dataclasses import dataclass

from authoring.catalog.skills import Catalog
from authoring.wording import shortened
from miner.store.activity import LoggedListing, Visibility

WORDS: dict[Visibility, str] = {
    "whole": "whole",
    "cut": "cut",
    "name_only": "name only",
    "absent": "not listed",
}
_LONGEST_QUOTE = 160


@dataclass(frozen=True, slots=True)
class Sighting:
    skill: str
    shown: Visibility
    text: str | None  # what was left of a cut description, masked

    @property
    def quote(self) -> str:
        """What was left, in quotes. Of a long text, its end shows where the cut fell."""
        text = self.text or ""
        if len(text) > _LONGEST_QUOTE:
            text = f"{shortened(text, _LONGEST_QUOTE // 2)} {text[-_LONGEST_QUOTE // 2 :]}"
        return f'"{text}"'

    @property
    def cause(self) -> str:
        """Why a request that belongs to the skill did not reach it."""
        match self.shown:
            case "absent":
                return f"not listed. The model was not told of {self.skill}"
            case "name_only":
                return f"name only. The model was shown no description of {self.skill}"
            case "cut":
                return f"cut. Of {self.skill} the model was shown only {self.quote}"
        return f"seen and passed over. The model was shown the whole description of {self.skill}"


def description_of(catalog: Catalog, skill: str) -> str:
    return catalog.skills[skill].description if skill in catalog.skills else ""


def sighting_in(listing: LoggedListing, skill: str, catalog: Catalog) -> Sighting:
    shown = listing.visibility(skill, description_of(catalog, skill))
    text = catalog.mask(listing.entries[skill].description) if shown == "cut" else None
    return Sighting(skill, shown, text)
