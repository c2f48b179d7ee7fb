"""A case as one line of cases.jsonl.

The file is committed to git, so a pick's line includes the phrase only after a person has
confirmed it and it has been written to a fixture or trigger set.
"""

from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

from authoring.fixtures.attribution import Attribution, Pick
from authoring.json_output import Json
from authoring.masking import Mask
from miner.records import Decision
from miner.text.keys import KEY_VERSION, key_digest

FORMAT_VERSION = 3
CATALOG = ""  # the `skill` of a case about the whole catalog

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


@dataclass(frozen=True, slots=True)
class Case:
    id: str
    skill: str
    members: tuple[str, ...]  # key digests; of the current key version after migration
    review: str  # the skill under review; differs from `skill` for a pick in a second fixture
    label: CaseLabel | None = None
    belongs: str | None = None  # with the label `belongs`: a skill, or None for no skill
    pick: Pick | None = None  # the only field with the text of a request
    written: bool = False
    first_seen: str = ""
    run: str = ""
    decided_by: str | None = None
    decided_at: str | None = None
    key_version: int = KEY_VERSION
    revision: str = ""  # the decision's id; in a case with no label, the id of a withdrawn decision
    after: tuple[str, ...] = ()  # the revisions that were on record when the person decided
    version: int = FORMAT_VERSION
    stored_members: tuple[str, ...] = ()  # the digests on disk, if migration changed `members`
    # The pick's phrase as recorded, if masking it again changed it.
    _earlier_phrase: str | None = field(default=None, repr=False)

    @property
    def status(self) -> Status:
        return STATUS_OF[self.label]

    @property
    def unmasked_phrase(self) -> str:
        """The pick's phrase as it was recorded, perhaps before a pattern was added to the mask."""
        return self._earlier_phrase or (self.pick.phrase if self.pick else "")

    def masked(self, mask: Mask) -> "Case":
        if not self.pick or (phrase := mask(self.pick.phrase)) == self.pick.phrase:
            return self
        pick = replace(
            self.pick, phrase=phrase, attribution=replace(self.pick.attribution, masked=True)
        )
        return replace(self, pick=pick, _earlier_phrase=self.pick.phrase)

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
    def specifies_route(self) -> bool:
        """Whether the case says where the request belongs. `→ none` only rules out one skill."""
        return self.label == "belongs" or bool(self.pick and self.pick.route)

    @property
    def route(self) -> str | None:
        """Where the request belongs, if the case `specifies_route`. None is no skill."""
        return self.pick.route if self.pick else self.belongs

    def disagrees_with(self, other: "Case") -> bool:
        """Whether two decisions on one request conflict. They may be about different skills."""
        if self.skill == other.skill:
            return self.verdict != other.verdict
        if self.specifies_route and other.specifies_route:
            return self.route != other.route
        return any(
            one.label == "negative" and rival.specifies_route and rival.route == one.skill
            for one, rival in ((self, other), (other, self))
        )

    def follows_from(self, answer: "Case") -> bool:
        """Whether this case is a pick that resulted from `answer`, on the same request."""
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
    """The `subject` for the `case_id` of a cluster. A typed phrase is its own subject."""
    return f"{route}\n{leader}"


def record_of(case: Case) -> Json:
    record = {"status": case.status, **asdict(case)}
    del record["version"], record["_earlier_phrase"]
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
    return record


def parse_case(record: Json) -> Case:
    """The case in a record. Its pick has an empty phrase if the record holds none."""
    label = record["label"]
    if label not in STATUS_OF:
        raise ValueError(label)
    return Case(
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
        revision=_text(record["revision"]),
        after=tuple(map(_text, record["after"])),
        version=record["version"],
    )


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
