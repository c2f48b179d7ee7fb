"""Asking a model for a reply of a given shape, through an agent CLI or an OpenAI-compatible API."""

import json
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Self

import httpx
from pydantic import ValidationError

from authoring.json_output import Json
from authoring.routers.agents.session import AgentSession, SessionGroup, settings_for
from authoring.routers.http import RETRY_WHILE_BUSY, TOO_BUSY, JsonClient, RequestFailedError
from authoring.routers.options import MODEL_JOBS, MODEL_TIMEOUT, Cost, ModelOptions, RunOptions
from authoring.routers.pool import run_calls
from authoring.validation import Shape, problems_in
from authoring.wording import plural, shortened
from authoring.workspace import Workspace
from miner.errors import ModelError, TrigmineError

KEY_VARIABLE = "TRIGMINE_API_KEY"
_FENCED = re.compile(r"```(?:json)?\s*(\{.*\})\s*```", re.DOTALL)


class LanguageModel(ABC):
    """Use it in a `with` block. Leaving the block ends any calls that are still running."""

    def __init__(self, name: str, options: ModelOptions) -> None:
        self.name = name
        self.calls = 0
        self._timeout = options.get("timeout", MODEL_TIMEOUT)
        yes, jobs = options.get("yes", False), options.get("jobs", MODEL_JOBS)
        self._options = RunOptions(1, options.get("model"), yes, self._timeout, jobs)

    def __enter__(self) -> Self:
        return self

    @abstractmethod
    def __exit__(self, *_: object) -> None: ...

    def require_consent(self, calls: int, purpose: str) -> None:
        plan = (
            f"{self.name}: at most {plural(calls, 'call')} {purpose}, and one more for each "
            "reply that has to be retried. Each call includes the skill's text."
        )
        self._options.require_consent(Cost(f"make up to {plural(2 * calls, 'call')}", (plan,)))

    def ask(self, shape: type[Shape], prompt: str) -> Shape:
        schema = shape.model_json_schema()
        prompt += (
            f"\n\nReply with one JSON object alone, in this JSON Schema:\n{json.dumps(schema)}"
        )
        correction = ""
        for _ in range(2):
            self.calls += 1
            text = self._complete(prompt + correction, schema)
            try:
                return shape.model_validate_json(_object_in(text))
            except ValidationError as error:
                problem = shortened(problems_in(error))
                correction = f"\n\nYour last reply could not be used: {problem}. Answer again."
        raise ModelError(
            f"{self.name} twice gave a reply that is not a valid {shape.__name__} ({problem}). "
            "If it was cut off, raise --max-tokens or the server's context; else try a stronger "
            "model."
        )

    def ask_each(self, shape: type[Shape], prompts: Sequence[str]) -> list[Shape | ModelError]:
        """Send the prompts in parallel. After a failure, running calls finish but none starts."""
        replies: dict[int, Shape | ModelError] = {}
        failures: list[ModelError] = []
        workers = [partial(self.ask, shape)] * self._options.jobs
        for index, call in run_calls(prompts, workers, should_stop=lambda: failures):
            try:
                replies[index] = call.result()
            except ModelError as error:
                replies[index] = error
                failures.append(error)
        return [replies[n] if n in replies else failures[0] for n in range(len(prompts))]

    @abstractmethod
    def _complete(self, prompt: str, schema: Json) -> str: ...


class AgentModel(LanguageModel):
    """Each call is a new conversation, in an empty folder, with no tools."""

    def __init__(self, workspace: Workspace, agent: str, options: ModelOptions) -> None:
        self._agent = agent
        self._settings = settings_for(workspace, agent, options.get("model"))
        self._sessions = SessionGroup()
        super().__init__(" via ".join(filter(None, (self._settings.model, agent))), options)
        with AgentSession(agent, (), self._settings):  # report a missing CLI before asking to pay
            pass

    def __exit__(self, *_: object) -> None:
        self._sessions.stop()

    def _complete(self, prompt: str, schema: Json) -> str:
        session = AgentSession(self._agent, (), self._settings, has_tools=False)
        with self._sessions.open(session):
            turn = session.send(prompt, self._timeout)
        if turn.error:
            raise ModelError(f"{turn.error.rstrip('.')}. Check that `{self._agent}` answers.")
        return turn.unmasked_text


