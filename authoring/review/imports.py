"""Planning the import of a trigger set or of a report's marks: which phrases need a decision."""

from collections.abc import Collection, Hashable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar, Generic, TypeVar

from authoring.catalog.skills import Skill
from authoring.catalog.trigger_sets import TriggerQuery
from authoring.json_output import JsonResult, in_json, not_in_json
from authoring.review.cards import Card, CardMaker, Imported
from authoring.review.marks import Mark
from authoring.review.triage import decided_members
from authoring.state.cases import load_cases
from authoring.state.migrations import current_phrases
from authoring.state.samples import sampled_members
from authoring.wording import shortened
from authoring.workspace import Workspace
from miner.errors import did_you_mean
from miner.records import Candidate, Cluster
from miner.text.keys import key_digest, key_of, one_line

# Why a phrase is not offered: the key in JSON, and the words in the terminal.
_SKIPPED_QUERIES = {
    "held": "already in the fixture",
    "held_with_other_label": "in the fixture with the other label",
    "decided": "decided earlier",
    "repeated": "repeated in the file",
}
_SKIPPED_MARKS = {
    "decided": "decided earlier (--revisit offers them)",
    "not_in_logs": "not in these logs (use the same log options as for the report)",
    "in_sample": "in the accuracy sample, which never becomes a test",
    "unknown_skill": "marked for a skill that is not here",
    "repeated": "repeated",
}
Offered = TypeVar("Offered")


@dataclass(frozen=True, slots=True)
class _Proposal(Generic[Offered]):
    offered: Offered
    phrase: str
    identity: Hashable  # equal for two proposals that would ask the same question
    is_sampled: bool = False


@dataclass(frozen=True, slots=True)
class OfferedQuery:
    item: int  # its position in the file, from 1
    id: str | int | None
    phrase: str
    should_trigger: bool


@dataclass(frozen=True, slots=True)
class OfferedMark:
    phrase: str
    route: str | None
    belongs: str | None
    candidate: Candidate = not_in_json()


@dataclass(frozen=True, kw_only=True)
class SetImport(JsonResult):
    """The queries of a trigger set that need a decision."""

    skip_reasons: ClassVar = _SKIPPED_QUERIES

    skill: Skill = in_json(convert=lambda skill: skill.id)
    file: str  # the name that goes into a pick's attribution
    shape: str
    offered: tuple[OfferedQuery, ...] = in_json("candidates")
    skipped: dict[str, int]

    def cards(self, card_maker: CardMaker) -> list[Card]:
        return [
            replace(
                card_maker.typed(query.phrase, "import"),
                imported=Imported(self.file, query.item, query.should_trigger),
            )
            for query in self.offered
        ]


@dataclass(frozen=True, kw_only=True)
class MarksImport(JsonResult):
    """The marks that need a decision."""

    skip_reasons: ClassVar = _SKIPPED_MARKS

    offered: tuple[OfferedMark, ...] = in_json("marks")
    skipped: dict[str, int]

    @property
    def cards(self) -> dict[Candidate, OfferedMark]:
        return {mark.candidate: mark for mark in self.offered}


ImportPlan = SetImport | MarksImport


def _plan(
    proposals: Iterable[_Proposal[Offered] | str], decided: Collection[str], reasons: Iterable[str]
) -> tuple[tuple[Offered, ...], dict[str, int]]:
    """The items to offer, and the number skipped for each reason.

    A string in `proposals` is the reason why that item is skipped.
    """
    offered: dict[Hashable, Offered] = {}
    skipped = dict.fromkeys(reasons, 0)
    for one in proposals:
        if isinstance(one, str):
            skipped[one] += 1
        elif key_digest(key_of(one.phrase)) in decided:
            skipped["decided"] += 1
        elif one.is_sampled:
            skipped["in_sample"] += 1
        elif one.identity in offered:
            skipped["repeated"] += 1
        else:
            offered[one.identity] = one.offered
    return tuple(offered.values()), skipped


