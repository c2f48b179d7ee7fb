"""The routers that a phrase can be put to. A new one is a `Router` and a row in `KINDS`."""

from __future__ import annotations

import base64
import json
import os
import re
import shlex
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from authoring.routers.answers import Router, RouterAnswer, RouterError, read_answer, read_name
from authoring.routers.pool import ONE_BY_ONE, NoAnswerError, Pace, ask_each, within
from authoring.routers.processes import end_tree, start_tree
from authoring.routers.python_worker import call
from authoring.routers.replay import ReplayRouter
from authoring.workspace import Workspace
from miner.agents import AGENTS

if TYPE_CHECKING:
    import httpx

DEFAULT_TIMEOUT = 30.0
MOST_BYTES = 1_000_000  # of one answer
_GRACE_SECONDS = 1

Classify = Callable[[str], object]


@dataclass(frozen=True)
class FunctionRouter:
    """With one job it is called in this thread, so that mocks, breakpoints and timeouts work."""

    function: Classify
    takes_names: bool = True  # a bare name, or None, is a whole answer
    pace: Pace = ONE_BY_ONE
    name: str = "classify"

    def ask(self, phrases: Sequence[str]) -> list[RouterAnswer]:
        return ask_each(self.name, phrases, [self._ask_one] * self.pace.jobs, self.pace.progress)

    def _ask_one(self, phrase: str) -> RouterAnswer:
        result = call(self.function, phrase)
        if self.takes_names and isinstance(result, str | None):
            return read_name(result)
        return read_answer(result)


class _OutOfStepError(Exception):
    """Output after which the next line cannot be trusted to answer the next phrase."""


@dataclass(frozen=True)
class CommandRouter:
    """A process for each job serves the phrases."""

    name: str
    command: Sequence[str]
    folder: Path
    timeout: float
    pace: Pace = ONE_BY_ONE
    greets: bool = False  # its first line says whether its function could be imported

    def ask(self, phrases: Sequence[str]) -> list[RouterAnswer]:
        programs = [_Program(self) for _ in range(self.pace.jobs)]
        with ExitStack() as stack:
            for program in programs:
                stack.callback(program.close)
            askers = [program.ask for program in programs]
            return ask_each(self.name, phrases, askers, self.pace.progress)


class _Program:
    """One process of a router. After a fault a new one starts, with new pipes."""

    def __init__(self, router: CommandRouter) -> None:
        self._router = router
        self._process: subprocess.Popen[bytes] | None = None
        self._asked = 0
        self._is_closed = False
        self._lock = threading.Lock()  # Ctrl-C closes it from another thread

    def ask(self, phrase: str) -> RouterAnswer:
        self._asked += 1
        try:
            process = self._process or self._start()
            reply = self._exchange(process, {"id": self._asked, "phrase": phrase})
            if reply.get("id", self._asked) != self._asked:
                raise _OutOfStepError("the answer has the id of another phrase")
        except _OutOfStepError as error:
            self._stop()
            return RouterAnswer(error=str(error))
        except NoAnswerError:
            self._stop()
            raise
        except (EOFError, BrokenPipeError):
            code = self._stop(_GRACE_SECONDS)
            raise NoAnswerError(f"the router ended with exit code {code} and no answer") from None
        return read_answer(reply)

    def close(self) -> None:
        self._is_closed = True
        self._stop(_GRACE_SECONDS)

    def _start(self) -> subprocess.Popen[bytes]:
        router = self._router
        with self._lock:
            if self._is_closed:
                raise NoAnswerError("the run was stopped")
            try:
                process = self._process = start_tree(router.command, router.folder)
            except OSError as error:
                raise self._cannot_start(f"{error.strerror}. Check the program's path") from error
        if router.greets and (cause := self._exchange(process, None).get("error")):
            self._stop()
            raise self._cannot_start(f"{cause}. Check that it imports from {router.folder}")
        return process

    def _cannot_start(self, cause: str) -> Exception:
        # A restart that fails must not cost the answers that are already in.
        if self._asked > 1:
            return NoAnswerError(f"the router cannot be started again: {cause}")
        return RouterError(f"The router {self._router.name} cannot be started: {cause}.")

    def _stop(self, grace: float = 0) -> int | None:
        with self._lock:
            process, self._process = self._process, None
            return end_tree(process, grace) if process else None

    def _exchange(
        self, process: subprocess.Popen[bytes], request: dict[str, object] | None
    ) -> dict[str, Any]:
        output = within(self._router.timeout, lambda: _write_and_read(process, request))
        try:
            reply = json.loads(output)
        except (ValueError, RecursionError):
            reply = None
        if not isinstance(reply, dict):
            raise _OutOfStepError("the answer is not one JSON object on one line (log to stderr)")
        return reply


