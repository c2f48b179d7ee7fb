"""A test run from start to end: which rows, which routers, and the consent that agents need."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

from authoring.catalog.skills import Skill
from authoring.catalog.trigger_sets import (
    LONG_PROMPT_TOKENS,
    USUAL_SET,
    TriggerSet,
    TriggerSetError,
    read_trigger_set,
    sets_of,
)
from authoring.files import FileError, update_file
from authoring.fixtures.document import FixtureRow
from authoring.fixtures.frontmatter import SEMVER
from authoring.fixtures.values import set_frontmatter
from authoring.routers.answers import ByIds, Router, RouterAnswer, RouterError
from authoring.routers.choice import DEFAULT_TIMEOUT, Classify, RouterSetting, make_router
from authoring.routers.options import RunOptions
from authoring.routers.pool import Pace
from authoring.state.outcomes import Baseline
from authoring.testing.judging import (
    RouterRun,
    Suite,
    catalog_suites,
    fixture_suite,
    has_fixture,
    joined,
    phrases_of,
    run_suites,
    set_suite,
)
from authoring.testing.report import TriggerReport, build_report
from authoring.workspace import Workspace
from miner.agents import AGENTS

RouterSpec = str | Classify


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
    specs, setting = choose_routers(workspace, given, options.timeout, options.jobs)
    if baseline and baseline.descriptions:
        setting = replace(setting, descriptions=baseline.descriptions)
    if sweep and "replay" in specs:
        raise RouterError("--sweep needs a live --router: the logs hold the old one's answers.")
    routers: dict[int, Router] = {
        place: _router(spec, setting) for place, spec in enumerate(specs) if spec not in AGENTS
    }
    agents = {place: str(spec) for place, spec in enumerate(specs) if spec in AGENTS}
    with ExitStack() as stack:
        if agents:
            from authoring.routers.agent import agent_routers

            # Agents come last, so that a router that cannot start wastes none of their runs.
            ready = agent_routers(agents.values(), workspace, phrases_of(suites), options, suites)
            routers.update(zip(agents, stack.enter_context(ready), strict=True))
        runs = {
            place: run_suites(
                suites,
                router,
                strict=strict,
                version=version,
                default_version=None if place in agents else workspace.config.classifier_version,
            )
            for place, router in routers.items()
        }
        # Inside the block, so that a sweep that is refused keeps an agent's runs for resuming.
        swept = _sweep(workspace, list(runs.values())) if sweep else None
    ordered = [runs[place] for place in sorted(runs)]
    return build_report(ordered, list(without_fixture), swept, workspace)


def ask_router(
    workspace: Workspace, given: RouterSpec | None, phrases: Iterable[str], options: RunOptions
) -> dict[str, RouterAnswer]:
    """What one router says about each phrase. Without one, it is the first of trigmine.yaml."""
    (spec, *_), setting = choose_routers(workspace, given or (), options.timeout, options.jobs)
    distinct = list(dict.fromkeys(phrases))
    if spec not in AGENTS:
        return dict(zip(distinct, _router(spec, setting).ask(distinct), strict=True))
    from authoring.routers.agent import agent_routers

    late = RouterAnswer(error="every run timed out")
    with agent_routers([str(spec)], workspace, distinct, options) as (agent,):
        return {
            phrase: late if answer.runs and answer.runs.status == "unavailable" else answer
            for phrase, answer in zip(distinct, agent.ask(distinct), strict=True)
        }


def _router(spec: RouterSpec, setting: RouterSetting) -> Router:
    workspace = setting.workspace
    ids = workspace.catalog.aliases() if workspace.skill_names else {}
    return ByIds(make_router(spec, setting), ids)


def choose_routers(
    workspace: Workspace,
    given: RouterSpec | Sequence[RouterSpec],
    timeout: float | None = None,
    jobs: int = 1,
) -> tuple[list[RouterSpec], RouterSetting]:
    """Those given, else those of trigmine.yaml, which run in that file's folder, else replay."""
    config = workspace.config
    named = [given] if isinstance(given, str) or callable(given) else list(given)
    specs: list[RouterSpec] = []
    for spec in named or config.router or ["replay"]:
        if (spec := spec.strip() if isinstance(spec, str) else spec) not in specs:
            specs.append(spec)
    folder = config.path.parent if config.path and not named else workspace.working_folder
    pace = Pace(jobs, workspace.progress)
    return specs, RouterSetting(workspace, folder, timeout or DEFAULT_TIMEOUT, pace, not named)


