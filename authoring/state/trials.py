"""The answers given in trials, and the descriptions applied, in .trigmine/trials.jsonl.

The file is meant for git, so it holds digests and no text.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field, fields
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import get_args

from authoring.git import user_name
from authoring.json_output import Json
from authoring.state.record_files import STATE_FOLDER, RecordFile
from authoring.state.sample_records import AnswerKind
from miner.text.keys import KEY_VERSION

FORMAT_VERSION = 1
_TRIAL_KEYS = ("trial", "change", "router", "moves")  # every line has these


@dataclass(frozen=True, slots=True)
class TrialAnswer:
    digest: str  # of the request's key
    verdict: AnswerKind
    belongs: str | None
    is_drawn: bool  # False if it was chosen to look for harm, so that it is no evidence of gain


@dataclass
class TrialRecord:
    id: str
    change: str  # a digest of what was compared; a router that was revised gives it a later trial
    router: str
    moves: str  # a digest of the requests that moved, and their routes
    skills: tuple[str, ...]  # those whose descriptions differ; empty if only the router does
    answers: dict[str, TrialAnswer] = field(default_factory=dict)  # those in effect, by digest
    verdict: str | None = None  # set once it was reached
    reused: frozenset[str] = frozenset()  # the requests whose labels it took from elsewhere


@dataclass(frozen=True, slots=True)
class Applied:
    skill: str
    at: datetime
    description: str  # its digest


class TrialFile:
    """Reading creates nothing on disk. The latest line wins, in whatever order a merge left it."""

    def __init__(self, root: Path, warn: Callable[[str], None]) -> None:
        self._root = root
        self._file = RecordFile(root / STATE_FOLDER / "trials.jsonl", FORMAT_VERSION, "trial line")
        self.trials: dict[str, TrialRecord] = {}  # by id, the one last written to last
        self.applied: defaultdict[str, list[Applied]] = defaultdict(list)  # by skill, oldest first
        for record in sorted(self._file.read(_checked, warn), key=_time_of):
            self._load(record)

    def add_answer(self, trial: TrialRecord, answer: TrialAnswer) -> None:
        self._append(trial, {"kind": "answer", **asdict(answer), "by": self._who})

    def add_verdict(self, trial: TrialRecord, verdict: str, reused: Iterable[str]) -> None:
        self._append(trial, {"kind": "verdict", "verdict": verdict, "reused": sorted(reused)})

    def add_applied(self, trial: TrialRecord, skill: str, description: str) -> None:
        self._append(trial, {"kind": "applied", "skill": skill, "description": description})

    @cached_property
    def _who(self) -> str:
        return user_name(self._root)

    def _append(self, trial: TrialRecord, details: Json) -> None:
        record = {
            "key_version": KEY_VERSION,
            "trial": trial.id,
            "change": trial.change,
            "router": trial.router,
            "moves": trial.moves,
            "skills": list(trial.skills),
            "at": datetime.now(UTC).isoformat(timespec="microseconds"),
            **details,
        }
        self._file.append([record])
        self._file.keep_mergeable()
        self.trials[trial.id] = trial
        self._load(record)

    def _load(self, record: Json) -> None:
        id_, change, router, moves = (record[key] for key in _TRIAL_KEYS)
        new = TrialRecord(id_, change, router, moves, tuple(record["skills"]))
        trial = self.trials[id_] = self.trials.pop(id_, new)
        trial.moves = moves
        if record["kind"] == "applied":
            skill = record["skill"]
            self.applied[skill].append(Applied(skill, _time_of(record), record["description"]))
        elif record["kind"] == "verdict":
            trial.verdict, trial.reused = record["verdict"], frozenset(record["reused"])
        elif record["verdict"] == "undone":
            trial.answers.pop(record["digest"], None)
            trial.verdict = None
        else:
            values = {one.name: record[one.name] for one in fields(TrialAnswer)}
            trial.answers[record["digest"]] = TrialAnswer(**values)


def _time_of(record: Json) -> datetime:
    return datetime.fromisoformat(record["at"]).astimezone(UTC)


def _checked(record: Json) -> Json:
    _time_of(record)
    names = [*(record[key] for key in _TRIAL_KEYS), *record["skills"]]
    if not all(isinstance(name, str) for name in (*names, *record.get("reused", ()))):
        raise ValueError("not of a trial")
    match record:
        case {"kind": "applied", "skill": str(), "description": str()}:
            return record
        case {"kind": "verdict", "verdict": str(), "reused": list()}:
            return record
        case {
            "kind": "answer",
            "digest": str(),
            "verdict": verdict,
            "belongs": str() | None,
            "is_drawn": bool(),
        } if verdict in get_args(AnswerKind):
            return record
    raise ValueError("of no known kind")
