"""A case as one line of cases.jsonl, in today's format and in version 1."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

from authoring.fixtures.attribution import Attribution, Pick
from miner.records import Decision
from miner.text.keys import KEY_VERSION, key_digest

FORMAT_VERSION = 2
CATALOG = ""  # stands for the skill in a case about the whole catalog

Status = Literal["proposed", "resolved", "ratified"]
Verdict = Literal["positive", "negative", "belongs", "ambiguous", "rejected"]
STATUS_OF: dict[Verdict | None, Status] = {
    None: "proposed",
    "ambiguous": "resolved",
    "rejected": "resolved",
    "positive": "ratified",
    "negative": "ratified",
    "belongs": "ratified",
}


@dataclass(frozen=True, slots=True)
class Case:
    id: str
    skill: str
    members: tuple[str, ...]  # key digests
    review: str  # the skill under review, whose picks can reach a second fixture
    label: Verdict | None = None
    belongs: str | None = None  # with the label `belongs`: a skill, or None for no skill
    pick: Pick | None = None  # the only text
    written: bool = False
    first_seen: str = ""
    run: str = ""
    decided_by: str | None = None
    decided_at: str | None = None
    key_version: int = KEY_VERSION
    revision: str = ""  # names one decision; without a label, the decision that is withdrawn
    after: tuple[str, ...] = ()  # the revisions that the person had on record when deciding
    version: int = FORMAT_VERSION

    @property
    def status(self) -> Status:
        return STATUS_OF[self.label]

    @property
    def is_waiting(self) -> bool:
        return self.pick is not None and not self.written

    @property
    def verdict(self) -> str:
        """What was decided, in words. Two decisions agree if these are equal."""
        if self.label == "belongs":
            return f"belongs to {self.belongs or 'no skill'}"
        if self.pick and not self.pick.is_positive:
            return f"negative → {self.pick.target or 'none'}"
        return self.label or "undecided"

    def undecided(self) -> "Case":
        return Case(
            self.id, self.skill, self.members, self.review, first_seen=self.first_seen, run=self.run
        )


class NewerFormatError(Exception):
    """Its argument is the version."""


def to_line(case: Case) -> str:
    record = {"version": FORMAT_VERSION, "status": case.status, **asdict(case)}
    record["version"] = FORMAT_VERSION
    del record["pick"]
    if case.label != "belongs":
        del record["belongs"]
    if pick := case.pick:
        routing = pick.routing
        record |= {
            "phrase": pick.phrase,
            "target": pick.target,
            "attribution": asdict(pick.attribution),
            "routing": routing and {"route": routing.route, "confidence": routing.confidence},
            "full_text": pick.full_text,
        }
    else:
        del record["written"]
    return json.dumps(record, ensure_ascii=False)


def from_line(line: str) -> Case | None:
    """None for a line that is not a whole case."""
    try:
        record = json.loads(line.encode())  # encoding fails on bytes that were not UTF-8
        if record["version"] > FORMAT_VERSION:
            raise NewerFormatError(record["version"])
        return _case(record)
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError):
        return None


def upgraded(lines: Sequence[Case]) -> list[Case]:
    """What the version 1 lines of one case say, as records that hold in any order.

    Version 1 undid a decision by repeating the line before it, so these alone are read in order.
    A run showed a case only if it had no record of it, and so had seen nobody's decision.
    """
    if len(lines) == 1:
        return list(lines)
    shown: dict[str, Case] = {}  # by run
    made: list[Case] = []
    for line in lines:
        own = [case for case in made if case.run == line.run]
        kin = [case for case in made if case.first_seen == line.first_seen]
        if line.label is None:
            is_undo = line.run in shown or any(map(_was_never_shown, own))
            if is_undo and (undone := own or kin):
                made.remove(undone[-1])
            shown.setdefault(line.run, line)
        elif same := next((case for case in made if case.revision == line.revision), None):
            place = made.index(same)
            if line.written and not same.written:
                made[place] = line
            else:
                made[place + 1 :] = [c for c in made[place + 1 :] if c.run in shown or c not in kin]
        else:
            made.append(line)
    made.sort(key=lambda case: case.run not in shown)
    for place, case in enumerate(made):
        if case.run not in shown:
            seen = (c.revision for c in made[:place] if c.first_seen == case.first_seen)
            made[place] = replace(case, after=tuple(seen))
    return [*shown.values(), *made]


def _was_never_shown(case: Case) -> bool:
    """Only a cluster from the logs got a line for being shown, and only in its own review."""
    is_typed = case.pick is not None and not case.pick.attribution.source.startswith("obs")
    return is_typed or case.skill != case.review


def _case(record: dict[str, Any]) -> Case:
    label = record["label"]
    if label not in STATUS_OF:
        raise ValueError(label)
    case = Case(
        id=_text(record["id"]),
        skill=_text(record["skill"]),
        members=tuple(map(_text, record["members"])),
        review=_text(record["review"]),
        label=label,
        belongs=_optional_text(record["belongs"]) if label == "belongs" else None,
        pick=_pick(record) if label in ("positive", "negative") else None,
        written=bool(record.get("written")),
        first_seen=_text(record["first_seen"]),
        run=_text(record["run"]),
        decided_by=_optional_text(record.get("decided_by")),
        decided_at=_optional_text(record.get("decided_at")),
        key_version=record["key_version"],
        version=record["version"],
    )
    if case.version > 1:
        after = tuple(map(_text, record["after"]))
        return replace(case, revision=_text(record["revision"]), after=after)
    facts = ascii((case.id, case.run, case.decided_at, case.verdict))
    return replace(case, revision=key_digest(facts)) if label else case


def _pick(record: dict[str, Any]) -> Pick:
    attribution = dict(record["attribution"])
    attribution["weeks"] = tuple(map(_text, attribution.get("weeks", ())))
    attribution["log"] = _optional_text(attribution.get("log"))
    attribution["extra"] = tuple(map(tuple, attribution.get("extra", ())))
    return Pick(
        _text(record["skill"]),
        _text(record["phrase"]),
        record["label"] == "positive",
        _optional_text(record.get("target")),
        attribution=Attribution(**attribution),
        routing=_decision(record["routing"]) if record.get("routing") else None,
        full_text=_optional_text(record.get("full_text")),
    )


def _decision(record: dict[str, Any]) -> Decision:
    route, confidence = record["route"], record["confidence"]
    skills = () if route is None else (_text(route),)
    return Decision(skills, None if confidence is None else float(confidence))


def _optional_text(value: object) -> str | None:
    return None if value is None else _text(value)


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(value)
    return value
