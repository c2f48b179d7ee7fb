"""The marks that a reader made in the report's page, as cards for triage."""

import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from authoring.files import load_json
from authoring.json_output import Json, with_schema
from authoring.review.triage import decided_members
from authoring.state.cases import load_cases
from authoring.state.migrations import current_phrases
from authoring.state.samples import sampled_members
from authoring.wording import shortened, visible
from authoring.workspace import Workspace
from miner.errors import TrigmineError, did_you_mean
from miner.records import Candidate, Cluster
from miner.text.keys import key_digest, key_of

FORMAT = "trigmine-marks"
FORMAT_VERSION = 1
SKIP_REASONS = {
    "decided": "decided earlier (--revisit offers them)",
    "not_in_logs": "not in these logs (give the log options that the report had)",
    "in_sample": "in the accuracy sample, which never becomes a test",
    "unknown_skill": "marked for a skill that is not here",
    "repeated": "repeated",
}
_SHAPE = "Save the marks from the page of `trigmine gaps --html`."


class MarksError(TrigmineError):
    """Marks that cannot be used."""


@dataclass(frozen=True, slots=True)
class Mark:
    phrase: str
    route: str | None  # where it went
    belongs: str | None
    digest: str | None = None  # of the whole request, if `phrase` is an excerpt


@dataclass(frozen=True, slots=True)
class Marks:
    """Those that still need a decision."""

    cards: Mapping[Candidate, Mark]
    skipped: dict[str, int]  # by the keys of SKIP_REASONS

    def to_dict(self) -> Json:
        marks = [
            {"phrase": mark.phrase, "route": mark.route, "belongs": mark.belongs}
            for mark in self.cards.values()
        ]
        return with_schema({"marks": marks, "skipped": self.skipped})


def read_marks(path: Path) -> list[Mark]:
    return _marks_in(load_json(path, MarksError, _SHAPE), str(path))


def parse_marks(text: str) -> list[Mark]:
    try:
        return _marks_in(json.loads(text), "--marks")
    except (ValueError, RecursionError) as error:
        raise MarksError("--marks: not valid JSON. Copy the whole command again.") from error


def _marks_in(document: object, where: str) -> list[Mark]:
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise MarksError(
            f"{where}: not a file of marks. {_SHAPE} "
            "For a trigger set, name its skill: trigmine import SKILL FILE"
        )
    version, items = document.get("version"), document.get("marks")
    if type(version) is int and version > FORMAT_VERSION:
        raise MarksError(
            f"{where}: the marks have format version {version}, and this trigmine reads up to "
            f"{FORMAT_VERSION}. Upgrade trigmine."
        )
    if version != FORMAT_VERSION or not isinstance(items, list):
        raise MarksError(f'{where}: it lacks its "version" or its list of "marks". {_SHAPE}')
    return [_mark(item, f"{where}: mark {number}") for number, item in enumerate(items, 1)]


def _mark(item: object, where: str) -> Mark:
    match item:
        case {
            "phrase": str(phrase),
            "route": str() | None as route,
            "belongs": str() | None as belongs,
            **others,
        } if isinstance(digest := others.get("digest"), str | None):
            text = phrase.encode(errors="replace").decode()
            return Mark(text, route, belongs, digest and visible(digest))
    raise MarksError(
        f'{where} needs a "phrase" as text, and "route" and "belongs" as a name or null. '
        "Mend or remove it."
    )


def plan_marks(workspace: Workspace, marks: list[Mark], *, revisit: bool) -> Marks:
    traffic = workspace.traffic()
    decided = decided_members(load_cases(workspace, traffic), revisit=revisit)
    sampled = sampled_members(workspace, traffic)
    names = [*workspace.catalog.skills, *filter(None, traffic.routes)]
    cards: dict[Candidate, Mark] = {}
    skipped = Counter[str]()
    for mark, phrase in zip(marks, _whole_phrases(workspace, marks), strict=True):
        belongs = mark.belongs and (workspace.catalog.id_of(mark.belongs) or mark.belongs)
        if belongs is not None and belongs not in names:
            workspace.warn(f"No skill is named {belongs!r}. {did_you_mean(belongs, names)}".strip())
            skipped["unknown_skill"] += 1
        elif not (cluster := _cluster_of(workspace, phrase, mark.route)):
            workspace.warn(f'Not in these logs: "{shortened(phrase, 120)}"')
            skipped["not_in_logs"] += 1
        elif key_digest(key_of(phrase)) in decided:
            skipped["decided"] += 1
        elif any(key_digest(variant.key) in sampled for variant in cluster.variants):
            skipped["in_sample"] += 1
        elif any(candidate.cluster == cluster for candidate in cards):
            skipped["repeated"] += 1
        else:
            why = f"marked as belonging to {belongs or 'no skill'}"
            candidate = Candidate("missed" if belongs else "suspect", cluster, why, score=0.0)
            cards[candidate] = Mark(phrase, cluster.route, belongs)
    return Marks(cards, {reason: skipped[reason] for reason in SKIP_REASONS})


def _whole_phrases(workspace: Workspace, marks: list[Mark]) -> list[str]:
    """The marked requests as the logs have them today. The page may be of an earlier release."""

    traffic, texts = workspace.traffic(), [mark.phrase for mark in marks]
    whole = traffic.phrases_with({mark.digest for mark in marks if mark.digest})
    phrases = [whole.get(mark.digest or "") or workspace.mask(mark.phrase) for mark in marks]
    found = traffic.phrases_with(set(map(key_digest, phrases))).values()
    if not (missing := [text for text, p in zip(texts, phrases, strict=True) if p not in found]):
        return phrases
    today = current_phrases(missing, traffic)
    return [today.get(text, phrase) for text, phrase in zip(texts, phrases, strict=True)]


def _cluster_of(workspace: Workspace, phrase: str, route: str | None) -> Cluster | None:
    """Led by this very phrase, and on that route if it still goes there."""
    traffic = workspace.traffic()
    clusters = traffic.find(phrase) if traffic.requests else []
    for cluster in sorted(clusters, key=lambda cluster: cluster.route != route):
        variant = next(variant for variant in cluster.variants if variant.phrase == phrase)
        if variant.may_show(workspace.settings.min_users):
            return cluster if cluster.phrase == phrase else traffic.split(cluster, variant)[0]
    return None
