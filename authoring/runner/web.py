"""A router behind a URL: one POST a phrase."""

import base64
import json
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from urllib.parse import quote

import httpx

from authoring.runner.answers import MOST_BYTES, Answer, RouterError, read_answer
from authoring.runner.asking import NoAnswerError, ask_each, within

TOKEN_VARIABLE = "TRIGMINE_ROUTER_TOKEN"
_SECRET_PARAMETER = re.compile("key|token|secret|pass|auth|sig|code", re.IGNORECASE)
_SHORTEST_TELLING_SECRET = 8  # a shorter one may be part of a skill's name by chance


class WebRouter:
    def __init__(self, address: str, timeout: float) -> None:
        url = _parse(address)
        self.name = f"{url.scheme}://{url.netloc.decode()}{url.path}"
        self._url, self._timeout = url.copy_with(userinfo=b""), timeout
        self._headers = {"Content-Type": "application/json"}
        token = os.environ.get(TOKEN_VARIABLE, "").strip()
        if not (token.isascii() and token.isprintable()):
            raise RouterError(f"{TOKEN_VARIABLE} is not one line of ASCII. Copy it again.")
        basic = base64.b64encode(f"{url.username}:{url.password}".encode()).decode()
        if url.userinfo or token:
            self._headers["Authorization"] = f"Basic {basic}" if url.userinfo else f"Bearer {token}"
        secrets = [token, *([basic, url.password or url.username] if url.userinfo else [])]
        secrets += [v for name, v in url.params.multi_items() if _SECRET_PARAMETER.search(name)]
        spellings = {form for secret in secrets for form in (secret, quote(secret, safe=""))}
        self._secrets = sorted(spellings - {""}, key=lambda secret: (-len(secret), secret))

    def ask(self, phrases: Sequence[str]) -> list[Answer]:
        # httpx limits each read, which a trickle of bytes never reaches; `within` limits the whole.
        with httpx.Client(headers=self._headers, timeout=self._timeout + 1) as client:

            def ask_one(phrase: str) -> Answer:
                return self._scrubbed(within(self._timeout, lambda: self._post(client, phrase)))

            return ask_each(phrases, ask_one)

    def _post(self, client: httpx.Client, phrase: str) -> Answer:
        body = b""
        try:
            with client.stream("POST", self._url, content=json.dumps({"phrase": phrase})) as reply:
                if not reply.is_success:
                    return Answer(error=f"the router answered HTTP {reply.status_code}")
                for chunk in reply.iter_bytes():
                    body += chunk
                    if len(body) > MOST_BYTES:
                        return Answer(error=f"the answer is over {MOST_BYTES:,} bytes")
        except httpx.HTTPError as error:
            # Only the kind: the message may quote the request or the reply.
            raise NoAnswerError(f"the request failed ({type(error).__name__})") from None
        try:
            return read_answer(json.loads(body))
        except (ValueError, RecursionError):
            return Answer(error="the answer is not JSON")

    def _scrubbed(self, answer: Answer) -> Answer:
        """A server may echo the credentials in any field."""
        echoed = "\n".join([*answer.skills, answer.version or ""])
        for secret in self._secrets:
            if len(secret) >= _SHORTEST_TELLING_SECRET and secret in echoed:
                return Answer(error="the answer repeats the credentials")
            if answer.error:
                answer = replace(answer, error=answer.error.replace(secret, "***"))
        return answer


def _parse(address: str) -> httpx.URL:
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
