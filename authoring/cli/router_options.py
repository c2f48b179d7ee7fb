"""The options that choose a router, an agent or a model, and control how it is called."""

from collections.abc import Mapping
from typing import Any

import click

from authoring.catalog.scenarios import AGENT_TIMEOUT
from authoring.cli import terminal
from authoring.cli.options import (
    Decorator,
    combined,
    json_option,
    limit_option,
    verbose_option,
    yes_option,
)
from authoring.routers.choice import DEFAULT_TIMEOUT, ROUTER_FORMS
from authoring.routers.options import (
    DEFAULT_AGENT_PROBES,
    DEFAULT_PROBES,
    DEFAULT_RUNS,
    MAX_JOBS,
    MAX_RUNS,
    MODEL_JOBS,
    MODEL_TIMEOUT,
)
from authoring.wording import plural
from miner.agents import CLIS

_AGENT = click.Choice(list(CLIS))
_FRESH = click.option("--fresh", is_flag=True, help="Agents: start again instead of resuming.")
_MAX_TOKENS = click.option(
    "--max-tokens", metavar="N", type=click.IntRange(min=1), help="The longest reply from a server."
)


def _router(about: str, **details: Any) -> Decorator:
    metavar = None if "type" in details else "ROUTER"
    return click.option("--router", metavar=metavar, help=about, **details)


def _model(about: str) -> Decorator:
    return click.option("--model", metavar="NAME", help=about)


def _timeout(about: str, default: float | None = None) -> Decorator:
    return click.option("--timeout", metavar="SECONDS", type=float, default=default, help=about)


def _count(flag: str, about: str, default: int, most: int) -> Decorator:
    about = f"{about} (default {default})."
    return click.option(
        flag, metavar="N", type=click.IntRange(1, most), default=default, help=about
    )


def _phrase_options(router: Decorator, runs: int, *more: Decorator, yes: str) -> Decorator:
    return combined(
        router,
        _timeout(
            f"How long a live router may take over one phrase (default {DEFAULT_TIMEOUT:g}; "
            f"{AGENT_TIMEOUT:g} for an agent)."
        ),
        _count("--jobs", "Phrases, or runs of an agent, at once", 1, MAX_JOBS),
        _count("--runs", "Agents: runs of each phrase; the majority decides", runs, MAX_RUNS),
        _model("Agents: the model, in place of the CLI's own."),
        *more,
        yes_option(yes),
    )


# For a command that runs trigger tests.
router_options = _phrase_options(
    _router(f"{ROUTER_FORMS}. Repeatable; replay by default.", multiple=True),
    DEFAULT_RUNS,
    _FRESH,
    yes="Run the agent, and replace an output file, without asking.",
)
# For a command that runs a trial.
trial_options = combined(
    _phrase_options(
        _router("The live router to ask (default: that of trigmine.yaml); as for `test`."),
        1,
        _FRESH,
        yes="Run the agent or the model without asking. It never applies a change.",
    ),
    limit_option(
        f"Clusters to ask about (default {DEFAULT_PROBES:,}; {DEFAULT_AGENT_PROBES} for an agent)."
    ),
    click.option(
        "--seed",
        metavar="N",
        type=click.IntRange(min=0),
        default=0,
        help="The random seed for drawing the requests.",
    ),
    verbose_option("List every move, harmed skill and changed test."),
)


def live_router_options(purpose: str) -> Decorator:
    """For a command that sends logged requests to one router."""
    return _phrase_options(
        _router(f"{purpose}; as for `test`."), runs=1, yes="Run the agent without asking."
    )


def conversation_options(default_runs: int) -> Decorator:
    """For a command that runs scenarios."""
    return combined(
        _router("The agent CLI to talk to. Repeatable.", multiple=True, required=True, type=_AGENT),
        _model("The model, in place of the CLI's own."),
        _count("--runs", "Runs for each scenario", default_runs, MAX_RUNS),
        click.option("--tmux", is_flag=True, help="Type into the CLI's interactive screen."),
        yes_option("Make the runs without asking."),
        verbose_option("Show every assertion and reply."),
        json_option(),
    )


def _llm_options(about: str, *alternatives: Decorator) -> Decorator:
    return combined(
        click.option("--llm", metavar="AGENT|URL", help=about),
        *alternatives,
        _model("The model, in place of the default one."),
        _MAX_TOKENS,
        _count("--jobs", "Calls at once", MODEL_JOBS, MAX_JOBS),
        _timeout(f"How long a call may take (default {MODEL_TIMEOUT:g}).", MODEL_TIMEOUT),
        yes_option("Go ahead without asking."),
    )


# For a command that needs a language model.
model_options = _llm_options(
    "The agent CLI to ask, with no tools, or an OpenAI-compatible server (TRIGMINE_API_KEY).",
    _router("As --llm, for an agent.", type=_AGENT),
    click.option("--api", metavar="URL", help="As --llm, for a server."),
)
second_opinion_options = _llm_options(
    "Order the cards by a second opinion, from this agent CLI or OpenAI-compatible server "
    "(TRIGMINE_API_KEY)."
)
writer_options = combined(
    click.option(
        "--llm",
        metavar="AGENT|URL",
        help="Have this agent CLI or OpenAI-compatible server (TRIGMINE_API_KEY) write it.",
    ),
    click.option("--llm-model", metavar="NAME", help="The model that writes it."),
    _MAX_TOKENS,
)


def warn_of_unanswered(errors: Mapping[str, int]) -> None:
    if errors:
        first = ", first" if len(errors) > 1 else ""
        unanswered = plural(sum(errors.values()), "phrase")
        terminal.warn(f"Left out {unanswered} without an answer{first}: {next(iter(errors))}")
