"""Before any run is paid for: check every agent, say how many runs there are, and ask."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import click

from authoring import terminal
from authoring.agents.consent import confirm_spending
from authoring.project.workspace import Workspace
from authoring.runner.agent_runs.options import RunOptions
from authoring.runner.agent_runs.router import AgentRouter
from authoring.runner.suites import Suite
from miner.evidence.records import match_of


@contextmanager
def agent_routers(
    agents: Sequence[str], workspace: Workspace, suites: Sequence[Suite], options: RunOptions
) -> Iterator[dict[str, AgentRouter]]:
    """Their runs are kept for resuming until the block ends without an exception."""
    _warn_of_absent_targets(workspace, suites)
    routers = {agent: AgentRouter(agent, workspace, suites, options) for agent in agents}
    if count := sum(len(router.missing) for router in routers.values()):
        for router in routers.values():
            click.echo(terminal.visible(router.plan), err=True)
        if not options.yes:
            runs = terminal.plural(count, "run")
            confirm_spending(f"make {runs}", "name a SKILL or lower --runs")
    yield routers
    for router in routers.values():
        router.finish()


def _warn_of_absent_targets(workspace: Workspace, suites: Sequence[Suite]) -> None:
    for suite in suites:
        targets = {entry.target for entry in suite.entries if entry.target}
        if absent := sorted(t for t in targets if not match_of(t, workspace.catalog.skills)):
            terminal.warn(
                f"{workspace.show_path(suite.path)}: negatives expect {', '.join(absent)}, which "
                "the catalog lacks, so they will fail. Correct the name, or pass --skills DIR."
            )
