"""What `check` found: as JSON, as a Markdown summary and as JUnit XML."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from authoring.json_output import Json, with_schema
from authoring.state.outcomes import (
    CHANGES,
    TRANSITION_TITLES,
    Outcome,
    transition_counts,
    transition_lines,
)
from authoring.testing.junit import JUnitSuite, junit_xml
from authoring.wording import visible

LayerName = Literal["lint", "triggers", "trees", "scenarios", "comparison"]
BaselineState = Literal["absent", "current", "behind", "updated"]

_MAX_LISTED = 30  # in the summary; GitHub drops a summary of over 1 MiB


@dataclass(frozen=True, slots=True)
class LayerResult:
    name: LayerName
    status: Literal["passed", "failed", "error", "skipped", "not run"]
    note: str  # what was checked, or why nothing was
    outcomes: tuple[Outcome, ...] = ()
    is_empty: bool = False  # it has nothing to run

    def to_dict(self) -> Json:
        transitions: Json = {
            transition: [
                {"skill": o.skill, "name": o.name, "router": o.router, "details": o.details}
                for o in self.outcomes
                if o.transition == transition
            ]
            for transition in TRANSITION_TITLES
        }
        return {"layer": self.name, "status": self.status, "note": self.note, **transitions}


@dataclass(frozen=True, slots=True)
class CheckReport:
    layers: tuple[LayerResult, ...]
    baseline: str  # its path
    baseline_state: BaselineState

    @property
    def error(self) -> str | None:
        """Why a layer could not be run."""
        return next((layer.note for layer in self.layers if layer.status == "error"), None)

    @property
    def passed(self) -> bool:
        """True if no layer failed, or if the baseline was updated, which accepts the failures."""
        has_broken = any(layer.status == "failed" for layer in self.layers)
        return self.baseline_state == "updated" or not (has_broken or self.error)

    @property
    def verdict(self) -> str:
        if self.error:
            return "No verdict: a layer could not be run."
        blocking = [one for layer in self.layers for one in layer.outcomes if one.blocks]
        failing = sum(one.transition == "failing" for one in blocking)
        broken = len(blocking) - failing
        if self.baseline_state == "updated":
            count = f"{len(blocking):,}{' more' if broken else ''}"
            accepted = f", which now accepts {count} failing" if blocking else ""
            return f"Updated the baseline{accepted}."
        if self.baseline_state == "absent":
            return f"Failed: {failing:,} failing, and no baseline." if blocking else "Passed."
        counts = ((broken, "broke"), (failing, "failing, with no earlier verdict"))
        failed = ", and ".join(f"{count:,} {what}" for count, what in counts if count)
        return f"Failed: {failed}." if blocking else "Passed: nothing got worse."

    def rows(self) -> list[tuple[str, str, str]]:
        """Each layer's name, status and figures. Empty layers are listed only if all are."""
        listed = [layer for layer in self.layers if not layer.is_empty] or self.layers
        return [
            (
                layer.name,
                "accepted" if layer.status == "failed" and self.passed else layer.status,
                "; ".join(filter(None, [layer.note, transition_counts(layer.outcomes)]))
                if layer.status != "error"
                else "could not be run",
            )
            for layer in listed
        ]

    def to_dict(self) -> Json:
        baseline = {"path": self.baseline, "state": self.baseline_state}
        layers = [layer.to_dict() for layer in self.layers]
        return with_schema({"passed": self.passed, "baseline": baseline, "layers": layers})

    def markdown(self) -> str:
        """Phrases appear only in code blocks, where GitHub makes no links or @mentions of them."""
        lines = [
            f"## trigmine check\n\n**{self.verdict}**\n",
            "| Layer | Result | |",
            "|---|---|---|",
        ]
        for name, status, figures in self.rows():
            # Escaped, because the figures may include a router's name.
            cell = re.sub(r"[\\`*_\[\]<>|&]", r"\\\g<0>", visible(figures))
            lines.append(f"| {name} | {status} | {cell} |")
        for layer in self.layers:
            text = layer.note.split("\n") if layer.status == "error" else []
            text += transition_lines(layer.outcomes, CHANGES, _MAX_LISTED)
            if text:
                code = "\n".join(f"    {visible(line)}".rstrip() for line in text)
                lines.append(f"\n### {layer.name}\n\n{code.rstrip()}")
        return "\n".join(lines) + "\n"

    def junit(self) -> bytes:
        return junit_xml(self._junit_suites())

    def _junit_suites(self) -> Iterator[JUnitSuite]:
        for layer in self.layers:
            suite = JUnitSuite(layer.name)
            has_several_routers = len({outcome.router for outcome in layer.outcomes}) > 1
            for outcome in layer.outcomes:
                name = outcome.title + (f" [{outcome.router}]" if has_several_routers else "")
                suite.add_outcome(name, outcome)
            if not layer.outcomes:
                tag = {"passed": None, "error": "error"}.get(layer.status, "skipped")
                suite.add(layer.name, tag, layer.note)
            yield suite
