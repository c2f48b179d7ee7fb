"""A case and its pick, and their form as one line of .trigmine/cases.jsonl."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

from authoring.fixtures.attribution import Attribution
from miner.evidence.records import Expectation
from miner.text.keys import KEY_VERSION

FORMAT_VERSION = 1

Status = Literal["proposed", "resolved", "ratified"]
Label = Literal["positive", "negative", "ambiguous", "rejected"]
STATUS_OF: dict[Label | None, Status] = {
    None: "proposed",
    "ambiguous": "resolved",
    "rejected": "resolved",
    "positive": "ratified",
    "negative": "ratified",
}


@dataclass(frozen=True, slots=True)
class Routing:
    """What the logs say the router did with a phrase."""

    route: str | None
    confidence: float | None


@dataclass(frozen=True, slots=True)
class Pick:
    """A phrase that a person chose for one skill's fixture."""

    skill: str
    phrase: str
    is_positive: bool
    target: str | None
    attribution: Attribution
    routing: Routing | None = None  # None for a phrase that the logs do not hold
    full_text: str | None = None  # of a phrase that was too long for a fixture

    @property
    def label(self) -> Label:
        return "positive" if self.is_positive else "negative"

    @property
    def expectation(self) -> Expectation:
        return Expectation(self.skill, self.phrase, self.is_positive, self.target)


@dataclass(frozen=True, slots=True)
class Case:
    id: str
    skill: str
    members: tuple[str, ...]  # key digests
    review: str  # the skill under review, whose picks can reach a second fixture
    label: Label | None = None
    pick: Pick | None = None  # only a ratified case holds text
    written: bool = False
    first_seen: str = ""
    run: str = ""
    decided_by: str | None = None
    decided_at: str | None = None
    key_version: int = KEY_VERSION

    @property
    def status(self) -> Status:
        return STATUS_OF[self.label]

    def undecided(self) -> "Case":
        return replace(self, label=None, pick=None, written=False, decided_by=None, decided_at=None)


def to_record(case: Case) -> dict[str, Any]:
    record = {"version": FORMAT_VERSION, "status": case.status, **asdict(case)}
    pick = record.pop("pick")
    if pick:
        del pick["is_positive"]  # the label says it
        record.update(pick)
    else:
        del record["written"]
    return record


def from_record(record: dict[str, Any]) -> Case:
    pick = None
    if STATUS_OF[record["label"]] == "ratified":
        attribution = dict(record["attribution"])
        attribution["weeks"] = tuple(map(_text, attribution.get("weeks", ())))
        attribution["log"] = _optional_text(attribution.get("log"))
        attribution["extra"] = tuple(map(tuple, attribution.get("extra", ())))
        pick = Pick(
            _text(record["skill"]),
            _text(record["phrase"]),
            record["label"] == "positive",
            _optional_text(record.get("target")),
            Attribution(**attribution),
            _routing(record["routing"]) if record.get("routing") else None,
            _optional_text(record.get("full_text")),
        )
    return Case(
        id=_text(record["id"]),
        skill=_text(record["skill"]),
        members=tuple(map(_text, record["members"])),
        review=_text(record["review"]),
        label=record["label"],
        pick=pick,
        written=bool(record.get("written")),
        first_seen=_text(record["first_seen"]),
        run=record["run"],
        decided_by=record.get("decided_by"),
        decided_at=record.get("decided_at"),
        key_version=record["key_version"],
    )


def _routing(record: dict[str, Any]) -> Routing:
    route, confidence = record["route"], record["confidence"]
    return Routing(_optional_text(route), None if confidence is None else float(confidence))


def _optional_text(value: object) -> str | None:
    return None if value is None else _text(value)


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(value)
    return value
