"""The random samples and their labels, in .trigmine/accuracy.jsonl. It holds digests, never text.

They are kept apart from the cases, so that neither the ranking nor a fixture can learn from them.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from authoring.git import user_name
from authoring.json_output import Json, JsonResult
from authoring.state.migrations import current_digests, with_replaced_answers
from authoring.state.record_files import STATE_FOLDER, RecordFile
from authoring.state.sample_records import (
    AnswerKind,
    SampleAnswer,
    SampleDesign,
    parse_answer,
    parse_design,
)
from authoring.wording import percent, plural, week_span
from authoring.workspace import Workspace
from miner.evidence.estimates import Floor, LabelledSample
from miner.text.keys import KEY_VERSION

if TYPE_CHECKING:
    from miner.evidence.traffic import Traffic

FORMAT_VERSION = 2


@dataclass(frozen=True)
class Estimate(JsonResult):
    """The router's error rate with its 95% interval. The rates are None before the first label."""

    labelled: int
    skipped: int
    size: int
    weeks: tuple[str, ...]
    tenant: str | None
    requests: int  # the number of requests that the estimate covers
    hidden: int  # requests left out because of `min_users`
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


def _in_effect(answers: set[SampleAnswer]) -> list[SampleAnswer]:
    """The answers that were not undone or replaced, oldest first, whatever the order of lines."""
    replaced = {at for answer in answers for at in answer.after or ()}
    return sorted(answer for answer in answers if answer.at not in replaced)


@dataclass
class SampleFile:
    """accuracy.jsonl. Reading creates nothing on disk; a sample is saved with its first answer."""

    path: Path
    _designs: dict[str, SampleDesign] = field(default_factory=dict)
    _key_versions: dict[str, int] = field(default_factory=dict)  # by sample
    # By sample, and then by the digest of the draw.
    _answers: defaultdict[str, defaultdict[str, set[SampleAnswer]]] = field(
        default_factory=lambda: defaultdict(lambda: defaultdict(set))
    )

    @classmethod
    def load(
        cls, root: Path, warn: Callable[[str], None], *, warn_of_conflicts: bool = True
    ) -> "SampleFile":
        file = cls(root / STATE_FOLDER / "accuracy.jsonl")
        file._records.read(file._load_record, warn)
        for by_draw in file._answers.values():
            by_draw |= {digest: with_replaced_answers(some) for digest, some in by_draw.items()}
        disputed = sum(len(file.disputed(design)) for design in file.designs())
        if disputed and warn_of_conflicts:
            warn(
                f"Labels conflict on {plural(disputed, 'request')} of the accuracy sample. Each "
                "counts as skipped until you choose with `trigmine settle`."
            )
        return file

    def designs(self) -> list[SampleDesign]:
        """The samples, sorted by their last week and then by the time of their last answer."""

        def age(design: SampleDesign) -> tuple[object, ...]:
            times = (one.at for answers in self._answers[design.id].values() for one in answers)
            return design.weeks[-1:], max(times, default=""), design.id

        return sorted(self._designs.values(), key=age)

    def key_version(self, design: SampleDesign) -> int:
        return self._key_versions.get(design.id, KEY_VERSION)

    def labelled(self, design: SampleDesign) -> LabelledSample:
        """The sample with its labels.

        One person's label overrides another's skip. Labels that disagree count as a skip.
        """
        labels: dict[str, str | None] = {}
        skipped = set()
        for draw in design.draws:
            answers = _in_effect(self._answers[design.id][draw.digest])
            routes = {one.belongs for one in answers if one.verdict == "labelled"}
            if len(routes) == 1:
                labels[draw.digest] = routes.pop() or None
            elif any(one.verdict != "undone" for one in answers):
                skipped.add(draw.digest)
        return LabelledSample(design.draws, labels, frozenset(skipped))

    def disputed(self, design: SampleDesign) -> dict[str, list[SampleAnswer]]:
        """The labels that disagree and were given independently, by the digest of the request."""
        labels = {
            digest: [one for one in _in_effect(answers) if one.verdict == "labelled"]
            for digest, answers in sorted(self._answers[design.id].items())
        }
        return {d: some for d, some in labels.items() if len({one.belongs for one in some}) > 1}

    def estimate(self, design: SampleDesign) -> Estimate:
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
        """The estimates from this tenant's samples that have labels, oldest first."""
        own = (design for design in self.designs() if design.scope.get("tenant") == tenant)
        return [estimate for estimate in map(self.estimate, own) if estimate.labelled]

    def record(
        self, design: SampleDesign, digest: str, verdict: AnswerKind, belongs: str | None
    ) -> None:
        """Write an answer to disk before returning, with the sample too if it is not saved yet."""
        records: list[Json] = [] if design.id in self._designs else [{"design": design.to_record()}]
        known = self._answers[design.id][digest]
        now = datetime.now(UTC).isoformat(timespec="microseconds")
        after = tuple(sorted(one.at for one in known))
        answer = SampleAnswer(now, verdict, belongs or "", self._who, after)
        records.append({"digest": digest, **asdict(answer), "belongs": belongs})
        head = {"key_version": self.key_version(design), "sample": design.id}
        self._records.append(head | record for record in records)
        self._records.keep_mergeable()
        self._designs[design.id] = design
        known.add(answer)

    @cached_property
    def _who(self) -> str:
        return user_name(self.path.parent.parent)

    @property
    def _records(self) -> RecordFile:
        return RecordFile(self.path, FORMAT_VERSION, "sample or label")

    def _load_record(self, record: Json) -> None:
        if "design" not in record:
            self._answers[record["sample"]][record["digest"]].add(parse_answer(record))
            return
        design = parse_design(record["design"])
        if design.id != record["sample"]:
            raise ValueError("the sample was edited")
        self._designs[design.id] = design
        self._key_versions[design.id] = int(record["key_version"])


def sampled_members(workspace: Workspace, traffic: "Traffic") -> set[str]:
    """The current key digests of every request that a sample on record has drawn."""
    file, members = SampleFile.load(workspace.root, workspace.warn), set[str]()
    for design in file.designs():
        digests = {draw.digest for draw in design.draws}
        members.update(current_digests(digests, file.key_version(design), traffic))
    return members


def sample_labels(workspace: Workspace) -> dict[str, tuple[str | None, float]]:
    """By current key digest, each sampled request's label and its `LabelledSample.even_counts`."""
    file = SampleFile.load(workspace.root, workspace.warn)
    found: dict[str, tuple[str | None, float]] = {}
    for design in file.designs():
        sample = file.labelled(design)
        if not sample.labels or design.scope.get("tenant") != workspace.settings.tenant:
            continue
        counts = sample.even_counts()
        stored = current_digests(set(counts), file.key_version(design), workspace.traffic())
        found |= {digest: (sample.labels[old], counts[old]) for digest, old in stored.items()}
    return found
