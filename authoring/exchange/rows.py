"""A fixture's phrases as they leave trigmine: masked, at full length, each with an id."""

import hashlib
from dataclasses import dataclass

from authoring.project.cases import Cases
from authoring.project.catalog import Skill
from miner.text.masking import Masker


@dataclass(frozen=True, slots=True)
class Row:
    id: str
    query: str
    should_trigger: bool
    target: str | None = None


def rows_of(skill: Skill, cases: Cases, masker: Masker) -> list[Row]:
    """In the fixture's order. Phrases that masking makes equal are one row."""
    picks = [case.pick for case in cases.all() if case.pick and case.written]
    full_texts = {
        (masker.mask(pick.phrase), pick.is_positive): pick.full_text
        for pick in picks
        if pick.skill == skill.id and pick.full_text
    }
    rows: dict[str, Row] = {}
    for row in skill.expectations():
        phrase = masker.mask(row.phrase)
        full_text = full_texts.get((phrase, row.is_positive))
        # Of the masked phrase: a digest of a short secret could be reversed by guessing.
        digest = hashlib.sha256(phrase.encode()).hexdigest()[:10]
        row_id = f"{skill.id}-{'pos' if row.is_positive else 'neg'}-{digest}"
        query = masker.mask(full_text) if full_text else phrase
        rows.setdefault(row_id, Row(row_id, query, row.is_positive, row.target))
    return list(rows.values())
