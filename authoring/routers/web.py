"""A router that is asked over HTTP."""

import base64
import json
import os
import re
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from urllib.parse import quote

import httpx

from authoring.masking import BUILT_IN_MASK
from authoring.routers.answers import MAX_ANSWER_BYTES, RouterAnswer, RouterError, read_answer
from authoring.routers.asking import ONE_BY_ONE, NoAnswerError, Pace, ask_each, within
from authoring.routers.http import JsonClient, RequestFailedError

TOKEN_VARIABLE = "TRIGMINE_ROUTER_TOKEN"
_SECRET_PARAMETER = re.compile("key|token|secret|pass|auth|sig|code", re.IGNORECASE)
_MIN_SECRET_LENGTH = 8  # a shorter one may be part of a skill's name by chance


class WebRouter:
    takes_unmasked = True

    def __init__(self, address: str, timeout: float, pace: Pace = ONE_BY_ONE) -> None:

        url = _parse(address)
        self.server, self.path = f"{url.scheme}://{url.netloc.decode()}", url.path
        # The name goes into the baseline, and any part of a path or query may be a token.
        self.name = BUILT_IN_MASK(self.server)
        parts = (*url.path.split("/"), *url.params.values())
        self._url_parts = [part for part in parts if len(part) >= _MIN_SECRET_LENGTH]
        self._url, self._timeout, self._pace = url.copy_with(userinfo=b""), timeout, pace
        token = os.environ.get(TOKEN_VARIABLE, "").strip()
        if not (token.isascii() and token.isprintable()):
            raise RouterError(f"{TOKEN_VARIABLE} is not one line of ASCII. Copy it again.")
        basic = base64.b64encode(f"{url.username}:{url.password}".encode()).decode()
        self.sends_token = bool(token) and not url.userinfo
        self._authorization = f"Basic {basic}" if url.userinfo else token and f"Bearer {token}"
        secrets = [token, *([basic, url.password or url.username] if url.userinfo else [])]
        secrets += [v for name, v in url.params.multi_items() if _SECRET_PARAMETER.search(name)]
        spellings = {form for secret in secrets for form in (secret, quote(secret, safe=""))}
        self._secrets = sorted(spellings - {""}, key=lambda secret: (-len(secret), secret))

    def ask(self, phrases: Sequence[str]) -> list[RouterAnswer]:
        # httpx's timeout is per read, so a slow trickle never hits it. `within` limits the total.
        client = JsonClient(self._url, self._authorization, self._timeout + 1, RouterError)

        def ask_one(phrase: str) -> RouterAnswer:
            return self._scrubbed(within(self._timeout, lambda: _post(client, phrase)))

        with closing(client):
            return ask_each(self.name, phrases, [ask_one] * self._pace.jobs, self._pace.progress)

    def _scrubbed(self, answer: RouterAnswer) -> RouterAnswer:
        """Keep credentials out of the answer, since a server may echo them in any field."""
        skills = answer.decision.skills if answer.decision else ()
        echoed = "\n".join([*skills, answer.version or ""])
        for secret in self._secrets:
            if len(secret) >= _MIN_SECRET_LENGTH and secret in echoed:
                return RouterAnswer(error="the answer repeats the credentials")
            if answer.error:
                answer = replace(answer, error=answer.error.replace(secret, "***"))
        for part in self._url_parts:  # only in errors, since a part may also be a skill's name
            answer = replace(answer, error=answer.error and answer.error.replace(part, "***"))
        return answer


def _parse(address: str) -> httpx.URL:

    # The error never quotes the address: if it does not parse, any part may be the password.
    refusal = RouterError(
        "The router is not a URL like http://localhost:8000/classify. Percent-encode its "
        f"password, or put a bearer token in {TOKEN_VARIABLE}."
    )
    try:
        url = httpx.URL(address)
    except (httpx.InvalidURL, ValueError):
        raise refusal from None
    has_extra_at = address.count("@") > bool(url.userinfo)
    if not url.host or has_extra_at or (url.port or 0) > 65535:
        raise refusal
    return url


def _post(client: JsonClient, phrase: str) -> RouterAnswer:
    try:
        reply = client.post({"phrase": phrase}, MAX_ANSWER_BYTES)
    except RequestFailedError as kind:
        raise NoAnswerError(f"the request failed ({kind})") from None
    if not reply.is_success:
        return RouterAnswer(error=f"the router answered HTTP {reply.status_code}")
    if len(reply.content) > MAX_ANSWER_BYTES:
        return RouterAnswer(error=f"the answer is over {MAX_ANSWER_BYTES:,} bytes")
    try:
        return read_answer(json.loads(reply.content))
    except (ValueError, RecursionError):
        return RouterAnswer(error="the answer is not JSON")
