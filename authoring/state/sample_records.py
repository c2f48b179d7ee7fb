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
    """What was drawn, and from what. With its labels it gives an estimate without the logs."""

    size: int
    seed: int
    scope: dict[str, str]  # `since`, `until` and `tenant`, where they were given
    weeks: tuple[str, ...]  # none for a log without times
    requests: int
    hidden: int
    draws: tuple[Draw, ...]

    @cached_property
    def id(self) -> str:
        """Two people who draw the same sample on two branches label one sample."""
        return key_digest(json.dumps(asdict(self), sort_keys=True))


@dataclass(frozen=True, order=True, slots=True)
class SampleAnswer:
    """What one person said of one draw. Its time names it."""

    at: str
    verdict: AnswerKind
    belongs: str  # empty for no skill
    by: str = ""
    # The times of the answers that its maker had on record. Version 1 did not keep them.
    after: tuple[str, ...] | None = field(default=None, compare=False)


def answer_in(record: Json) -> SampleAnswer:
    if record["verdict"] not in get_args(AnswerKind):
        raise ValueError(record["verdict"])
    return SampleAnswer(
        str(record["at"]),
        record["verdict"],
        str(record["belongs"] or ""),
        str(record.get("by", "")),
        tuple(map(str, record["after"])) if "after" in record else None,
    )


def design_in(record: Json) -> SampleDesign:
    def draw(decisions: list[Any], **fields: Any) -> Draw:
        decided = ((Decision(tuple(d["skills"]), d["confidence"]), n) for d, n in decisions)
        return Draw(**fields, decisions=tuple(decided))

    draws = tuple(draw(**fields) for fields in record["draws"])
    return replace(SampleDesign(**record), weeks=tuple(record["weeks"]), draws=draws)
