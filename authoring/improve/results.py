"""What a trial found. The fields are the keys of `improve --json` and `impact --json`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from authoring.json_output import JsonResult, derived, not_in_json
from authoring.testing.report import NamedTest

TrialVerdict = Literal["better", "worse", "unclear", "unchanged"]
MoveEffect = Literal["gain", "harm", "still wrong", "still right", "ambiguous"]


@dataclass(frozen=True, slots=True)
class Move:
    phrase: str
    requests: int  # in its cluster
    before: str | None
    after: str | None
    effect: MoveEffect | None  # None if no label or test decides it


@dataclass(frozen=True, slots=True)
class RouteMove:
    """The requests that go from one route to another, and what the labels say of them."""

    before: str | None
    after: str | None
    requests: int
    gained: int
    lost: int


@dataclass(frozen=True, slots=True)
class Harm:
    """A skill for which more labelled requests got worse than got better."""

    skill: str
    lost: int  # its own requests that no longer reach it, and others that it now takes for no skill
    gained: int
    example: str | None


@dataclass(frozen=True, slots=True)
class Draws:
    """The moved requests that were drawn at random and labelled. The verdict rests on these."""

    requests: int
    gained: int
    lost: int


@dataclass(frozen=True, slots=True)
class TestChanges:
    __test__ = False  # so that pytest does not collect it

    run: int
    fixed: tuple[NamedTest, ...]
    broken: tuple[NamedTest, ...]


@dataclass(frozen=True, kw_only=True)
class TrialResult(JsonResult):
    verdict: TrialVerdict
    is_finished: bool  # False while more answers can change the verdict
    router: str | None
    against: str | None  # "logs" or a git revision; None for a candidate description
    asked: int  # clusters
    clusters: int  # all that could have been asked
    asked_requests: int
    moved_requests: int
    set_aside: int  # moved requests that the writer may have seen, which are not in the figures
    labelled: int  # the phrases among the draws
    answers: int  # given in this trial, with skips
    draws: Draws
    # Estimates for the moved requests that are not set aside, with the net's 95% interval.
    gained: int
    lost: int
    net: int = derived(lambda result: result.gained - result.lost)
    low: int
    high: int
    is_exact: bool  # every such request has a label, so `gained` and `lost` are counts
    harmed: tuple[str, ...] = derived(lambda result: tuple(one.skill for one in result.harm))
    harm: tuple[Harm, ...]
    routes: tuple[RouteMove, ...]  # most requests first
    tests: TestChanges
    unsteady: int  # phrases that are no move, since asking again gave another answer
    errors: Mapping[str, int]  # phrases without an answer, by cause; they are not moves
    notes: tuple[str, ...]
    moves: tuple[Move, ...] = not_in_json()  # most used first
