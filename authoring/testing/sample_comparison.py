"""Sending the labelled accuracy sample to another router, to see whether it does better."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING

from authoring.json_output import Json, with_schema
from authoring.routers.answers import RouterError
from authoring.routers.choice import RouterSpec, ask_router, choose_routers
from authoring.routers.decisions import decisions_as_logged, errors_in, require_a_decision
from miner.errors import TrigmineError
from miner.evidence.estimates import Accuracy, Difference, LabelledSample
from miner.text.keys import key_of, keys_of

if TYPE_CHECKING:
    from authoring.routers.options import RunOptions
    from authoring.state.samples import Estimate
    from authoring.workspace import Workspace


@dataclass(frozen=True, slots=True)
class RouterComparison:
    """The logged routes and another router's, compared on the labelled sample.

    It holds no phrases, so that nobody can tune a router to the sample.
    """

    estimate: Estimate  # of the log
    compared: int  # labelled phrases that the router answered
    before: Accuracy
    after: Accuracy
    difference: Difference
    in_fixtures: int  # compared phrases that a fixture holds: the router may be tuned to them
    outside_fixtures: Difference  # gives no credit for fixing phrases that a fixture holds
    errors: Mapping[str, int]  # labelled phrases without an answer, by cause

    def to_dict(self) -> Json:
        def figures(difference: Difference) -> Json:
            return {
                "mended": difference.fixed,
                "broken": difference.broken,
                "gain": difference.gain,
                "could_be_chance": difference.could_be_chance,
            }

        fields = asdict(self) | {"outside_fixtures": figures(self.outside_fixtures)}
        del fields["estimate"], fields["difference"]
        return with_schema(self.estimate.to_dict() | {"router": fields | figures(self.difference)})


def compare_on_sample(
    workspace: Workspace,
    router: RouterSpec,
    sample: LabelledSample,
    phrases: Mapping[str, str],
    estimate: Estimate,
    options: RunOptions,
) -> RouterComparison:
    """`phrases` maps each digest in the sample to its phrase."""
    if not sample.labels:
        raise TrigmineError(
            "No sample of these logs has labels yet. Label one in a terminal: trigmine accuracy"
        )
    asked = {digest: phrases[digest] for digest in sample.labels if digest in phrases}
    if choose_routers(workspace, router)[0][0] == "replay":
        raise RouterError("This compares a live router with the logs. Name one with --router.")
    answers = ask_router(workspace, router, asked.values(), options) if asked else {}
    require_a_decision(answers)
    decisions, errors = decisions_as_logged(answers, workspace), errors_in(answers)
    if gone := len(sample.labels) - len(asked):
        errors["no longer in the logs"] = gone
    after = {digest: decisions[phrase] for digest, phrase in asked.items() if phrase in decisions}
    paired = replace(sample, labels={digest: sample.labels[digest] for digest in after})
    tested = set(keys_of([row.phrase for row in workspace.catalog.expectations()]))
    known = [digest for digest in after if key_of(asked[digest]) in tested]
    return RouterComparison(
        estimate,
        len(after),
        paired.accuracy(),
        paired.accuracy(after),
        paired.difference(after),
        len(known),
        paired.difference(after, no_credit=frozenset(known)),
        errors,
    )
