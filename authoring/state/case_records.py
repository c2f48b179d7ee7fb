"""A case as one line of cases.jsonl, in today's format and in the earlier ones.

The file is committed, so a pick's line holds its phrase only once a person has had it written.
"""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

from authoring.fixtures.attribution import Attribution, Pick
from miner.records import Decision
from miner.text.keys import KEY_VERSION, key_digest

FORMAT_VERSION = 3
CATALOG = ""  # stands for the skill in a case about the whole catalog

Status = Literal["proposed", "resolved", "ratified"]
CaseLabel = Literal["positive", "negative", "belongs", "ambiguous", "rejected"]
STATUS_OF: dict[CaseLabel | None, Status] = {
    None: "proposed",
    "ambiguous": "resolved",
    "rejected": "resolved",
    "positive": "ratified",
    "negative": "ratified",
    "belongs": "ratified",
}
# Up to version 2, a pick that was shortened kept the whole prompt there.
_FULL_TEXT = re.compile(r'"full_text":\s*"')


@dataclass(frozen=True, slots=True)
class Case:
    id: str
    skill: str
    members: tuple[str, ...]  # key digests, of today's version once they are migrated
    review: str  # the skill under review, whose picks can reach a second fixture
    label: CaseLabel | None = None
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
    stored_members: tuple[str, ...] = ()  # those of `key_version`, where `members` differ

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

    @property
    def names_a_route(self) -> bool:
        """A negative `→ none` only says "not here"."""
        return self.label == "belongs" or bool(self.pick and self.pick.route)

    @property
    def route(self) -> str | None:
        """Where the request belongs, if the case `names_a_route`. None is no skill."""
        return self.pick.route if self.pick else self.belongs

    def disagrees_with(self, other: "Case") -> bool:
        """For two decisions on one request, perhaps made in the reviews of different skills."""
        if self.skill == other.skill:
            return self.verdict != other.verdict
        if self.names_a_route and other.names_a_route:
            return self.route != other.route
        return any(
            one.label == "negative" and rival.names_a_route and rival.route == one.skill
            for one, rival in ((self, other), (other, self))
        )

    def came_with(self, answer: "Case") -> bool:
        """Whether this pick follows from that answer on the same request."""
        is_answer = answer.skill == CATALOG or answer.skill == self.review != self.skill
        return self.pick is not None and self.run == answer.run and is_answer

    def undecided(self) -> "Case":
        return Case(
            self.id,
            self.skill,
            self.members,
            self.review,
            first_seen=self.first_seen,
            run=self.run,
            key_version=self.key_version,
            stored_members=self.stored_members,
        )


def case_id(skill: str, subject: str) -> str:
    return key_digest(f"{skill}\n{subject}")


def cluster_subject(route: str | None, leader: str) -> str:
    """The subject of a case about a cluster. That of a typed phrase is the phrase."""
    return f"{route}\n{leader}"


class NewerFormatError(Exception):
    """Its argument is the version."""


def to_line(case: Case) -> str:
    record = {"version": FORMAT_VERSION, "status": case.status, **asdict(case)}
    record["version"] = FORMAT_VERSION
    record["members"] = record.pop("stored_members") or case.members
    del record["pick"]
    if case.label != "belongs":
        del record["belongs"]
    if pick := case.pick:
        routing = pick.routing
        record |= {
            **({"phrase": pick.phrase} if case.written else {}),
            "target": pick.target,
            "attribution": asdict(pick.attribution),
            "routing": routing and {"route": routing.route, "confidence": routing.confidence},
        }
    elif not case.written:
        del record["written"]
    return json.dumps(record, ensure_ascii=False)


def from_line(line: str) -> Case | None:
    """None for a line that is not a whole case. A pick's phrase is empty if the line has none."""
    try:
        record = json.loads(line.encode())  # encoding fails on bytes that were not UTF-8
        if record["version"] > FORMAT_VERSION:
            raise NewerFormatError(record["version"])
        return _case(record)
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError):
        return None


def has_full_text(line: str) -> bool:
    return _FULL_TEXT.search(line) is not None


def with_phrase(line: str, change: Callable[[Case], str]) -> str:
    """The line of a pick with another phrase, or none if that is empty, and no other text."""
    case = from_line(line) if '"phrase"' in line else None
    if not (case and case.pick):
        return line
    phrase = change(case)
    if phrase == case.pick.phrase and not has_full_text(line):
        return line
    record = json.loads(line) | {"phrase": phrase}
    record.pop("full_text", None)
    if not phrase:
        del record["phrase"]
    return json.dumps(record, ensure_ascii=False) + "\n"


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
        key_version=int(record["key_version"]),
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
        _text(record["phrase"] if record.get("written") else record.get("phrase", "")),
        record["label"] == "positive",
        _optional_text(record.get("target")),
        attribution=Attribution(**attribution),
        routing=_decision(record["routing"]) if record.get("routing") else None,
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
