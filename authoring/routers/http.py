"""Posting JSON to a web router or a model server."""

import json
import math

import httpx

from miner.errors import TrigmineError
from miner.web import RetryPolicy, web_client

NO_RETRIES = RetryPolicy(1, 0, 0, lambda _: False)
_KEPT_HEADERS = ("content-type", "retry-after")


class RequestFailedError(Exception):
    """Holds only the error's type name, since httpx's message may quote the request or reply."""


class JsonClient:
    """Thread-safe. Raises `error_type` if the proxy or TLS settings are unusable."""

    def __init__(
        self,
        url: httpx.URL,
        authorization: str | None,
        timeout: float,
        error_type: type[TrigmineError],
        retries: RetryPolicy = NO_RETRIES,
    ) -> None:
        headers = {"Content-Type": "application/json"}
        if authorization:
            headers["Authorization"] = authorization
        self._url, self._retries = url, retries
        self._client = web_client(headers, timeout, error_type)

    def close(self) -> None:
        self._client.close()

    def post(self, document: object, max_bytes: float = math.inf) -> httpx.Response:
        """Reading stops soon after `max_bytes`, so a longer body is truncated."""
        try:
            return self._retries.send(lambda: self._post_once(json.dumps(document), max_bytes))
        except httpx.HTTPError as error:
            raise RequestFailedError(type(error).__name__) from None

    def _post_once(self, content: str, max_bytes: float) -> httpx.Response:
        body = bytearray()
        with self._client.stream("POST", self._url, content=content) as reply:
            for chunk in reply.iter_bytes():
                body += chunk
                if len(body) > max_bytes:
                    break
        headers = {name: reply.headers[name] for name in _KEPT_HEADERS if name in reply.headers}
        return httpx.Response(reply.status_code, headers=headers, content=bytes(body))
