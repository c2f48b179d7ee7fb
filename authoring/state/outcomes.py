"""How one test or finding came out, and the lines that list what has changed."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter
from pathlib import PureWindowsPath
from typing import Literal

from authoring.json_output import Json
from authoring.wording import shortened

WHOLE_FILE = "can be run"  # the `expects` of an outcome about a whole fixture file

Verdict = Literal["pass", "fail", "error", "unknown"]
# "drifted": the test passed before, is unchanged, and fails only in a replay of newer logs.
# "failing": there is no earlier verdict to compare with.
# "rerouted": a `→ none` test that failed now passes, but its phrase goes to another skill.
Transition = Literal["broken", "failing", "drifted", "rerouted", "fixed", "still_failing"]
TRANSITION_TITLES: dict[Transition, str] = {
    "still_failing": "still failing",
    "fixed": "fixed",
    "rerouted": "now taken by another skill",
    "drifted": "changed in the logs",
    "failing": "failing",
    "broken": "broken",
}
CHANGES: tuple[Transition, ...] = ("fixed", "rerouted", "drifted", "failing", "broken")


@dataclass(frozen=True, slots=True)
class Outcome:
    """The result of one test, finding, tree, scenario or comparison.

    The first three fields identify it.
    """

    skill: str | None
    name: str  # masked
    expects: str
    verdict: Verdict
    router: str | None = None
    min_confidence: float | None = None
    # The fields below are not stored in a baseline.
    reason: str = ""  # in one line; on a pass, it is a warning
    details: tuple[str, ...] = ()  # of a failure
    advice: tuple[str, ...] = ()  # shared by the failures of one skill
    is_advisory: bool = False  # a warning, or a draft's failure: it never fails the run
    is_expected_to_fail: bool = False  # a known failure until a baseline records a pass
    transition: Transition | None = None
    reported_as: Json | None = None  # the finding from an earlier `lint --json`, shown when fixed

    @property
    def is_phrase(self) -> bool:
        return self.expects.startswith(("positive", "negative"))

    @property
    def is_unanswered(self) -> bool:
        """Whether the router gave no decision on its phrase."""
        return self.is_phrase and self.verdict in ("error", "unknown")

    @property
    def title(self) -> str:
        name = shortened(self.name, 200)
        if self.is_phrase:
            name = f'"{name}"'
        return f"{self.skill}: {name}" if self.skill else name

    @property
    def failed(self) -> bool:
        return self.verdict in ("fail", "error")

    @property
    def exemption(self) -> str | None:
        """Why a failure of this outcome does not fail the run, or None if it does."""
        exemptions = {"still_failing": "known failure", "drifted": "changed in the logs"}
        return "draft" if self.is_advisory else exemptions.get(self.transition or "")

    @property
    def blocks(self) -> bool:
        return self.failed and not self.exemption


def transition_counts(outcomes: Iterable[Outcome]) -> str:
    """As in `7 broken, 6 fixed, 7 still failing`."""
    counts = Counter(outcome.transition for outcome in outcomes)
    return ", ".join(
        f"{counts[s]:,} {title}" for s, title in reversed(TRANSITION_TITLES.items()) if counts[s]
    )


def transition_lines(
    outcomes: Sequence[Outcome],
    transitions: Iterable[Transition] = TRANSITION_TITLES,
    most: int | None = None,
) -> Iterator[str]:
    """Lines that list the outcomes by transition, up to `most` for each transition.

    New failures get their details, and each skill's advice is shown once.
    """
    for transition in transitions:
        if not (matching := [outcome for outcome in outcomes if outcome.transition == transition]):
            continue
        yield f"{TRANSITION_TITLES[transition].capitalize()} ({len(matching):,})"
        for advice, own in groupby(matching[:most], attrgetter("advice")):
            for outcome in own:
                yield f"  {outcome.title}" + (" (draft)" if outcome.is_advisory else "")
                if transition not in ("fixed", "still_failing"):
                    yield from (f"      {line}" for line in outcome.details)
            if transition in ("broken", "failing"):
                yield from (f"    {line}" for line in advice)
        if most is not None and len(matching) > most:
            yield f"  ... and {len(matching) - most:,} more (--verbose lists them)"
        yield ""


def finding_name(code: str, path: str, evidence: str) -> str:
    """The name that identifies a finding in a baseline.

    It leaves out the message, line number and full path, which change with rewording, with edits
    to other lines and with the working folder.
    """
    name = f"{code} in {PureWindowsPath(path).name}"
    return f"{name}: {evidence}" if evidence else name


def stored_verdict(row_verdict: str, *, counts_as_failure: bool) -> Verdict:
    """A row's verdict for the baseline. An unanswered phrase is a failure only under --strict."""
    if row_verdict == "pass":
        return "pass"
    if not counts_as_failure:
        return "unknown"
    return "error" if row_verdict == "error" else "fail"


def expects(is_positive: bool, route: str | None) -> str:
    return "positive" if is_positive else f"negative → {route or 'none'}"
