"""From what the user wrote to a router. Each kind is imported only when it is named."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from authoring.project.workspace import Workspace
from authoring.runner.answers import Router, RouterError
from miner.query import AGENTS

DEFAULT_TIMEOUT = 30.0


def router_specs(workspace: Workspace, given: Sequence[str]) -> list[str]:
    """Those given, else those of trigmine.yaml, else replay."""
    return list(dict.fromkeys(map(str.strip, given or workspace.config.router or ["replay"])))


def choose_routers(workspace: Workspace, given: Sequence[str], timeout: float) -> list[Router]:
    specs = router_specs(workspace, given)
    return [make_router(spec, workspace, timeout, is_given=bool(given)) for spec in specs]


def make_router(spec: str, workspace: Workspace, timeout: float, *, is_given: bool) -> Router:
    """Any but an agent. One that trigmine.yaml names runs in that file's folder."""
    config = workspace.config
    folder = config.path.parent if config.path and not is_given else Path.cwd()
    if spec in AGENTS:
        raise RouterError(
            f"Runs of {spec} cost money, so only a command makes them: "
            f"trigmine test --router {spec}"
        )
    kind, _, rest = spec.partition(":")
    if spec == "replay":
        from authoring.runner.replay import ReplayRouter

        return ReplayRouter(workspace)
    if kind.lower() in ("http", "https"):
        from authoring.runner.web import WebRouter

        return WebRouter(spec, timeout)
    if kind == "cmd":
        from authoring.runner.command import CommandRouter

        words = _split_command(rest)
        # Arguments may hold credentials, so the name has none.
        return CommandRouter(f"cmd:{Path(words[0]).name}", words, folder, timeout)
    module, _, function = rest.partition(":")
    if kind == "python" and module and function:
        from authoring.runner.command import PythonRouter

        return PythonRouter(module, function, folder, timeout)
    # The text is not repeated: it may be a mistyped URL with a password.
    raise RouterError(
        "That is not a router. Write replay, python:MODULE:FUNCTION, cmd:COMMAND, a URL "
        f"that starts with http:// or https://, or an agent: {', '.join(AGENTS)}."
    )


def _split_command(text: str) -> list[str]:
    try:
        words = shlex.split(text.replace("\\", "\\\\") if os.name == "nt" else text)
    except ValueError as error:
        raise RouterError(f"The router's command: {error}. Check its quotes.") from error
    if not words or "\0" in text:
        raise RouterError("The router names no command. Write it as in 'cmd:node router.js'.")
    return words
