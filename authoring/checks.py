"""`check`: runs the layers in order, and compares each with the same baseline."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from authoring.catalog.scenarios import scenarios_of
from authoring.catalog.skills import Skill
from authoring.files import write_file
from authoring.fixtures.rules import MAX_PHRASE_LENGTH, missing_counts
from authoring.lint.findings import SHORT_LISTS, Finding
from authoring.routers.choice import RouterSpec, choose_routers
from authoring.routers.options import RunOptions
from authoring.state.baseline import DEFAULT_BASELINE, Baseline, description_digest
from authoring.state.baseline_file import load_baseline
from authoring.state.outcomes import Outcome, finding_name
from authoring.testing.check_report import BaselineState, CheckReport, LayerName, LayerResult
from authoring.testing.judging import SetRow, Suite, phrases_of
from authoring.testing.run import choose_suites, run_tests
from authoring.testing.scenario_results import AgentSetup, ScenarioResult
from authoring.wording import plural, shortened
from authoring.workspace import Workspace
from miner.agents import CLIS
from miner.errors import TrigmineError
from miner.text.keys import keys_of


@dataclass(frozen=True, slots=True)
class CheckRequest:
    """What is to be checked, and how."""

    workspace: Workspace
    skill: str | Path | None
    router: RouterSpec | Sequence[RouterSpec]
    options: RunOptions
    baseline: Baseline = field(default_factory=Baseline)

    @property
    def skills(self) -> list[Skill]:
        if self.skill is None:
            return list(self.workspace.catalog.skills.values())
        return [self.workspace.skill(self.skill)]

    @property
    def agents(self) -> list[str]:
        specs, _ = choose_routers(self.workspace, self.router)
        return [str(spec) for spec in specs if spec in CLIS]

    def scenarios_of(self, skill: Skill) -> list[Path]:
        return scenarios_of(skill, self.workspace.root, self.workspace.catalog.skills)


@dataclass(frozen=True, slots=True)
class LayerOutcomes:
    summary: str  # as in `7 skills`; if `outcomes` is None, why the layer was skipped
    outcomes: Sequence[Outcome] | None = None
    are_failures_only: bool = False  # passes are not listed, so a missing outcome means a fix
    is_empty: bool = True  # if it was skipped: whether that is for lack of anything to run


def _lint(check: CheckRequest) -> LayerOutcomes:
    from authoring.lint.run import lint

    report = lint(check.workspace, check.skill, strict=False, fix=False)
    errors = [
        replace(finding, severity="error").outcome(check.baseline)
        for finding in report.findings
        if finding.severity == "error" or _is_from_deletion(finding, check)
    ]
    summary = f"{plural(report.skills, 'skill')}, {plural(report.count('warning'), 'warning')}"
    return LayerOutcomes(summary, errors, are_failures_only=True)


def _is_from_deletion(finding: Finding, check: CheckRequest) -> bool:
    """Whether a list is too short, and has lost a test that the baseline holds.

    Where fixtures are optional lint only warns of a short list, since it may just have been begun.
    """
    skill = check.workspace.catalog.skills.get(finding.skill or "")
    kind = SHORT_LISTS.get(finding.code)
    if not (kind and skill and skill.is_production):
        return False
    suites = choose_suites(check.workspace, skill.id, every_set=True)
    held = {row.phrase for suite in suites for row in suite.rows}
    return any(
        old.skill == skill.id and old.expects.startswith(kind) and old.name not in held
        for old in check.baseline.layers.get("triggers", ())
    )


def _triggers(check: CheckRequest) -> LayerOutcomes:
    if not (suites := choose_suites(check.workspace, check.skill, every_set=True)):
        return LayerOutcomes("no fixtures or trigger sets")
    if _is_too_early_to_replay(check, suites):
        return LayerOutcomes(
            "only incomplete fixtures, and no log holds their phrases", is_empty=False
        )
    report = run_tests(
        check.workspace, suites, check.router, check.options, baseline=check.baseline
    )
    report.require_verdicts()
    counts = (
        f"{r.counts.passed:,} of {plural(r.counts.total, 'phrase')} pass on {r.router}"
        + (f" ({r.counts.unknown:,} not in the logs)" if r.counts.unknown else "")
        for r in report.routers
    )
    return LayerOutcomes("; ".join(counts), report.outcomes)


def _is_too_early_to_replay(check: CheckRequest, suites: Sequence[Suite]) -> bool:
    """Whether the only tests are those of incomplete fixtures, and the logs hold none of them.

    A replay without a verdict is an error, which would make a first phrase worse than none.
    """
    workspace = check.workspace

    def is_just_begun(suite: Suite) -> bool:
        # A review puts only long prompts in a trigger set, so a short one is the author's own.
        in_sets = (row for row in suite.rows if isinstance(row, SetRow))
        if suite.error or any(len(row.phrase) <= MAX_PHRASE_LENGTH for row in in_sets):
            return False
        return any(missing_counts(suite.skill.rows, workspace.settings.floors))

    routers, _ = choose_routers(workspace, check.router)
    if routers != ["replay"] or not all(map(is_just_begun, suites)):
        return False
    judged = {o.skill for o in check.baseline.layers.get("triggers", ()) if o.verdict != "unknown"}
    if any(suite.skill.id in judged for suite in suites):
        return False  # there were verdicts before, so something is wrong with the logs
    traffic = workspace.traffic(required=False)
    return not (traffic.requests and traffic.latest_decisions(keys_of(phrases_of(suites))))


def _trees(check: CheckRequest) -> LayerOutcomes:
    from authoring.temper.check import check_skills

    workspace, mask = check.workspace, check.workspace.mask
    trees = [(s, tree) for s in check.skills for tree in check_skills(workspace, s.id).trees]
    outcomes = [
        Outcome(
            skill.id,
            finding_name(found.code, tree.path, mask(found.evidence)),
            "no error",
            "fail",
            details=(f"{tree.path}: {mask(str(found))}",),
        )
        for skill, tree in trees
        for found in tree.findings
        if found.severity == "error"
    ]
    if not trees:
        return LayerOutcomes("no trees")
    return LayerOutcomes(plural(len(trees), "tree"), outcomes, are_failures_only=True)


def _scenarios(check: CheckRequest) -> LayerOutcomes:
    from authoring.testing.scenario_runs import run_scenarios
    from authoring.testing.scenario_selection import scenario_files

    workspace = check.workspace
    if not check.agents:
        return LayerOutcomes("no agent is named")
    owners = {path.resolve(): s for s in check.skills for path in check.scenarios_of(s)}
    if not (files := list(owners) if check.skill else scenario_files(workspace)):
        return LayerOutcomes("no scenarios")
    report = run_scenarios(workspace, files, check.agents, check.options)
    outcomes = []
    for router in report.routers:
        agent = _require_finished(router.agent)
        for scenario in router.scenarios:
            owner = owners.get(workspace.locate(scenario.path).resolve())
            outcome = Outcome(
                owner.id if owner else None,
                Path(scenario.path).name,
                "passes most runs",
                "pass" if scenario.passed else "fail",
                agent,
                details=tuple(dict.fromkeys(_failure_details(scenario))),
                is_advisory=bool(owner and not owner.is_production),
            )
            outcomes.append(outcome)
    return LayerOutcomes(plural(len(files), "scenario"), outcomes)


def _failure_details(scenario: ScenarioResult) -> Iterator[str]:
    for run in scenario.runs:
        for number, step in enumerate(run.steps, 1):
            where = f"{scenario.path}, step {number}"
            if step.was_cut_short:
                yield f"{where}: {shortened(step.error or step.status)}"
            failed = (one for one in step.assertions if one.outcome == "failed")
            yield from (f'{where}: failed {one.type} "{one.pattern}"' for one in failed)


def _comparison(check: CheckRequest) -> LayerOutcomes:
    from authoring.testing.comparison import compare_skill
    from authoring.testing.scenario_selection import choose_scenarios

    if not check.agents:
        return LayerOutcomes("no agent is named")
    skills = [
        skill
        for skill in filter(check.scenarios_of, check.skills)
        if any(one.text_assertions for one in choose_scenarios(check.workspace, [skill.id]))
    ]
    if not skills:
        return LayerOutcomes("no scenario checks a reply's text")
    outcomes = [
        Outcome(
            skill.id,
            "with and without it",
            "no harm",
            "pass" if router.passed else "fail" if router.verdict else "error",
            _require_finished(router.agent),
            details=(f"{router.verdict or 'no verdict'}; see: trigmine compare {skill.id}",),
            is_advisory=not skill.is_production,
        )
        for skill in skills
        for router in compare_skill(
            check.workspace, skill.id, (), check.agents, check.options
        ).routers
    ]
    return LayerOutcomes(plural(len(skills), "skill"), outcomes)


def _require_finished(agent: AgentSetup) -> str:
    """Return the agent's name. Raises if the agent stopped before making every run."""
    if not agent.finished:
        raise TrigmineError(f"{agent.router} stopped after errors. Try running it by hand.")
    return agent.router


