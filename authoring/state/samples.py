"""The random samples and their labels, in .trigmine/accuracy.jsonl. It holds digests, never text.

They are kept apart from the cases, so that neither the ranking nor a fixture can learn from them.
"""

import json
from collections import defaultdict
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal, get_args

from authoring.files import FileError, append_lines, read_lines
from authoring.git import is_conflict_marker, user_name
from authoring.json_output import Json, with_schema
from authoring.state.cases import keep_mergeable
from authoring.wording import percent, plural, week_span
from miner.evidence.estimates import Draw, Floor, LabelledSample
from miner.records import Decision
from miner.text.keys import KEY_VERSION, key_digest

FORMAT_VERSION = 2

AnswerKind = Literal["labelled", "skipped", "undone"]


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
class SampleAnswer:
    """What one person said of one draw. Its time names it."""

    at: str
    verdict: AnswerKind
    belongs: str  # empty for no skill
    by: str = ""
    # The times of the answers that its maker had on record. Version 1 did not keep them.
    after: tuple[str, ...] | None = field(default=None, compare=False)


def _standing(answers: set[SampleAnswer]) -> list[SampleAnswer]:
    """Those that nobody took back or replaced, whatever order a merge leaves; the latest last."""
    ordered = sorted(answers)
    replaced = {at for answer in ordered for at in answer.after or ()}
    for earlier, answer in pairwise(ordered):
        if answer.after is None and (answer.verdict == "undone" or earlier.verdict != "labelled"):
            replaced.add(earlier.at)
    return [answer for answer in ordered if answer.at not in replaced]


@dataclass
class SampleFile:
    """Reading creates nothing on disk, and a sample is written with its first answer."""

    path: Path
    _designs: dict[str, Design] = field(default_factory=dict)
    _key_versions: dict[str, int] = field(default_factory=dict)  # by sample
    # By sample, and then by the digest of the draw.
    _answers: defaultdict[str, defaultdict[str, set[SampleAnswer]]] = field(
        default_factory=lambda: defaultdict(lambda: defaultdict(set))
    )

    @classmethod
    def load(
        cls, root: Path, warn: Callable[[str], None], *, warn_of_conflicts: bool = True
    ) -> "SampleFile":
        file = cls(root / ".trigmine" / "accuracy.jsonl")
        for number, line in enumerate(read_lines(file.path), 1):
            if not line.strip() or is_conflict_marker(line):
                continue
            try:
                record = json.loads(line.encode())  # encoding fails on bytes that were not UTF-8
                if record["version"] > FORMAT_VERSION:
                    raise FileError(
                        f"this line has format version {record['version']}, "
                        f"and this trigmine reads up to {FORMAT_VERSION}. Upgrade trigmine.",
                        file.path,
                        number,
                    )
                file._take(record)
            except (ValueError, KeyError, TypeError, RecursionError):
                warn(
                    f"{file.path}:{number}: not a whole sample or label, so it was passed over. "
                    "Mend or delete the line."
                )
        disputed = sum(len(file.disputed(design)) for design in file.designs())
        if disputed and warn_of_conflicts:
            warn(
                f"Labels conflict on {plural(disputed, 'request')} of the accuracy sample. Each "
                "counts as skipped until you choose with `trigmine settle`."
            )
        return file

    def designs(self) -> list[Design]:
        """By their last week, and then by their last answer."""

        def age(design: Design) -> tuple[object, ...]:
            times = (one.at for answers in self._answers[design.id].values() for one in answers)
            return design.weeks[-1:], max(times, default=""), design.id

        return sorted(self._designs.values(), key=age)

    def key_version(self, design: Design) -> int:
        return self._key_versions.get(design.id, KEY_VERSION)

    def labelled(self, design: Design) -> LabelledSample:
        """One person's label outweighs another's skip, and labels that differ make a skip."""
        labels: dict[str, str | None] = {}
        skipped = set()
        for draw in design.draws:
            answers = _standing(self._answers[design.id][draw.digest])
            places = {one.belongs for one in answers if one.verdict == "labelled"}
            if len(places) == 1:
                labels[draw.digest] = places.pop() or None
            elif any(one.verdict != "undone" for one in answers):
                skipped.add(draw.digest)
        return LabelledSample(design.draws, labels, frozenset(skipped))

    def disputed(self, design: Design) -> dict[str, list[SampleAnswer]]:
        """By digest, the labels that differ and were given without sight of one another."""
        labels = {
            digest: [one for one in _standing(answers) if one.verdict == "labelled"]
            for digest, answers in sorted(self._answers[design.id].items())
        }
        return {d: some for d, some in labels.items() if len({one.belongs for one in some}) > 1}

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

    def record(self, design: Design, digest: str, verdict: AnswerKind, belongs: str | None) -> None:
        """On return it is on disk."""
        records: list[Json] = [] if design.id in self._designs else [{"design": asdict(design)}]
        known = self._answers[design.id][digest]
        now = datetime.now(UTC).isoformat(timespec="microseconds")
        after = tuple(sorted(one.at for one in known))
        answer = SampleAnswer(now, verdict, belongs or "", self._who, after)
        records.append({"digest": digest, **asdict(answer), "belongs": belongs})
        head = {
            "version": FORMAT_VERSION,
            "key_version": self.key_version(design),
            "sample": design.id,
        }
        append_lines(self.path, (json.dumps(head | record) for record in records))
        keep_mergeable(self.path)
        self._designs[design.id] = design
        known.add(answer)

    @cached_property
    def _who(self) -> str:
        return user_name(self.path.parent.parent)

    def _take(self, record: dict[str, Any]) -> None:
        if "design" in record:
            design = _design(record["design"])
            if design.id != record["sample"]:
                raise ValueError("the sample was edited")
            self._designs[design.id] = design
            self._key_versions[design.id] = int(record["key_version"])
            return
        answer = SampleAnswer(
            str(record["at"]),
            record["verdict"],
            str(record["belongs"] or ""),
            str(record.get("by", "")),
            tuple(map(str, record["after"])) if "after" in record else None,
        )
        if answer.verdict not in get_args(AnswerKind):
            raise ValueError(answer.verdict)
        self._answers[record["sample"]][record["digest"]].add(answer)


def _design(record: dict[str, Any]) -> Design:
    def draw(decisions: list[Any], **fields: Any) -> Draw:
        decided = ((Decision(tuple(d["skills"]), d["confidence"]), n) for d, n in decisions)
        return Draw(**fields, decisions=tuple(decided))

    draws = tuple(draw(**fields) for fields in record["draws"])
    return replace(Design(**record), weeks=tuple(record["weeks"]), draws=draws)