def _write_and_read(process: subprocess.Popen[bytes], request: dict[str, object] | None) -> bytes:
    assert process.stdin and process.stdout
    unsent = f"{json.dumps(request)}\n".encode() if request else b""
    while unsent:
        unsent = unsent[process.stdin.write(unsent) :]
    output = b""
    while not output.lstrip(b"\r\n").endswith(b"\n") and len(output) < MOST_BYTES:
        if not (chunk := process.stdout.read(MOST_BYTES)):
            raise EOFError
        output += chunk
    return output


TOKEN_VARIABLE = "TRIGMINE_ROUTER_TOKEN"
_SECRET_PARAMETER = re.compile("key|token|secret|pass|auth|sig|code", re.IGNORECASE)
_SHORTEST_TELLING_SECRET = 8  # a shorter one may be part of a skill's name by chance


class WebRouter:
    def __init__(self, address: str, timeout: float, pace: Pace = ONE_BY_ONE) -> None:
        from miner.text.masking import Masker

        url = _parse(address)
        self.server, self.path = f"{url.scheme}://{url.netloc.decode()}", url.path
        # The name goes into the baseline, and any part of a path or query may be a token.
        self.name = Masker().mask(self.server)
        parts = (*url.path.split("/"), *url.params.values())
        self._url_parts = [part for part in parts if len(part) >= _SHORTEST_TELLING_SECRET]
        self._url, self._timeout, self._pace = url.copy_with(userinfo=b""), timeout, pace
        self._headers = {"Content-Type": "application/json"}
        token = os.environ.get(TOKEN_VARIABLE, "").strip()
        if not (token.isascii() and token.isprintable()):
            raise RouterError(f"{TOKEN_VARIABLE} is not one line of ASCII. Copy it again.")
        basic = base64.b64encode(f"{url.username}:{url.password}".encode()).decode()
        self.sends_token = bool(token) and not url.userinfo
        if url.userinfo or token:
            self._headers["Authorization"] = f"Basic {basic}" if url.userinfo else f"Bearer {token}"
        secrets = [token, *([basic, url.password or url.username] if url.userinfo else [])]
        secrets += [v for name, v in url.params.multi_items() if _SECRET_PARAMETER.search(name)]
        spellings = {form for secret in secrets for form in (secret, quote(secret, safe=""))}
        self._secrets = sorted(spellings - {""}, key=lambda secret: (-len(secret), secret))

    def ask(self, phrases: Sequence[str]) -> list[RouterAnswer]:
        from miner.web import web_client

        # httpx limits each read, which a trickle of bytes never reaches; `within` limits the whole.
        with web_client(self._headers, self._timeout + 1, RouterError) as client:

            def ask_one(phrase: str) -> RouterAnswer:
                return self._scrubbed(within(self._timeout, lambda: self._post(client, phrase)))

            return ask_each(self.name, phrases, [ask_one] * self._pace.jobs, self._pace.progress)

    def _post(self, client: httpx.Client, phrase: str) -> RouterAnswer:
        import httpx

        body = b""
        try:
            with client.stream("POST", self._url, content=json.dumps({"phrase": phrase})) as reply:
                if not reply.is_success:
                    return RouterAnswer(error=f"the router answered HTTP {reply.status_code}")
                for chunk in reply.iter_bytes():
                    body += chunk
                    if len(body) > MOST_BYTES:
                        return RouterAnswer(error=f"the answer is over {MOST_BYTES:,} bytes")
        except httpx.HTTPError as error:
            # Only the kind: the message may quote the request or the reply.
            raise NoAnswerError(f"the request failed ({type(error).__name__})") from None
        try:
            return read_answer(json.loads(body))
        except (ValueError, RecursionError):
            return RouterAnswer(error="the answer is not JSON")

    def _scrubbed(self, answer: RouterAnswer) -> RouterAnswer:
        """A server may echo the credentials in any field."""
        skills = answer.decision.skills if answer.decision else ()
        echoed = "\n".join([*skills, answer.version or ""])
        for secret in self._secrets:
            if len(secret) >= _SHORTEST_TELLING_SECRET and secret in echoed:
                return RouterAnswer(error="the answer repeats the credentials")
            if answer.error:
                answer = replace(answer, error=answer.error.replace(secret, "***"))
        for part in self._url_parts:  # only in an error, since one may be a skill's name too
            answer = replace(answer, error=answer.error and answer.error.replace(part, "***"))
        return answer


