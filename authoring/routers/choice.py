"""Building the router that the user names. A new kind needs a `Router` and an entry in `KINDS`."""

from __future__ import annotations

import os
import re
import shlex
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from authoring.catalog.skills import Catalog
from authoring.masking import BUILT_IN_MASK
from authoring.routers.answers import Router, RouterAnswer, RouterError, unanswered_as_error
from authoring.routers.asking import Pace
from authoring.routers.command import CommandRouter
from authoring.routers.function import FunctionRouter
from authoring.routers.options import RunOptions
from authoring.routers.python_worker import with_descriptions
from authoring.routers.replay import ReplayRouter
from authoring.workspace import Workspace
from miner.agents import AGENTS, CLIS

DEFAULT_TIMEOUT = 30.0


@dataclass(frozen=True, slots=True)
class RouterContext:
    """Everything needed to build a router, apart from the spec that names it."""

    workspace: Workspace
    folder: Path  # where a program runs
    timeout: float  # for one phrase
    pace: Pace
    is_configured: bool = False  # named by trigmine.yaml, not by the caller
    descriptions: Mapping[str, str] | None = None  # for replay; None uses the default baseline's
    copy: Path | None = None  # a copy of the project, for a program to run in

    @property
    def skill_descriptions(self) -> dict[str, str]:
        skills = self.workspace.catalog.skills if self.workspace.skill_names else {}
        return {name: skill.description for name, skill in skills.items()}

    def program(
        self, name: str, words: Sequence[str], handshake: dict[str, object] | None = None
    ) -> Router:
        command, folder = list(map(self.in_copy, words)), Path(self.in_copy(str(self.folder)))
        return CommandRouter(name, command, folder, self.timeout, self.pace, handshake)

    def in_copy(self, word: str) -> str:
        """An absolute path into the project, as it is in the copy. Any other word is unchanged."""
        path, root = Path(word), self.workspace.root
        if self.copy and path.is_relative_to(root):
            return str(self.copy / path.relative_to(root))
        return word

    def require_permission(self, action: str, value: object) -> None:
        if self.is_configured:
            self.workspace.permissions.require("router", action, value)


RouterSpec = str | Callable[..., object]


def _command_router(context: RouterContext, text: str) -> Router:
    try:
        words = shlex.split(text.replace("\\", "\\\\") if os.name == "nt" else text)
    except ValueError as error:
        raise RouterError(f"The router's command: {error}. Check its quotes.") from error
    if not words or "\0" in text:
        raise RouterError("The router names no command. Write it as in 'cmd:node router.js'.")
    # A user who is asked for permission must see the whole command. A CI log gets it masked.
    shown = text.strip() if context.workspace.permissions.can_ask else BUILT_IN_MASK(text.strip())
    context.require_permission(f"runs the command: {shown}", words)
    # Arguments may hold credentials, so the name leaves them out.
    name = f"cmd:{Path(words[0]).name}"
    return context.program(name, words)


def _python_router(context: RouterContext, module: str, function: str) -> Router:
    """Run the function in a subprocess, where it can be killed and its printing does no harm."""
    # -P: the project's own modules must not shadow those that the worker needs.
    command = [sys.executable, "-P", "-m", "authoring.routers.python_worker", module, function]
    name = f"python:{module}:{function}"
    context.require_permission(f"runs the Python code {module}:{function}", name)
    # The project's code on PYTHONPATH, or in an editable install, comes from the copy too.
    own = [one for one in sys.path if context.in_copy(one) != one and "site-packages" not in one]
    handshake: dict[str, object] = {
        "descriptions": context.skill_descriptions,
        "import_path": list(map(context.in_copy, own)),
    }
    return context.program(name, command, handshake)


def _web_router(context: RouterContext, address: str) -> Router:
    from authoring.routers.web import TOKEN_VARIABLE, WebRouter  # httpx is slow to import

    router = WebRouter(address, context.timeout, context.pace)
    sent = f"phrases and {TOKEN_VARIABLE}" if router.sends_token else "phrases"
    # A user who is asked for permission must see the path too. A CI log must not show it,
    # because it may contain a token.
    place = router.server + (router.path if context.workspace.permissions.can_ask else "")
    context.require_permission(f"sends {sent} to {place}", (address, sent))
    return router