LAYERS: dict[LayerName, Callable[[CheckRequest], LayerOutcomes]] = {
    "lint": _lint,
    "triggers": _triggers,
    "trees": _trees,
    "scenarios": _scenarios,
    "comparison": _comparison,
}


def _has_work(name: LayerName, check: CheckRequest) -> bool:
    """Whether a layer that an earlier one stopped would have had anything to run."""
    from authoring.temper.decisions import decisions_in
    from authoring.testing.scenario_selection import scenario_files

    match name:
        case "triggers":
            return bool(choose_suites(check.workspace, check.skill, every_set=True))
        case "trees":
            return any(decisions_in(skill.folder) for skill in check.skills)
        case "scenarios" if check.agents and not check.skill:
            return bool(scenario_files(check.workspace))
    return bool(check.agents) and any(map(check.scenarios_of, check.skills))


def _tested_descriptions(
    check: CheckRequest, new: Baseline, now: Sequence[Outcome]
) -> dict[str, str]:
    """The digest of each skill's description, to store in the baseline.

    Replay cannot test a new description. So a skill that has live outcomes in the baseline keeps
    its old digest until a live router tests it again.
    """
    recorded = new.layers["triggers"]
    was_live = {outcome.skill for outcome in recorded if outcome.router != "replay"}
    tested = {one.skill for one in now if one.router != "replay" or one.skill not in was_live}
    known = {outcome.skill for outcome in recorded}
    # A skill without tests can take the requests of others, so its description counts too.
    tested |= {s.id for s in check.skills if s.id not in known and not s.is_from_agent}
    known.update(check.workspace.catalog.skills)
    kept = {name: digest for name, digest in new.descriptions.items() if name in known}
    return kept | {s.id: description_digest(s) for s in check.skills if s.id in tested}


