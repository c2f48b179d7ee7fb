"""What a line of accuracy.jsonl holds: a random sample, or one person's answer on it."""

import json
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, get_args

from authoring.json_output import Json
from miner.evidence.estimates import Draw
from miner.records import Decision
from miner.text.keys import key_digest

AnswerKind = Literal["labelled", "skipped", "undone"]


@dataclass(frozen=True)
class SampleDesign:
    """A drawn sample and its population. With its labels, it gives an estimate without the logs."""

    size: int
    seed: int
    scope: dict[str, str]  # `since`, `until` and `tenant`, where they were given
    weeks: tuple[str, ...]  # empty for a log without times
    requests: int
    hidden: int
    draws: tuple[Draw, ...]

    @cached_property
    def id(self) -> str:
        """A digest of the contents, so the same sample drawn on two branches shares its labels."""
        return key_digest(json.dumps(self.to_record(), sort_keys=True))

    def to_record(self) -> Json:
        """An empty `loaded` is left out, so that a sample from before that field keeps its id."""
        record = asdict(self)
        draws = [{k: v for k, v in one.items() if v or k != "loaded"} for one in record["draws"]]
        return record | {"draws": draws}


@dataclass(frozen=True, order=True, slots=True)
class SampleAnswer:
    """One person's answer on one drawn request. Its timestamp, `at`, identifies it."""

    at: str
    verdict: AnswerKind
    belongs: str  # empty for no skill
    by: str = ""
    # The timestamps of the answers on record when this one was given. None in version 1 records.
    after: tuple[str, ...] | None = field(default=None, compare=False)


def parse_answer(record: Json) -> SampleAnswer:
    if record["verdict"] not in get_args(AnswerKind):
        raise ValueError(record["verdict"])
    return SampleAnswer(
        str(record["at"]),
        record["verdict"],
        str(record["belongs"] or ""),
        str(record.get("by", "")),
        tuple(map(str, record["after"])) if "after" in record else None,
    )


def parse_design(record: Json) -> SampleDesign:
    def draw(decisions: list[Any], loaded: Any = (), **fields: Any) -> Draw:
        decided = ((Decision(tuple(d["skills"]), d["confidence"]), n) for d, n in decisions)
        return Draw(**fields, decisions=tuple(decided), loaded=tuple((s, n) for s, n in loaded))

    draws = tuple(draw(**fields) for fields in record["draws"])
    return replace(SampleDesign(**record), weeks=tuple(record["weeks"]), draws=draws)
