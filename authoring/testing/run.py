"""A test run from start to end: which rows, which routers, and the consent that agents need."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

from authoring.catalog.set_documents import TriggerSetError
from authoring.catalog.set_finder import DEFAULT_TRIGGER_SET, queries_for
from authoring.catalog.skills import FixtureTest, Skill
from authoring.catalog.trigger_sets import (
    LONG_PROMPT_TOKENS,
    TriggerSet,
)
from authoring.files import FileError, update_file
from authoring.fixtures.frontmatter import SEMVER
from authoring.fixtures.values import set_frontmatter
from authoring.routers.answers import AgentRuns, Router, RouterError
from authoring.routers.choice import (
    RouterSpec,
    catalog_router,
    choose_routers,
)
from authoring.routers.options import RunOptions
from authoring.state.baseline import Baseline
from authoring.testing.judging import (
    RouterRun,
    Suite,
    catalog_suites,
    fixture_suite,
    joined,
    phrases_of,
    run_suites,
    set_suite,
)
from authoring.testing.report import TriggerReport, build_report
from authoring.testing.results_files import check_writable, write_results
from authoring.workspace import Workspace
from miner.agents import CLIS
from miner.records import match_of


def run_tests(
    workspace: Workspace,
    suites: Sequence[Suite],
    given: RouterSpec | Sequence[RouterSpec],
    options: RunOptions,
    *,
    without_fixture: Sequence[str] = (),
    strict: bool = False,
    version: str | None = None,
    sweep: bool = False,
    baseline: Baseline | None = None,
) -> TriggerReport:
    specs, context = choose_routers(workspace, given, options.timeout, options.jobs)
    if baseline and baseline.descriptions:
        context = replace(context, descriptions=baseline.descriptions)
    if sweep and "replay" in specs:
        raise RouterError("--sweep needs a live --router: the logs hold old answers.")
    routers: dict[int, Router] = {
        place: catalog_router(spec, context) for place, spec in enumerate(specs) if spec not in CLIS
    }
    agents = {place: str(spec) for place, spec in enumerate(specs) if spec in CLIS}
    with ExitStack() as stack:
        if agents:
            # Agents come last, so that a router that cannot start wastes none of their runs.
            ready = _agent_routers(workspace, agents.values(), suites, options)
            routers.update(zip(agents, stack.enter_context(ready), strict=True))
        runs = {
            place: run_suites(
                suites,
                router,
                strict=strict,
                version=version,
                default_version=None if place in agents else workspace.settings.classifier_version,
            )
            for place, router in routers.items()
        }
        # Inside the block, so that a sweep that is refused keeps an agent's runs for resuming.
        swept = _sweep(workspace, list(runs.values())) if sweep else None
    ordered = [runs[place] for place in sorted(runs)]
    return build_report(ordered, list(without_fixture), swept, workspace)


def choose_suites(
    workspace: Workspace, skill: str | Path | None, *, strict: bool = False, every_set: bool = False
) -> list[Suite]:
    """A suite for each skill: its fixture, merged with its evals/evals.json.

    With `every_set`, all the skill's trigger sets are merged in.
    """
    if skill is None:
        workspace.warn_of_duplicate_names()
        skills = list(workspace.catalog.skills.values())
        fixtures = catalog_suites(workspace.catalog, strict=strict)
    else:
        skills = [workspace.skill(skill)]
        fixtures = [fixture_suite(one) for one in skills if one.has_fixture]
    suites = {suite.skill.folder: suite for suite in fixtures}
    for own in skills:
        for suite in _set_suites(workspace, own, every_set):
            earlier = suites.get(own.folder)
            suites[own.folder] = joined(earlier, suite) if earlier else suite
    return list(suites.values())


def _set_suites(workspace: Workspace, skill: Skill, every_set: bool) -> Iterator[Suite]:
    default = skill.folder / DEFAULT_TRIGGER_SET
    if not (every_set or default.exists()):
        return
    sets, refusals = workspace.set_finder.find(skill)
    if not every_set:
        workspace.warn(*refusals.values())
    for found in sets:
        if found.queries and (every_set or found.path == default):
            yield _set_suite(workspace, skill, found)
    if every_set:  # a gate must not pass because a broken set was left out
        yield from (Suite(skill, default, (), refusal) for refusal in refusals.values())


def _set_suite(workspace: Workspace, skill: Skill, found: TriggerSet) -> Suite:
    for query in found.very_long:
        workspace.warn(
            f"{found.path}: item {query.number} has over {LONG_PROMPT_TOKENS:,} tokens, which may "
            "outweigh the skill's description. Shorten it."
        )
    return set_suite(skill, found)


def suites_to_test(
    workspace: Workspace, skill: str | Path | None, evals: str | Path | None, strict: bool
) -> tuple[list[Suite], list[str]]:
    """The suites that `test` runs, and the skills that it skips because they have no fixture."""
    if evals:
        return _suites_in(workspace, skill, workspace.locate(evals)), []
    suites = choose_suites(workspace, skill, strict=strict)
    if skill is not None:
        return suites or [fixture_suite(workspace.skill(skill))], []
    run = {suite.skill.id for suite in suites}
    return suites, [
        s.id for s in workspace.catalog.skills.values() if s.needs_fixture and s.id not in run
    ]


def _suites_in(workspace: Workspace, skill: str | Path | None, path: Path) -> list[Suite]:
    """The suite of `skill` in this trigger set, or else that of each skill that the set names."""
    tested = [workspace.skill(skill)] if skill else []
    found = workspace.set_finder.read_whole(path)
    if not tested and found.skill_name:
        tested = [workspace.skill(found.skill_name)]
    if not (tested := tested or workspace.set_finder.skills_in(found)):
        raise TriggerSetError(f"{path} names no skill. Give one: trigmine test SKILL --evals")
    if found.skill_name not in (None, *tested[0].names):
        workspace.warn(f"{path}: its skill_name is {found.skill_name!r}, not {tested[0].id}.")
    return [_set_suite(workspace, one, queries_for(one, found)) for one in tested]


def _sweep(workspace: Workspace, runs: Sequence[RouterRun]) -> list[str]:
    """Set classifier_version in each fixture whose every phrase passed on every router."""
    versions = sorted({version for run in runs for version in run.versions})
    if len(versions) != 1 or not SEMVER.fullmatch(versions[0]):
        raise RouterError(
            f"--sweep needs one version such as 4.0.0, and has {', '.join(versions) or 'none'}. "
            "No fixture was changed. Pass --classifier-version VERSION."
        )
    swept = []
    for same in zip(*(run.suites for run in runs), strict=True):
        rows = [row for run in same for row in run.rows if isinstance(row.expected, FixtureTest)]
        if not rows or any(row.verdict != "pass" for row in rows):
            continue
        path = same[0].suite.path
        workspace.warn_if_installed(same[0].suite.skill)
        change = partial(set_frontmatter, key="classifier_version", value=versions[0], path=path)
        try:
            before, after = update_file(path, change)
            swept += [workspace.show_path(path)] if after != before else []
        except FileError as error:
            workspace.warn(f"classifier_version was not updated: {error}")
    workspace.reload_catalog()
    return swept


def _agent_routers(
    workspace: Workspace, agents: Collection[str], suites: Sequence[Suite], options: RunOptions
) -> AbstractContextManager[Sequence[Router]]:
    from authoring.routers.agent import agent_routers

    _warn_of_absent_targets(workspace, suites)
    tested = [suite for suite in suites if suite.rows]
    for agent, suite in product(agents, tested):
        check_writable(suite.results_path(agent))

    def save(agent: str, runs: Mapping[str, AgentRuns]) -> None:
        for suite in tested:
            write_results(suite, agent, runs)

    skills = [suite.skill for suite in tested]
    return agent_routers(agents, workspace, phrases_of(suites), options, skills, save)


def _warn_of_absent_targets(workspace: Workspace, suites: Sequence[Suite]) -> None:
    for suite in suites:
        targets = {row.target for row in suite.rows if row.target}
        if absent := sorted(t for t in targets if not match_of(t, workspace.catalog.skills)):
            workspace.warn(
                f"{workspace.show_path(suite.path)}: negatives expect {', '.join(absent)}, which "
                "the catalog lacks, so they will fail. Correct the name, or pass --skills DIR."
            )