def _require_answers(outcomes: Sequence[Outcome]) -> None:
    """Refuse to update the baseline if a live router left a phrase unanswered.

    The phrase would be recorded as a known failure, which would hide a later misroute.
    """
    if unanswered := [one for one in outcomes if one.is_unanswered and one.router != "replay"]:
        first = unanswered[0]
        raise TrigmineError(
            f"The baseline was not updated: {first.router} gave no answer for "
            f"{plural(len(unanswered), 'test')} ({first.reason}). Fix the router or raise "
            "--timeout, and run this again."
        )


def _relabel_without_baseline(
    outcomes: list[Outcome], recorded: Sequence[Outcome] | None
) -> list[Outcome]:
    """Change "broken" to "failing" where there is no baseline, or it has no run of that skill."""
    judged = {one.skill for one in recorded or ()}
    return [
        replace(one, transition="failing")
        if one.transition == "broken"
        and (recorded is None or (one.router and one.skill not in judged))
        else one
        for one in outcomes
    ]


def run_check(
    check: CheckRequest, only: Sequence[str], baseline: str | Path | None, *, update: bool
) -> CheckReport:
    """Run the layers in order, and stop at the first that fails or cannot be run.

    With `update`, failures are accepted into the baseline, so only a layer that cannot be run stops
    the check.
    """
    workspace = check.workspace
    if unknown := sorted(set(only) - set(LAYERS)):
        raise TrigmineError(f"There is no layer {unknown[0]!r}. Use {', '.join(LAYERS)}.")
    path = workspace.root / DEFAULT_BASELINE if baseline is None else workspace.locate(baseline)
    has_baseline = path.exists() or not (update or baseline is None)
    old = new = load_baseline(workspace, path) if has_baseline else Baseline()
    check = replace(check, baseline=old)
    skill = None if check.skill is None else check.skills[0].id
    results: list[LayerResult] = []
    for name in (name for name in LAYERS if name in (only or LAYERS)):
        if any(r.status == "error" or (r.status == "failed" and not update) for r in results):
            stopped = LayerResult(name, "not run", "an earlier layer did not pass")
            with suppress(TrigmineError):
                stopped = replace(stopped, is_empty=not _has_work(name, check))
            results.append(stopped)
            continue
        try:
            checked = LAYERS[name](check)
            if update:
                _require_answers(checked.outcomes or ())
        except TrigmineError as error:
            results.append(LayerResult(name, "error", str(error)))
            continue
        if (now := checked.outcomes) is None:
            results.append(LayerResult(name, "skipped", checked.summary, is_empty=checked.is_empty))
            continue
        outcomes = old.compare(name, now, allow_drift=True)
        outcomes = _relabel_without_baseline(
            outcomes, old.layers.get(name, ()) if has_baseline else None
        )
        outcomes += old.fixed_failures(name, now, skill) if checked.are_failures_only else []
        has_broken = any(outcome.blocks for outcome in outcomes)
        results.append(
            LayerResult(
                name, "failed" if has_broken else "passed", checked.summary, tuple(outcomes)
            )
        )
        new = new.updated(name, now, skill)
        if name == "triggers":
            new = replace(new, descriptions=_tested_descriptions(check, new, now))
    is_written = update and all(result.status != "error" for result in results)
    if is_written:
        write_file(path, new.text())
    state: BaselineState = "current" if new.text() == old.text() and not old.is_merged else "behind"
    state = "updated" if is_written else state if has_baseline else "absent"
    return CheckReport(tuple(results), workspace.show_path(path), state)