# Each key is the form shown in help. Its value is a regex for the spec, and a function that builds
# the router from the regex's groups.
KINDS: dict[str, tuple[str, Callable[..., Router]]] = {
    "replay": ("replay", lambda context: ReplayRouter(context.workspace, context.descriptions)),
    "python:MODULE:FUNCTION": ("python:(.+):([^:]+)", _python_router),
    "cmd:COMMAND": ("cmd(?::|$)(.*)", _command_router),
    "an http:// or https:// URL": ("((?i:https?)(?::.*)?)", _web_router),
}
ROUTER_FORMS = f"{', '.join(KINDS)}, or an agent: {', '.join(CLIS)}"


def make_router(spec: RouterSpec, context: RouterContext) -> Router:
    """Build any router except an agent, whose runs need the user's consent."""
    if callable(spec):
        return FunctionRouter(
            with_descriptions(spec, context.skill_descriptions), pace=context.pace
        )
    if spec in CLIS:
        raise RouterError(
            f"Runs of {spec} cost money and need consent. Run: trigmine test --router {spec}"
        )
    for pattern, make in KINDS.values():
        if parts := re.fullmatch(pattern, spec, re.DOTALL):
            return make(context, *parts.groups())
    if spec in AGENTS:
        raise RouterError(
            f"trigmine reads the transcripts of {spec} (--from {spec}), but cannot run it. "
            f"Write {ROUTER_FORMS}."
        )
    # The message does not quote the spec: it may be a mistyped URL with a password.
    raise RouterError(f"That is not a router. Write {ROUTER_FORMS}.")


def choose_routers(
    workspace: Workspace,
    given: RouterSpec | Sequence[RouterSpec],
    timeout: float | None = None,
    jobs: int = 1,
) -> tuple[list[RouterSpec], RouterContext]:
    """The router specs to use, and their context.

    The specs are the `given` ones, else those in trigmine.yaml, else replay. Routers from
    trigmine.yaml run in that file's folder.
    """
    settings = workspace.settings
    named = [given] if isinstance(given, str) or callable(given) else list(given)
    specs: list[RouterSpec] = []
    for spec in named or settings.router or ["replay"]:
        if (spec := spec.strip() if isinstance(spec, str) else spec) not in specs:
            specs.append(spec)
    folder = settings.path.parent if settings.path and not named else workspace.working_folder
    pace = Pace(jobs, workspace.progress)
    return specs, RouterContext(workspace, folder, timeout or DEFAULT_TIMEOUT, pace, not named)


def ask_router(
    workspace: Workspace, given: RouterSpec | None, phrases: Iterable[str], options: RunOptions
) -> dict[str, RouterAnswer]:
    """One router's answer for each phrase. The default is the first router in trigmine.yaml."""
    (spec, *_), context = choose_routers(workspace, given or (), options.timeout, options.jobs)
    distinct = list(dict.fromkeys(phrases))
    if spec not in CLIS:
        return dict(zip(distinct, catalog_router(spec, context).ask(distinct), strict=True))
    from authoring.routers.agent import agent_routers

    with agent_routers([str(spec)], workspace, distinct, options) as (agent,):
        return dict(zip(distinct, map(unanswered_as_error, agent.ask(distinct)), strict=True))


def catalog_router(spec: RouterSpec, context: RouterContext) -> Router:
    workspace = context.workspace
    catalog = (
        workspace.catalog
        if workspace.skill_names
        else Catalog(workspace.root, {}, mask=workspace.mask)
    )
    return CatalogRouter(make_router(spec, context), catalog)


@dataclass(frozen=True, slots=True)
class CatalogRouter:
    """Wraps a router to mask its answers and replace skill names with their catalog ids."""

    router: Router
    catalog: Catalog

    @property
    def name(self) -> str:
        return self.router.name

    @property
    def takes_unmasked(self) -> bool:
        return self.router.takes_unmasked

    def ask(self, phrases: Sequence[str]) -> list[RouterAnswer]:
        return list(map(self._masked, self.router.ask(phrases)))

    def _masked(self, answer: RouterAnswer) -> RouterAnswer:
        mask, decision = self.catalog.mask, answer.decision
        if decision:
            skills = tuple(self.catalog.id_of(name) or mask(name) for name in decision.skills)
            decision = replace(decision, skills=skills)
        return replace(answer, decision=decision, error=answer.error and mask(answer.error))
