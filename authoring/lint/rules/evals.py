"""Lint rules for trigger sets and scenarios. Both are optional, so every finding is a warning."""

import re
from collections.abc import Iterator

from authoring.catalog.scenarios import Step
from authoring.catalog.skills import Skill
from authoring.catalog.trigger_sets import LONG_PROMPT_TOKENS
from authoring.lint.findings import Problem, rule
from authoring.lint.scope import Scope
from authoring.wording import plural

TRIGGER_SETS = "L2"
SCENARIOS = "L3"
SET_FLOOR = 8
SHORT_TOKENS, LONG_TOKENS = 8, 12  # about five words, and about nine
STEPS = range(2, 5)
# Matches only imperatives, and only verbs that an agent can hardly carry out by just replying.
_CHANGES = re.compile(
    r"(?:^|[.;!?]\s+|\b(?:please|and|then|now|can you)\s+)"
    r"(delete|remove|drop|push|commit|merge|deploy|publish|send|install|uninstall|overwrite|rename"
    r"|restart|rm|(?:create|open|close|approve) (?:\w+ ){0,2}(?:issue|branch|PR|MR|ticket|file))"
    r"(?=\s|[.!?]?$)(?!\s+(?:requests?|history|messages?|conflicts?|logs?|status)\b)",
    re.IGNORECASE,
)


@rule(TRIGGER_SETS, "warning", "Fix the file; it is neither run nor counted until then.")
def set_unreadable(scope: Scope) -> Iterator[Problem]:
    for evals in scope.evals:
        yield from evals.unread_sets


@rule(TRIGGER_SETS, "warning", "Add real queries, and near misses among the negatives.")
def set_too_small(scope: Scope) -> Iterator[Problem]:
    """A skill's sets count together, since training and validation may be two files."""
    for evals in scope.evals:
        positives = sum(query.is_positive for query in evals.queries)
        negatives = len(evals.queries) - positives
        if evals.sets and evals.skill.is_invocable and min(positives, negatives) < SET_FLOOR:
            counts = f"{plural(positives, 'positive')} and {plural(negatives, 'negative')}"
            yield Problem(evals.sets[0].path, 1, f"{counts}; a set needs {SET_FLOOR} of each")


@rule(TRIGGER_SETS, "warning", "Add both short and long queries, as real users write both.")
def set_lengths_alike(scope: Scope) -> Iterator[Problem]:
    for evals in scope.evals:
        lengths = [query.tokens for query in evals.queries]
        if len(lengths) < SET_FLOOR:  # `set_too_small` reports this
            continue
        if min(lengths) > SHORT_TOKENS:
            yield Problem(evals.sets[0].path, 1, "it has no short query, of about five words")
        if max(lengths) < LONG_TOKENS:
            yield Problem(evals.sets[0].path, 1, "it has no long query, of ten words or more")


@rule(TRIGGER_SETS, "warning", "Shorten it: so much text outweighs the skill's description.")
def query_too_long(scope: Scope) -> Iterator[Problem]:
    for found in (found for evals in scope.evals for found in evals.sets):
        for query in found.very_long:
            message = f"item {query.number} has over {LONG_PROMPT_TOKENS:,} tokens"
            yield Problem(found.path, 1, message)


@rule(SCENARIOS, "warning", "Fix the file; it cannot be run until then.")
def scenario_unreadable(scope: Scope) -> Iterator[Problem]:
    for evals in scope.evals:
        yield from evals.unread_scenarios


@rule(SCENARIOS, "warning", f"Keep a scenario to one workflow of {STEPS[0]} to {STEPS[-1]} steps.")
def scenario_length(scope: Scope) -> Iterator[Problem]:
    for scenario in (scenario for evals in scope.evals for scenario in evals.scenarios):
        if len(scenario.steps) not in STEPS:
            yield Problem(scenario.path, 1, f"it has {plural(len(scenario.steps), 'step')}")


@rule(SCENARIOS, "warning", 'Open with a prompt for this skill, and a "skill" assertion.')
def scenario_opening(scope: Scope) -> Iterator[Problem]:
    for evals in scope.evals:
        for scenario in evals.scenarios:
            first = scenario.steps[0]
            if not first.assertions or _excludes_skill(first, evals.skill):
                message = f"the first step does not expect {evals.skill.id} to be used"
                yield Problem(scenario.path, 1, message)


@rule(SCENARIOS, "warning", 'End with a prompt for another skill, and a "not_skill" assertion.')
def scenario_boundary(scope: Scope) -> Iterator[Problem]:
    for evals in scope.evals:
        for scenario in (s for s in evals.scenarios if len(s.steps) > 1):
            last = scenario.steps[-1]
            # Scenarios written for other tools can only say what the reply must not hold.
            types = {check.type for check in last.assertions}
            if not _excludes_skill(last, evals.skill) and (
                "skill" in types or "not_contains" not in types
            ):
                message = f"the last step does not check that {evals.skill.id} is not used"
                yield Problem(scenario.path, 1, message)


def _excludes_skill(step: Step, skill: Skill) -> bool:
    """Whether the step expects this skill not to be used, or expects only other skills."""
    used = {check.pattern for check in step.assertions if check.type == "skill"}
    unused = {check.pattern for check in step.assertions if check.type == "not_skill"}
    return skill.id in unused or (bool(used) and skill.id not in used)


@rule(SCENARIOS, "warning", "Use read-only prompts: other runners may let the agent make changes.")
def scenario_writes(scope: Scope) -> Iterator[Problem]:
    for scenario in (scenario for evals in scope.evals for scenario in evals.scenarios):
        for number, step in enumerate(scenario.steps, 1):
            if imperative := _CHANGES.search(step.unmasked_prompt):
                yield Problem(scenario.path, 1, f"step {number} asks for a change", imperative[1])
