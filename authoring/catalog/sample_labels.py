"""The random samples and their labels, in .trigmine/accuracy.jsonl. It holds digests, never text.

They are kept apart from the cases, so that neither the ranking nor a fixture can learn from them.
"""

import json
from collections import defaultdict
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, get_args

from authoring.catalog.cases import keep_mergeable
from authoring.files import FileError, append_lines, read_lines
from authoring.wording import Json, percent, plural, week_span, with_schema
from miner.evidence.estimates import Draw, Floor, LabelledSample
from miner.records import Decision
from miner.text.keys import KEY_VERSION, key_digest

FORMAT_VERSION = 1

Verdict = Literal["labelled", "skipped", "undone"]


@dataclass(frozen=True)
class Design:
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


@dataclass(frozen=True, slots=True)
class Estimate:
    """The router's error rate with its 95% interval. The rates are None before the first label."""

    labelled: int
    skipped: int
    size: int
    weeks: tuple[str, ...]
    tenant: str | None
    requests: int  # that it is about
    hidden: int  # requests that it is not about, because of `min_users`
    error_rate: float | None = None
    low: float | None = None
    high: float | None = None
    in_skill_accuracy: float | None = None
    in_skill_low: float | None = None
    in_skill_high: float | None = None
    in_skill_labelled: int = 0
    floor: Floor | None = None

    @property
    def text(self) -> str:
        """As in `21.0% (95% interval 14.9% to 28.6%)`."""
        interval = f" (95% interval {percent(self.low)} to {percent(self.high)})"
        return percent(self.error_rate) + (interval if self.labelled else "")

    @property
    def in_skill_text(self) -> str:
        if not self.in_skill_labelled:
            return "No labelled request belongs to a skill."
        return (
            f"Of the requests that belong to a skill, {percent(self.in_skill_accuracy)} "
            f"reached it ({percent(self.in_skill_low)} to {percent(self.in_skill_high)})."
        )

    @property
    def span(self) -> str:
        return week_span(self.weeks)

    @property
    def about(self) -> str:
        """As in `2,000 requests of 2026-W18 to 2026-W20`."""
        return plural(self.requests, "request") + (self.span and f" of {self.span}")

    def to_dict(self) -> Json:
        return with_schema(asdict(self))


@dataclass(frozen=True, order=True, slots=True)
class _Word:
    """Of two on one draw the greater holds, in whatever order a merge leaves the lines."""

    at: str
    verdict: Verdict
    belongs: str  # empty for no skill


@dataclass
class SampleFile:
    """Reading creates nothing on disk, and a sample is written with its first answer."""

    path: Path
    _designs: dict[str, Design] = field(default_factory=dict)
    _words: defaultdict[str, dict[str, _Word]] = field(default_factory=lambda: defaultdict(dict))

    @classmethod
    def load(cls, root: Path, warn: Callable[[str], None]) -> "SampleFile":
        file = cls(root / ".trigmine" / "accuracy.jsonl")
        for number, line in enumerate(read_lines(file.path), 1):
            if not line.strip():
                continue
            try:
                record = json.loads(line.encode())  # encoding fails on bytes that were not UTF-8
                if record["version"] > FORMAT_VERSION:
                    raise FileError(
                        f"{file.path}:{number}: this line has format version {record['version']}, "
                        f"and this trigmine reads up to {FORMAT_VERSION}. Upgrade trigmine."
                    )
                file._take(record)
            except (ValueError, KeyError, TypeError, RecursionError):
                warn(
                    f"{file.path}:{number}: not a whole sample or label, so it was passed over. "
                    "Mend or delete the line."
                )
        return file

    def designs(self) -> list[Design]:
        """By their last week, and then by their last answer."""

        def age(design: Design) -> tuple[object, ...]:
            answered = max((word.at for word in self._words[design.id].values()), default="")
            return design.weeks[-1:], answered, design.id

        return sorted(self._designs.values(), key=age)

    def labelled(self, design: Design) -> LabelledSample:
        known = self._words[design.id]
        words = [(d.digest, known[d.digest]) for d in design.draws if d.digest in known]
        return LabelledSample(
            design.draws,
            {digest: word.belongs or None for digest, word in words if word.verdict == "labelled"},
            frozenset(digest for digest, word in words if word.verdict == "skipped"),
        )

    def estimate(self, design: Design) -> Estimate:
        sample = self.labelled(design)
        counts = Estimate(
            labelled=len(sample.labels),
            skipped=len(sample.skipped),
            size=len(design.draws),
            weeks=design.weeks,
            tenant=design.scope.get("tenant"),
            requests=design.requests,
            hidden=design.hidden,
        )
        if not sample.labels:
            return counts
        errors, in_skill = sample.error_rate(), sample.in_skill_accuracy()
        return replace(
            counts,
            error_rate=errors.value,
            low=errors.low,
            high=errors.high,
            in_skill_accuracy=in_skill.value if in_skill else None,
            in_skill_low=in_skill.low if in_skill else None,
            in_skill_high=in_skill.high if in_skill else None,
            in_skill_labelled=sum(map(bool, sample.labels.values())),
            floor=sample.floor(),
        )

    def estimates(self, tenant: str | None) -> list[Estimate]:
        """Of this tenant's samples that have labels, the latest last."""
        own = (design for design in self.designs() if design.scope.get("tenant") == tenant)
        return [estimate for estimate in map(self.estimate, own) if estimate.labelled]

    def record(self, design: Design, digest: str, verdict: Verdict, belongs: str | None) -> None:
        """On return it is on disk."""
        records: list[Json] = [] if design.id in self._designs else [{"design": asdict(design)}]
        word = _Word(datetime.now(UTC).isoformat(timespec="microseconds"), verdict, belongs or "")
        records.append({"digest": digest, **asdict(word), "belongs": belongs})
        head = {"version": FORMAT_VERSION, "key_version": KEY_VERSION, "sample": design.id}
        append_lines(self.path, (json.dumps(head | record) for record in records))
        keep_mergeable(self.path)
        self._designs[design.id] = design
        self._words[design.id][digest] = word

    def _take(self, record: dict[str, Any]) -> None:
        if "design" in record:
            design = _design(record["design"])
            if design.id != record["sample"]:
                raise ValueError("the sample was edited")
            self._designs[design.id] = design
            return
        word = _Word(str(record["at"]), record["verdict"], str(record["belongs"] or ""))
        if word.verdict not in get_args(Verdict):
            raise ValueError(word.verdict)
        words = self._words[record["sample"]]
        words[record["digest"]] = max(word, words.get(record["digest"], word))


def _design(record: dict[str, Any]) -> Design:
    def draw(decisions: list[Any], **fields: Any) -> Draw:
        decided = ((Decision(tuple(d["skills"]), d["confidence"]), n) for d, n in decisions)
        return Draw(**fields, decisions=tuple(decided))

    draws = tuple(draw(**fields) for fields in record["draws"])
    return replace(Design(**record), weeks=tuple(record["weeks"]), draws=draws)