def _parse(address: str) -> httpx.URL:
    import httpx

    # Never quotes the address: in one that does not parse, any part may be the password.
    refusal = RouterError(
        "The router is not a URL like http://localhost:8000/classify. Percent-encode its "
        f"password, or put a bearer token in {TOKEN_VARIABLE}."
    )
    try:
        url = httpx.URL(address)
    except (httpx.InvalidURL, ValueError):
        raise refusal from None
    has_stray_at = address.count("@") > bool(url.userinfo)
    if not url.host or has_stray_at or (url.port or 0) > 65535:
        raise refusal
    return url


@dataclass(frozen=True, slots=True)
class RouterSetting:
    """What a router is made from, besides the parts of its name."""

    workspace: Workspace
    folder: Path  # where a program runs
    timeout: float  # for one phrase
    pace: Pace
    is_configured: bool = False  # named by trigmine.yaml, not by the caller
    descriptions: Mapping[str, str] | None = None  # for replay, if not the usual baseline's

    def permit(self, action: str, value: object) -> None:
        if self.is_configured:
            self.workspace.permissions.require("router", action, value)


def _command_router(setting: RouterSetting, text: str) -> Router:
    from miner.text.masking import Masker

    try:
        words = shlex.split(text.replace("\\", "\\\\") if os.name == "nt" else text)
    except ValueError as error:
        raise RouterError(f"The router's command: {error}. Check its quotes.") from error
    if not words or "\0" in text:
        raise RouterError("The router names no command. Write it as in 'cmd:node router.js'.")
    # A person has to see all that would run. A CI log must not show its secrets.
    shown = text.strip() if setting.workspace.permissions.can_ask else Masker().mask(text.strip())
    setting.permit(f"runs the command: {shown}", words)
    # Arguments may hold credentials, so the name has none.
    name = f"cmd:{Path(words[0]).name}"
    return CommandRouter(name, words, setting.folder, setting.timeout, setting.pace)


def _python_router(setting: RouterSetting, module: str, function: str) -> Router:
    """A function in a process of its own, where it can be ended, and print what it likes."""
    # -P: the project's own modules must not shadow those that the worker needs.
    command = [sys.executable, "-P", "-m", "authoring.routers.python_worker", module, function]
    name = f"python:{module}:{function}"
    setting.permit(f"runs the Python code {module}:{function}", name)
    return CommandRouter(name, command, setting.folder, setting.timeout, setting.pace, greets=True)


def _web_router(setting: RouterSetting, address: str) -> Router:
    router = WebRouter(address, setting.timeout, setting.pace)
    sent = f"phrases and {TOKEN_VARIABLE}" if router.sends_token else "phrases"
    # A person has to see where they would go. A CI log must not show a token.
    place = router.server + (router.path if setting.workspace.permissions.can_ask else "")
    setting.permit(f"sends {sent} to {place}", (address, sent))
    return router


# As help shows it: the pattern of what a user writes, and what makes the router from its groups.
KINDS: dict[str, tuple[str, Callable[..., Router]]] = {
    "replay": ("replay", lambda setting: ReplayRouter(setting.workspace, setting.descriptions)),
    "python:MODULE:FUNCTION": ("python:([^:]+):(.+)", _python_router),
    "cmd:COMMAND": ("cmd(?::|$)(.*)", _command_router),
    "an http:// or https:// URL": ("((?i:https?)(?::.*)?)", _web_router),
}
ROUTER_FORMS = f"{', '.join(KINDS)}, or an agent: {', '.join(AGENTS)}"


def make_router(spec: str | Classify, setting: RouterSetting) -> Router:
    """Any but an agent."""
    if callable(spec):
        return FunctionRouter(spec, pace=setting.pace)
    if spec in AGENTS:
        raise RouterError(
            f"Runs of {spec} cost money, so they need a yes. Run: trigmine test --router {spec}"
        )
    for pattern, make in KINDS.values():
        if parts := re.fullmatch(pattern, spec, re.DOTALL):
            return make(setting, *parts.groups())
    # The text is not repeated: it may be a mistyped URL with a password.
    raise RouterError(f"That is not a router. Write {ROUTER_FORMS}.")
