"""Finds the skills that would gain from a tree. A model scores them; a rule gives the verdict."""

from pathlib import Path
from statistics import fmean

from authoring.routers.language_model import LanguageModel
from authoring.temper.decisions import prose_of
from authoring.temper.results import AuditRow, TemperAudit
from authoring.temper.roles import Judgement, auditor_prompt
from authoring.wording import plural
from authoring.workspace import Workspace
from miner.errors import ModelError, TrigmineError

_VERDICTS = ("temper", "bound features", "skip")  # in the table's order
_MIN_SCORE = 5  # out of 10


def audit_skills(
    workspace: Workspace, name: str | Path | None, model: LanguageModel
) -> TemperAudit:
    skills = [workspace.skill(name)] if name else list(workspace.catalog.skills.values())
    if not skills:
        raise TrigmineError("There is no skill to audit. Name the catalog with --skills DIR.")
    prompts = [auditor_prompt(prose_of(skill)) for skill in skills]
    traffic = workspace.traffic(required=False).requests_by_route()
    model.require_consent(len(skills), f"for {plural(len(skills), 'skill')}")
    with workspace.progress() as show:
        show(f"Judging {plural(len(skills), 'skill')}", None)
        replies = model.ask_each(Judgement, prompts)
    rows, failures = [], {}
    for skill, reply in zip(skills, replies, strict=True):
        if isinstance(reply, ModelError):
            failures[skill.id] = reply
        else:
            rows.append(_row(skill.id, reply, traffic[skill.id] if traffic else None))
    if not rows:
        raise failures[skills[0].id]
    workspace.warn(*map(str, failures.values()))
    rows.sort(key=lambda row: (_VERDICTS.index(row.verdict), -row.score, -(row.requests or 0)))
    return TemperAudit(tuple(rows), tuple(failures))


def _row(skill: str, judged: Judgement, requests: int | None) -> AuditRow:
    bounded = fmean([feature.is_bounded for feature in judged.features] or [0])
    if judged.decisiveness < _MIN_SCORE or max(judged.combinatorics, judged.stakes) < _MIN_SCORE:
        verdict = "skip"
    else:
        verdict = "temper" if bounded >= 0.5 else "bound features"
    return AuditRow(
        skill=skill,
        verdict=verdict,
        score=round(
            fmean([judged.decisiveness, judged.combinatorics, judged.stakes, 10 * bounded]), 1
        ),
        bounded_share=bounded,
        requests=requests,
        **judged.model_dump(exclude={"features"}),
    )
