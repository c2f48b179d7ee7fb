"""Putting phrases to the router as it is in each version of the project."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from authoring.improve.versions import LOGS, TriedChange, Version
from authoring.routers.answers import RouterAnswer, RouterError, unanswered_as_error
from authoring.routers.choice import RouterContext, RouterSpec, catalog_router, choose_routers
from authoring.routers.decisions import require_a_decision
from authoring.routers.options import Cost, RunOptions
from authoring.routers.project_copy import project_copy
from authoring.wording import plural
from authoring.workspace import Workspace
from miner.agents import CLIS

if TYPE_CHECKING:
    from authoring.routers.agent import AgentRouter

Answers = dict[str, RouterAnswer]  # by phrase
# Takes phrases, and whether they are being asked again. Gives each live version's answers in order.
AskSides = Callable[[Sequence[str], bool], list[Answers]]


@dataclass(frozen=True, slots=True)
class LiveRouter:
    spec: RouterSpec
    context: RouterContext
    options: RunOptions
    name: str
    takes_unmasked: bool

    @classmethod
    def chosen(
        cls, workspace: Workspace, given: RouterSpec | None, options: RunOptions
    ) -> "LiveRouter":
        """The `given` router, or else the first live one of trigmine.yaml."""
        specs, context = choose_routers(workspace, given or (), options.timeout, options.jobs)
        if not (live := [spec for spec in specs if spec != "replay"]):
            agent = next((name for name in workspace.settings.agents if name in CLIS), "claude")
            raise RouterError(
                "A trial needs a live router, since the logs cannot judge a change. Name yours, as "
                f"in --router python:MODULE:FUNCTION, or an agent, as in --router {agent}."
            )
        if (spec := live[0]) in CLIS:
            return cls(spec, context, options, str(spec), takes_unmasked=False)
        router = catalog_router(spec, context)  # raises for one that is mistyped or not allowed
        return cls(spec, context, options, router.name, router.takes_unmasked)

    @property
    def is_agent(self) -> bool:
        return self.spec in CLIS

    @property
    def is_program(self) -> bool:
        return _is_program(self.spec)

    @property
    def is_url(self) -> bool:
        return isinstance(self.spec, str) and not (self.is_agent or self.is_program)

    def require_local(self) -> None:
        if self.is_url:
            raise RouterError(
                "A URL cannot be shown another version of the descriptions. Name the router's code "
                "(python: or cmd:) or an agent. Or deploy the change, and run: "
                f"trigmine impact --against {LOGS}"
            )


@contextmanager
def open_sides(
    router: LiveRouter, change: TriedChange, phrases: Sequence[str]
) -> Iterator[AskSides]:
    """Yield a function that asks about `phrases`, or about some of them again."""
    versions = [version for version in (change.before, change.after) if version]
    if router.is_agent:
        yield _AgentSides(router, versions, change.edited, phrases).ask
        return
    with ExitStack() as stack:
        routers = []
        for version in versions:
            workspace = router.context.workspace
            context = replace(router.context, workspace=workspace.with_skills(version.skills))
            # Both sides run in copies, so that the change is all that differs between them.
            if router.is_program and change.before:
                logs = [Path(source.path) for source in workspace.traffic().sources]
                copy = stack.enter_context(project_copy(workspace.root, version.all_files, logs))
                context = replace(context, copy=copy)
            routers.append(catalog_router(_spec_in(version, router), context))

        def ask(some: Sequence[str], again: bool) -> list[Answers]:
            *earlier, current = routers
            try:
                sides = [_by_phrase(some, one.ask(some), again) for one in earlier]
            except RouterError as error:
                if not router.is_program:
                    raise
                at = f", as it was at {change.against}" if change.against else ""
                raise RouterError(f"In a copy of the project{at}: {error}") from error
            return [*sides, _by_phrase(some, current.ask(some), again)]

        yield ask


def _spec_in(version: Version, router: LiveRouter) -> RouterSpec:
    """A threshold may be an argument of the command in trigmine.yaml, which is then part of it."""
    old = version.router
    if old and _is_program(old) and router.is_program and router.context.is_configured:
        return old
    return router.spec


def _is_program(spec: RouterSpec) -> bool:
    return isinstance(spec, str) and spec.startswith(("python:", "cmd:"))


def _by_phrase(phrases: Sequence[str], answers: Sequence[RouterAnswer], again: bool) -> Answers:
    found = dict(zip(phrases, answers, strict=True))
    if not again:
        require_a_decision(found)
    return found


class _AgentSides:
    """An agent's runs on both sides, under one budget that the user agrees to once."""

    def __init__(
        self,
        router: LiveRouter,
        versions: Sequence[Version],
        edited: Sequence[str],
        phrases: Sequence[str],
    ) -> None:
        from authoring.routers.agent import AgentRouter, RunBudget

        self._options, self._budget = router.options, RunBudget()
        self._agents = [
            AgentRouter(
                str(router.spec),
                router.context.workspace.with_skills(version.skills),
                phrases,
                router.options,
                [version.skills[name] for name in edited if name in version.skills],
                budget=self._budget,
            )
            for version in versions
        ]

    def ask(self, phrases: Sequence[str], again: bool) -> list[Answers]:
        runs = sum(len(agent.missing(phrases, again=again)) for agent in self._agents)
        if runs and self._budget.left is None:
            # Enough to ask about every phrase again, or else to retry every run.
            more = runs if again else len(phrases) * len(self._agents) * self._options.runs
            self._options.require_consent(self._cost(len(phrases), runs, runs + more))
            self._budget.left = runs + more
        return [
            _by_phrase(phrases, _answers_of(one, phrases, again), again) for one in self._agents
        ]

    def _cost(self, phrases: int, least: int, most: int) -> Cost:
        agent, sides = self._agents[0], "before and after" if self._agents[1:] else "as it is now"
        plan = (
            f"{agent.name} {agent.version}: {plural(least, 'run')} to make "
            f"({plural(phrases, 'masked phrase')}, {sides}), and more to ask again where the route "
            f"differs. Never more than {most:,}, with retries."
        )
        return Cost(f"make up to {plural(most, 'run')}", (plan,))


def _answers_of(agent: "AgentRouter", phrases: Sequence[str], again: bool) -> list[RouterAnswer]:
    answers = agent.ask(phrases, again=again)
    if error := next((a.error for a in answers if a.runs and a.runs.status == "cli_error"), None):
        raise RouterError(f"No verdict: {error.rstrip('.')}. Run the same command to go on.")
    return list(map(unanswered_as_error, answers))
