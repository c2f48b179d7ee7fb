"""Phrases that a person gives: one to add at once, or a trigger set to review."""

from collections import Counter
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from authoring.catalog.skills import Skill
from authoring.catalog.trigger_sets import TriggerQuery, read_trigger_set
from authoring.fixtures.attribution import Pick
from authoring.fixtures.edit import layout_warning
from authoring.json_output import Json, with_schema
from authoring.review import writing
from authoring.review.cards import Card, CardMaker, Imported
from authoring.review.picks import router_failure, target_problem, violations
from authoring.state.cases import load_cases
from authoring.wording import shortened
from authoring.workspace import Workspace
from miner.errors import TrigmineError
from miner.text.keys import key_digest, key_of, one_line

ADD_SOURCES = ("obs", "guide", "intuition")
SKIP_REASONS = {
    "held": "already in the fixture",
    "held_with_other_label": "in the fixture with the other label",
    "decided": "decided earlier",
    "repeated": "repeated in the file",
}


class NoFixtureError(TrigmineError):
    """The skill has no fixture to add to."""


@dataclass(frozen=True, slots=True)
class AddOutcome:
    pick: Pick
    path: str
    added: bool  # False if the fixture held the row already
    router_failure: str | None  # why the routing in the logs would fail the row

    def to_dict(self) -> Json:
        return with_schema(
            {
                "skill": self.pick.skill,
                "path": self.path,
                "added": self.added,
                "phrase": self.pick.phrase,
                "label": self.pick.label,
                "target": self.pick.target,
                "attribution": asdict(self.pick.attribution) if self.added else None,
                "router_failure": self.router_failure,
            }
        )


def add_phrase(
    workspace: Workspace, skill: Skill, text: str, *, positive: bool, to: str | None, source: str
) -> AddOutcome:
    if source not in ADD_SOURCES:
        raise TrigmineError(f"source: cannot use {source!r}. Use {', '.join(ADD_SOURCES)}.")
    if positive and to is not None:
        raise TrigmineError("`to` goes with a negative: a positive routes to the skill itself.")
    if skill.fixture is None:
        raise NoFixtureError(f"{skill.id} has no fixture yet. Start one with the init command.")
    path = workspace.show_path(skill.fixture_path)
    card = _card(workspace, text, source)
    traffic = workspace.traffic() if source == "obs" else None
    cases = load_cases(workspace, traffic, typed=[text])
    pick = card.pick(skill.id, positive, _target(workspace, skill.id, to, source))
    known = writing.rows_on_disk(workspace)
    edit = writing.write(workspace, skill, [pick])
    if broken := edit.refused.get(pick):
        raise TrigmineError(f"{path} was not changed. {broken.message} {broken.way_forward}")

    failure = router_failure(pick, skill.fixture.min_confidence, traffic)
    if edit.added:
        case = cases.decided(card.case(cases, skill.id, review=skill.id), pick.label, pick)
        cases.append([replace(case, written=True)])
        workspace.warn(*(f"{note.message} {note.way_forward}" for note in violations(pick, known)))
        if warning := layout_warning(skill.fixture):
            workspace.warn(warning)
        if failure:
            workspace.warn(f"Today's router would fail this test: {failure}.")
    return AddOutcome(pick, path, bool(edit.added), failure)


def _card(workspace: Workspace, text: str, source: str) -> Card:
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise TrigmineError("The phrase is not valid UTF-8. Check its encoding.") from error
    phrase = workspace.mask.typed(text)
    if not phrase:
        raise TrigmineError("The phrase is empty.")
    if phrase != one_line(text):
        workspace.warn(f'Masked, since fixtures go into git: "{phrase}"')
    if source != "obs":
        return Card(phrase, source, phrase)
    min_users = workspace.settings.min_users
    if card := CardMaker(workspace.traffic(), min_users).logged(phrase):
        return card
    among = f" from at least {min_users} users (min_users)" if min_users > 1 else ""
    raise TrigmineError(
        f'"{shortened(phrase)}" is not in the logs{among}, so its source cannot be obs. '
        "Copy it exactly from `trigmine suggest`, or use --source intuition or guide."
    )


def _target(workspace: Workspace, skill: str, to: str | None, source: str) -> str | None:
    if to is None or to == "none":
        return None
    to = workspace.catalog.id_of(to, workspace.catalog.skills[skill].plugin) or to
    routes = workspace.traffic().routes if source == "obs" else []
    targets = sorted({*workspace.catalog.skills, *filter(None, routes)})
    if problem := target_problem(skill, to, targets):
        raise TrigmineError(f"--to: {problem}")
    return to


@dataclass(frozen=True, slots=True)
class ImportPlan:
    """The queries of a trigger set that still need a decision."""

    skill: Skill
    file: str  # as the attribution names it
    shape: str
    queries: tuple[TriggerQuery, ...]  # masked, on one line
    skipped: dict[str, int]  # by the keys of SKIP_REASONS

    def to_dict(self) -> Json:
        candidates = [
            {"item": q.number, "id": q.id, "phrase": q.phrase, "should_trigger": q.is_positive}
            for q in self.queries
        ]
        return with_schema(
            {
                "skill": self.skill.id,
                "file": self.file,
                "shape": self.shape,
                "candidates": candidates,
                "skipped": self.skipped,
            }
        )

    def cards(self, card_maker: CardMaker) -> list[Card]:
        return [
            replace(
                card_maker.typed(query.phrase, "import"),
                imported=Imported(self.file, query.number, query.is_positive),
            )
            for query in self.queries
        ]


def plan_import(workspace: Workspace, skill: Skill, file: Path, *, revisit: bool) -> ImportPlan:
    found = read_trigger_set(file, skill.id, skill.mask)
    if found.skill_name not in (None, *skill.names):
        workspace.warn(f"{file}: its labels are about {found.skill_name!r}, not {skill.id}.")
    cases = load_cases(workspace, typed=[query.unmasked_phrase for query in found.queries])
    held = {_identity(row.phrase): row.is_positive for row in skill.expectations()}
    decided = cases.kept_out(skill.id, revisit=revisit)
    offered: dict[tuple[str, bool], TriggerQuery] = {}
    skipped = Counter[str]()
    for query in found.queries:
        phrase = one_line(query.phrase)
        identity, label = _identity(phrase), query.is_positive
        if identity in held:
            skipped["held" if held[identity] == label else "held_with_other_label"] += 1
        elif key_digest(key_of(phrase)) in decided:
            skipped["decided"] += 1
        elif (identity, label) in offered:
            skipped["repeated"] += 1
        else:
            offered[identity, label] = replace(query, phrase=phrase)
    return ImportPlan(
        skill,
        workspace.mask(_file_name(found.path, workspace.root)),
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
