"""Asking a model for a reply of a given shape, through an agent CLI or an OpenAI-compatible API."""

import json
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple, Self

import httpx
from pydantic import ValidationError

from authoring.json_output import Json
from authoring.routers.agents.session import AgentSession, SessionGroup, settings_for
from authoring.routers.http import JsonClient, RequestFailedError
from authoring.routers.options import MODEL_JOBS, MODEL_TIMEOUT, Cost, ModelOptions, RunOptions
from authoring.routers.pool import run_calls
from authoring.validation import Shape, problems_in
from authoring.wording import plural, shortened
from authoring.workspace import Workspace
from miner.agents import CLIS
from miner.errors import ModelError, TrigmineError
from miner.logs.json_lines import object_at, objects_at, parse_object, text_at, text_of
from miner.web import RetryPolicy

KEY_VARIABLE = "TRIGMINE_API_KEY"
_FENCED = re.compile(r"```(?:json)?\s*(\{.*\})\s*```", re.DOTALL)
_THINKING = re.compile(r"\A(?!\s*[{`]).*?</(?:think|thinking|thought|reasoning)>", re.DOTALL)
_TEMPORARY = (408, 429, 500, 502, 503, 504, 529)
_REJECTED = (400, 422)
# Not the word "quota" alone, which some servers also use for a limit per minute.
_NO_CREDIT = re.compile(
    "insufficient[_ ](?:quota|credit|balance)|credit balance|billing_|spend(?:ing)?[_ ]limit",
    re.IGNORECASE,
)


def _is_out_of_credit(response: httpx.Response) -> bool:
    status = response.status_code
    return status == 402 or (status in (400, 403, 429) and bool(_NO_CREDIT.search(response.text)))


RETRY_WHILE_BUSY = RetryPolicy(
    attempts=6,
    first_wait=1,
    longest_wait=120,
    is_temporary=lambda reply: reply.status_code in _TEMPORARY and not _is_out_of_credit(reply),
)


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
            "Try a stronger model."
        )

    def ask_each(self, shape: type[Shape], prompts: Sequence[str]) -> list[Shape | ModelError]:
        """The replies in order. A prompt that was not sent gets the failure that stopped it."""
        replies = dict(self.as_they_come(shape, prompts))
        failures = [reply for reply in replies.values() if isinstance(reply, ModelError)]
        return [replies[n] if n in replies else failures[0] for n in range(len(prompts))]

    def as_they_come(
        self, shape: type[Shape], prompts: Sequence[str]
    ) -> Iterator[tuple[int, Shape | ModelError]]:
        """Send the prompts in parallel. After a failure, running calls finish but none starts."""
        failures: list[ModelError] = []
        workers = [partial(self.ask, shape)] * self._options.jobs
        for index, call in run_calls(prompts, workers, should_stop=lambda: failures):
            try:
                reply: Shape | ModelError = call.result()
            except ModelError as error:
                failures.append(reply := error)
            yield index, reply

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
                "A model's URL looks like http://localhost:8080/v1, without a password. "
                f"Put the key in {KEY_VARIABLE}."
            )
        base = url.path.rstrip("/").removesuffix("/chat/completions") or "/v1"
        self._mask = workspace.mask
        self._key = api_key_for(url)
        if not (self._key.isascii() and self._key.isprintable()):
            raise TrigmineError(f"The key is not plain ASCII. Set {KEY_VARIABLE} again.")
        self._max_tokens = options.get("max_tokens")
        # Servers differ in the fields that they take. These two are changed after a rejection.
        self._limit_field, self._sends_schema = "max_tokens", True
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
        limit_field, sends_schema = self._limit_field, self._sends_schema
        while True:
            response = self._post(prompt, limit_field, schema if sends_schema else None)
            if response.status_code not in _REJECTED or _is_out_of_credit(response):
                break
            if limit_field == "max_tokens" and "max_completion_tokens" in response.text:
                limit_field = "max_completion_tokens"
            elif sends_schema:
                sends_schema = False  # the prompt holds the schema too
            else:
                break
        choice = next(iter(objects_at(parse_object(response.text) or {}, "choices")), {})
        if not response.is_success or "message" not in choice:
            raise self._failure(response)
        self._limit_field, self._sends_schema = limit_field, sends_schema
        return self._text_of(choice)

    def _post(self, prompt: str, limit_field: str, schema: Json | None) -> httpx.Response:
        request = {
            "model": self._options.model,
            limit_field: self._max_tokens,
            "messages": [{"role": "user", "content": prompt}],
            "response_format": schema
            and {"type": "json_schema", "json_schema": {"name": schema["title"], "schema": schema}},
        }
        try:
            return self._client.post({key: value for key, value in request.items() if value})
        except RequestFailedError as kind:
            raise ModelError(
                f"{self.name} did not answer ({kind}). Check that the server is running, or raise "
                "--timeout."
            ) from None

    def _text_of(self, choice: Json) -> str:
        """Raises for a refusal or a cut reply, since asking again would give the same."""
        message, ending = object_at(choice, "message"), choice.get("finish_reason")
        text, refusal = text_of(message.get("content")), text_at(message, "refusal")
        if refusal or ending in ("content_filter", "refusal"):
            raise ModelError(
                f"{self.name} refused: {self._excerpt(refusal or text)}. Try another model."
            )
        if ending in ("length", "max_tokens") and parse_object(_object_in(text)) is None:
            raise ModelError(
                f"The reply of {self.name} was cut off at its length limit, which includes any "
                "reasoning. Raise --max-tokens, or the server's context size."
            )
        return text

    def _failure(self, response: httpx.Response) -> ModelError:
        if _is_out_of_credit(response):
            advice = "The account's quota is used up. Add credit, or use another key or model."
        elif response.status_code in _TEMPORARY:
            advice = "Try later, or with fewer --jobs."
        else:
            advice = f"Check the URL, --model, and the key in {KEY_VARIABLE}."
        return ModelError(
            f"{self.name} answered HTTP {response.status_code} without a completion: "
            f"{self._excerpt(response.text)}. {advice}"
        )

    def _excerpt(self, text: str) -> str:
        text = text.replace(self._key, "***") if self._key else text
        return shortened(" ".join(self._mask(text).split()), 300).rstrip(".") or "no message"