def choose_suites(
    workspace: Workspace, skill: str | Path | None, *, strict: bool = False, every_set: bool = False
) -> list[Suite]:
    """Fixtures, each joined by its skill's evals/evals.json, or by all its trigger sets."""
    if skill is None:
        workspace.warn_of_namesakes()
        skills = list(workspace.catalog.skills.values())
        fixtures = catalog_suites(workspace.catalog, strict=strict)
    else:
        skills = [workspace.skill(skill)]
        fixtures = list(map(fixture_suite, filter(has_fixture, skills)))
    suites = {suite.skill.folder: suite for suite in fixtures}
    for own in skills:
        for suite in _set_suites(workspace, own, every_set):
            earlier = suites.get(own.folder)
            suites[own.folder] = joined(earlier, suite) if earlier else suite
    return list(suites.values())


def _set_suites(workspace: Workspace, skill: Skill, every_set: bool) -> Iterator[Suite]:
    usual, faults = skill.folder / USUAL_SET, list[str]()
    if every_set or usual.exists():
        # A gate must not pass because a broken set was left out.
        for found in sets_of(skill, workspace.root, faults.append if every_set else workspace.warn):
            if found.queries and (every_set or found.path == usual):
                yield _set_suite(workspace, skill, found)
    yield from (Suite(skill, usual, (), workspace.masker.mask(fault)) for fault in faults)


def _set_suite(workspace: Workspace, skill: Skill, found: TriggerSet) -> Suite:
    for query in found.very_long:
        workspace.warn(
            f"{found.path}: item {query.number} has over {LONG_PROMPT_TOKENS:,} tokens, which may "
            "outweigh the skill's description. Shorten it."
        )
    return set_suite(skill, found, workspace.masker.mask)


def suites_to_test(
    workspace: Workspace, skill: str | Path | None, evals: str | Path | None, strict: bool
) -> tuple[list[Suite], list[str]]:
    """What `test` runs, and the skills that it passes over for want of a fixture."""
    if evals:
        found = read_trigger_set(workspace.locate(evals))
        if not (name := skill or found.skill_name):
            raise TriggerSetError(f"{evals} names no skill. Give one: trigmine test SKILL --evals")
        tested = workspace.skill(name)
        if found.skill_name not in (None, *tested.names):
            workspace.warn(f"{evals}: its skill_name is {found.skill_name!r}, not {tested.id}.")
        return [_set_suite(workspace, tested, found)], []
    suites = choose_suites(workspace, skill, strict=strict)
    if skill is not None:
        return suites or [fixture_suite(workspace.skill(skill))], []
    run = {suite.skill.id for suite in suites}
    return suites, [
        s.id for s in workspace.catalog.skills.values() if s.is_invocable and s.id not in run
    ]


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
        rows = [row for run in same for row in run.rows if isinstance(row.expected, FixtureRow)]
        if not rows or any(row.verdict != "pass" for row in rows):
            continue
        path = same[0].suite.path
        workspace.warn_if_installed(same[0].suite.skill)
        change = partial(set_frontmatter, key="classifier_version", value=versions[0], path=path)
        try:
            before, after = update_file(path, change)
            swept += [workspace.show_path(path)] if after != before else []
        except FileError as error:
            workspace.warn(f"not swept: {error}")
    workspace.reload_catalog()
    return swept