class ApiModel(LanguageModel):
    def __init__(self, workspace: Workspace, address: str, options: ModelOptions) -> None:
        try:
            url = httpx.URL(address)
        except httpx.InvalidURL:
            url = httpx.URL()
        if url.scheme not in ("http", "https") or not url.host or url.userinfo:
            raise TrigmineError(
                "--api takes a URL like http://localhost:8080/v1, without a password. "
                f"Put the key in {KEY_VARIABLE}."
            )
        base = url.path.rstrip("/").removesuffix("/chat/completions") or "/v1"
        self._mask = workspace.mask
        self._key = api_key_for(url)
        if not (self._key.isascii() and self._key.isprintable()):
            raise TrigmineError(f"The key is not plain ASCII. Set {KEY_VARIABLE} again.")
        self._max_tokens = options.get("max_tokens")
        super().__init__(f"{options.get('model') or 'the model'} at {url.netloc.decode()}", options)
        self._client = JsonClient(
            url.copy_with(path=f"{base}/chat/completions"),
            self._key and f"Bearer {self._key}",
            self._timeout,
            ModelError,
            RETRY_WHILE_BUSY,
        )

    def __exit__(self, *_: object) -> None:
        self._client.close()

    def _complete(self, prompt: str, schema: Json) -> str:
        shape = {"name": schema["title"], "schema": schema}
        request = {
            "model": self._options.model,
            "max_tokens": self._max_tokens,
            "messages": [{"role": "user", "content": prompt}],
            "response_format": {"type": "json_schema", "json_schema": shape},
        }
        try:
            response = self._client.post({key: value for key, value in request.items() if value})
        except RequestFailedError as kind:
            raise ModelError(
                f"{self.name} did not answer ({kind}). Check that the server is running, or raise "
                "--timeout."
            ) from None
        with suppress(ValueError, LookupError, TypeError):
            if response.is_success:
                return str(response.json()["choices"][0]["message"]["content"] or "")
        body = response.text.replace(self._key, "***") if self._key else response.text
        advice = f"Check the URL, --model, and the key in {KEY_VARIABLE}."
        raise ModelError(
            f"{self.name} answered HTTP {response.status_code} without a completion: "
            f"{shortened(' '.join(self._mask(body).split()), 300) or 'no message'}. "
            + ("Try later, or with fewer --jobs." if response.status_code in TOO_BUSY else advice)
        )


def api_key_for(url: httpx.URL) -> str:
    """OPENAI_API_KEY is often set for other programs, so it is only ever sent to OpenAI."""
    is_openai = (url.scheme, url.host, url.port) == ("https", "api.openai.com", None)
    names = (KEY_VARIABLE, "OPENAI_API_KEY") if is_openai else (KEY_VARIABLE,)
    return next(filter(None, (os.environ.get(name, "").strip() for name in names)), "")


def open_model(workspace: Workspace, options: ModelOptions) -> LanguageModel:
    api, agent = options.get("api"), options.get("router")
    if api and not agent:
        return ApiModel(workspace, api, options)
    if agent and not api:
        return AgentModel(workspace, agent, options)
    raise TrigmineError("This needs a model. Give either --router AGENT or --api URL.")


def _object_in(text: str) -> str:
    """Extract the JSON object. An agent CLI may put prose or a code fence around it."""
    if not text.lstrip().startswith("{") and (fenced := _FENCED.search(text)):
        return fenced[1]
    return text[text.find("{") : text.rfind("}") + 1] or text