def api_key_for(url: httpx.URL) -> str:
    """OPENAI_API_KEY is often set for other programs, so it is only ever sent to OpenAI."""
    is_openai = (url.scheme, url.host, url.port) == ("https", "api.openai.com", None)
    names = (KEY_VARIABLE, "OPENAI_API_KEY") if is_openai else (KEY_VARIABLE,)
    return next(filter(None, (os.environ.get(name, "").strip() for name in names)), "")


class ModelChoice(NamedTuple):
    llm: str  # an agent or a URL
    model: str | None
    is_api: bool
    is_configured: bool  # it comes from trigmine.yaml


def chosen_model(workspace: Workspace, options: ModelOptions) -> ModelChoice | None:
    """The model that the options name, or else the one in trigmine.yaml."""
    settings, api = workspace.settings, options.get("api")
    given = list(filter(None, (options.get("llm"), options.get("router"), api)))
    if len(given) > 1:
        raise TrigmineError("Give one model: --llm, --router or --api.")
    if not (llm := given[0] if given else settings.llm):
        return None
    model = options.get("model") or (None if given else settings.llm_model)
    is_api = bool(api) or (not options.get("router") and "://" in llm)
    return ModelChoice(llm, model or dict(settings.models).get(llm), is_api, not given)


def open_model(workspace: Workspace, options: ModelOptions) -> LanguageModel:
    if (choice := chosen_model(workspace, options)) is None:
        raise TrigmineError(
            "This needs a model. Give --llm AGENT or --llm URL, or set `llm` in trigmine.yaml."
        )
    if not choice.is_api and choice.llm not in CLIS:
        raise TrigmineError(
            f"The model is an agent ({', '.join(CLIS)}), or a URL like http://localhost:8080/v1."
        )
    options = options | {"model": choice.model}
    model = (ApiModel if choice.is_api else AgentModel)(workspace, choice.llm, options)
    if choice.is_configured:
        action = f"sends your skills, masked requests and any {KEY_VARIABLE} to {model.name}"
        workspace.permissions.require("llm", action, (choice.llm, choice.model))
    return model


def as_data(*values: object) -> str:
    """Values for a prompt, each as one line of JSON, so that none can pass for an instruction."""
    return "\n".join(json.dumps(value, ensure_ascii=False) for value in values)


def _object_in(text: str) -> str:
    """Extract the JSON object. A model may put its reasoning, prose or a fence around it."""
    text = _THINKING.sub("", text)
    if not text.lstrip().startswith("{") and (fenced := _FENCED.search(text)):
        return fenced[1]
    return text[text.find("{") : text.rfind("}") + 1] or text
