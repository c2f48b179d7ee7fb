"""What the writer of a description should know: the skill's misroutes, and its rivals."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from authoring.catalog.skills import Skill
from authoring.lint.rules.rivals import overlapping_descriptions
from authoring.reports.gaps import build_gap_report
from authoring.reports.model import GapReport
from authoring.workspace import Workspace
from miner.records import Confusion

_MOST_EXAMPLES = 20
_MOST_RIVALS = 3
_BOTH_WAYS = 3  # phrases confirmed in each direction, from which two skills count as overlapping


@dataclass(frozen=True, slots=True)
class Mistake:
    phrase: str
    requests: int
    route: str | None
    belongs: str | None  # None for no skill, or if it is only known not to belong on its route


@dataclass(frozen=True, slots=True)
class Rival:
    skill: str
    description: str  # masked


@dataclass(frozen=True, kw_only=True)
class Brief:
    current_description: str  # masked
    missed_requests: int  # confirmed to belong to the skill, and routed elsewhere or nowhere
    false_trigger_requests: int
    misses: tuple[Mistake, ...]  # the most used
    false_triggers: tuple[Mistake, ...]
    rivals: tuple[Rival, ...]
    obstacles: tuple[str, ...]  # why rewording may not help


def brief_for(workspace: Workspace, skill: Skill) -> Brief:
    report = build_gap_report(workspace, skill.id, limit=_MOST_EXAMPLES)
    skills, (own,) = workspace.catalog.skills, report.routes
    rivals = rivals_of(workspace, [skill.id], report.confusions)
    return Brief(
        current_description=workspace.mask(skill.description),
        missed_requests=own.lost,
        false_trigger_requests=own.taken,
        misses=_mistakes(pair for pair in report.misroutes if pair.rival == skill.id),
        false_triggers=_mistakes(pair for pair in report.misroutes if pair.route == skill.id),
        rivals=tuple(Rival(name, skills[name].masked_description) for name in rivals),
        obstacles=(*_why_unseen(skill, report), *_overlaps(workspace, skill, report)),
    )


def rivals_of(
    workspace: Workspace, edited: Sequence[str], confusions: Iterable[Confusion] = ()
) -> list[str]:
    """The skills that these are confused with in the logs, or else whose descriptions are alike."""
    from miner.ranking.nearest import nearest_texts

    skills = workspace.catalog.skills
    others = [name for name, one in skills.items() if one.is_invocable and name not in edited]
    confused = (name for pair in confusions for name in (pair.route, pair.rival) if name in others)
    own = " ".join(f"{name} {skills[name].listed_text}" for name in edited if name in skills)
    texts = [f"{name} {skills[name].listed_text}" for name in others]
    alike = (others[place] for place in nearest_texts(own, texts, _MOST_RIVALS))
    return [name for name in dict.fromkeys([*confused, *alike]) if name][:_MOST_RIVALS]


def _mistakes(pairs: Iterable[Confusion]) -> tuple[Mistake, ...]:
    found = (
        Mistake(one.phrase, one.requests, pair.route, pair.rival)
        for pair in pairs
        for one in pair.examples
    )
    return tuple(sorted(found, key=lambda one: -one.requests)[:_MOST_EXAMPLES])


def _why_unseen(skill: Skill, report: GapReport) -> Iterator[str]:
    if skill.is_installed:
        yield (
            f"{skill.id} is an installed copy, so its next update would overwrite a new "
            "description. Make the change in the plugin's own repository."
        )
    sighting = report.routes[0].shown_now
    advice = " ".join(report.agent.advice) if report.agent else ""
    if skill.why_unloaded:
        yield f"Rewording will not help: {skill.why_unloaded}"
    elif not skill.is_invocable:
        yield (
            f"Rewording will not help: {skill.id} is hidden from the model, as by "
            "disable-model-invocation, so no request can reach it."
        )
    elif sighting and sighting.shown == "cut":
        yield (
            f"Rewording past the cut will not help. The model was last shown only "
            f"{sighting.quote}, so put what matters first. {advice}"
        ).strip()
    elif sighting:
        what = "no description of" if sighting.shown == "name_only" else "nothing of"
        cause = f"the model was last shown {what} {skill.id}"
        yield f"Rewording will not help: {cause}. {advice}".strip()


def _overlaps(workspace: Workspace, skill: Skill, report: GapReport) -> Iterator[str]:
    phrases = Counter({(pair.route, pair.rival): len(pair.examples) for pair in report.misroutes})
    evidence = {
        name: "requests are confirmed to go astray both ways"
        for name in workspace.catalog.skills
        if min(phrases[name, skill.id], phrases[skill.id, name]) >= _BOTH_WAYS
    }
    for one, rival, share in overlapping_descriptions(list(workspace.catalog.skills.values())):
        if one.id == skill.id:
            evidence.setdefault(rival.id, f"their descriptions share {share:.0%} of their words")
    for name, why in evidence.items():
        yield (
            f"{skill.id} and {name} may overlap: {why}. If one sentence cannot tell them apart, "
            "rewording will not help; merge them, or split the work differently."
        )
