"""Which queries of a trigger set still need a person's decision."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from authoring.project.cases import Cases
from authoring.project.catalog import Skill
from authoring.project.trigger_sets import TriggerQuery, TriggerSet
from authoring.project.workspace import Workspace
from miner.text.keys import key_digest, key_of
from miner.text.lines import one_line

SKIP_REASONS = {
    "held": "already in the fixture",
    "held_with_other_label": "in the fixture with the other label",
    "decided": "decided earlier",
    "repeated": "repeated in the file",
}


@dataclass(frozen=True, slots=True)
class Offer:
    file: str  # as the attribution names it
    shape: str
    queries: tuple[TriggerQuery, ...]  # masked, on one line
    skipped: dict[str, int]  # by the keys of SKIP_REASONS


def make_offer(
    workspace: Workspace, skill: Skill, found: TriggerSet, cases: Cases, *, revisit: bool = False
) -> Offer:
    mask = workspace.masker.mask
    held = {_identity(mask(row.phrase)): row.is_positive for row in skill.expectations()}
    decided = cases.kept_out(skill.id, revisit=revisit)
    offered: dict[tuple[str, bool], TriggerQuery] = {}
    skipped = Counter[str]()
    for query in found.queries:
        # Some secrets are recognised by their line breaks, and others only without them.
        phrase = mask(one_line(mask(query.query)))
        identity, label = _identity(phrase), query.should_trigger
        if identity in held:
            skipped["held" if held[identity] == label else "held_with_other_label"] += 1
        elif key_digest(key_of(phrase)) in decided:
            skipped["decided"] += 1
        elif (identity, label) in offered:
            skipped["repeated"] += 1
        else:
            item_id = mask(query.id) if isinstance(query.id, str) else query.id
            offered[identity, label] = replace(query, query=phrase, id=item_id)
    return Offer(
        mask(_file_name(found.path, workspace.root)),
        found.shape,
        tuple(offered.values()),
        {reason: skipped[reason] for reason in SKIP_REASONS},
    )


def _identity(phrase: str) -> str:
    return key_of(phrase) or phrase  # phrases of nothing but punctuation all have the empty key


def _file_name(path: Path, root: Path) -> str:
    """The folders above a file outside the project may name a person."""
    real = path.parent.resolve() / path.name
    name = real.relative_to(root).as_posix() if real.is_relative_to(root) else path.name
    return name.encode(errors="replace").decode()