def import_set(workspace: Workspace, skill: Skill, file: Path, *, revisit: bool) -> SetImport:
    found = workspace.set_finder.read(file, skill)
    if found.names_skills and not any(query.named for query in found.queries):
        workspace.warn(f"{file}: none of its queries names {skill.id}.")
    if found.skill_name not in (None, *skill.names):
        workspace.warn(f"{file}: its labels are about {found.skill_name!r}, not {skill.id}.")
    cases = load_cases(workspace, typed=[query.unmasked_phrase for query in found.queries])
    held = {_identity(row.phrase): row.is_positive for row in skill.rows}

    def proposal(query: TriggerQuery) -> _Proposal[OfferedQuery] | str:
        phrase, label = one_line(query.phrase), query.is_positive
        if (identity := _identity(phrase)) in held:
            return "held" if held[identity] == label else "held_with_other_label"
        return _Proposal(
            OfferedQuery(query.number, query.id, phrase, label), phrase, (identity, label)
        )

    decided = cases.excluded_digests(skill.id, revisit=revisit)
    offered, skipped = _plan(map(proposal, found.queries), decided, _SKIPPED_QUERIES)
    name = workspace.mask(_file_name(found.path, workspace.root))
    return SetImport(skill=skill, file=name, shape=found.shape, offered=offered, skipped=skipped)


def import_marks(workspace: Workspace, marks: list[Mark], *, revisit: bool) -> MarksImport:
    traffic = workspace.traffic()
    decided = decided_members(load_cases(workspace, traffic), revisit=revisit)
    sampled = sampled_members(workspace, traffic)
    names = [*workspace.catalog.skills, *filter(None, traffic.routes)]

    def proposal(mark: Mark, phrase: str) -> _Proposal[OfferedMark] | str:
        belongs = mark.belongs and (workspace.catalog.id_of(mark.belongs) or mark.belongs)
        if belongs is not None and belongs not in names:
            workspace.warn(f"No skill is named {belongs!r}. {did_you_mean(belongs, names)}".strip())
            return "unknown_skill"
        if not (cluster := _cluster_of(workspace, phrase, mark.route)):
            workspace.warn(f'Not in these logs: "{shortened(phrase, 120)}"')
            return "not_in_logs"
        why = f"marked as belonging to {belongs or 'no skill'}"
        candidate = Candidate("missed" if belongs else "suspect", cluster, why, score=0.0)
        is_sampled = any(key_digest(variant.key) in sampled for variant in cluster.variants)
        return _Proposal(
            OfferedMark(phrase, cluster.route, belongs, candidate), phrase, cluster, is_sampled
        )

    proposals = map(proposal, marks, _logged_phrases(workspace, marks))
    offered, skipped = _plan(proposals, decided, _SKIPPED_MARKS)
    return MarksImport(offered=offered, skipped=skipped)


def _identity(phrase: str) -> str:
    return key_of(phrase) or phrase  # phrases of nothing but punctuation all have the empty key


def _file_name(path: Path, root: Path) -> str:
    """The path within the project, or else only the file name, since folders may name a person."""
    real = path.parent.resolve() / path.name
    name = real.relative_to(root).as_posix() if real.is_relative_to(root) else path.name
    return name.encode(errors="replace").decode()


def _logged_phrases(workspace: Workspace, marks: list[Mark]) -> list[str]:
    """The full, currently masked phrase of each mark. The page may be from an earlier release."""

    traffic, texts = workspace.traffic(), [mark.phrase for mark in marks]
    whole = traffic.phrases_with({mark.digest for mark in marks if mark.digest})
    phrases = [whole.get(mark.digest or "") or workspace.mask(mark.phrase) for mark in marks]
    found = traffic.phrases_with(set(map(key_digest, phrases))).values()
    if not (missing := [text for text, p in zip(texts, phrases, strict=True) if p not in found]):
        return phrases
    current = current_phrases(missing, traffic)
    return [current.get(text, phrase) for text, phrase in zip(texts, phrases, strict=True)]


def _cluster_of(workspace: Workspace, phrase: str, route: str | None) -> Cluster | None:
    """A cluster with this phrase as its leader, on `route` if the phrase still goes there."""
    traffic = workspace.traffic()
    clusters = traffic.find(phrase) if traffic.requests else []
    for cluster in sorted(clusters, key=lambda cluster: cluster.route != route):
        variant = next(variant for variant in cluster.variants if variant.phrase == phrase)
        if variant.may_show(workspace.settings.min_users):
            return cluster if cluster.phrase == phrase else traffic.split(cluster, variant)[0]
    return None
