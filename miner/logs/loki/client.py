"""One call of query_range, with retries."""

import re
import time
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any

import httpx
import orjson

from miner.errors import LogError
from miner.logs.loki.access import Access

ATTEMPTS = 5
LONGEST_WAIT_SECONDS = 60
_FIRST_WAIT_SECONDS = 0.5
_PASSING = (429, 500, 502, 503, 504)
_TOO_LONG = ("time range exceeds the limit", "would read too many bytes")
_LOG_IN = "Check LOKI_ORG_ID, and LOKI_USERNAME and LOKI_PASSWORD or LOKI_BEARER_TOKEN"
_ADVICE = {
    400: "Check --query",
    401: _LOG_IN,
    403: _LOG_IN,
    404: "Give --loki the address that /loki/api/v1 is under",
}


@dataclass(frozen=True, slots=True)
class Entry:
    time: int  # epoch nanoseconds
    labels: dict[str, str]
    line: str


class WindowTooLongError(LogError):
    """The server wants a shorter span of time."""


class PageTooLargeError(LogError):
    """The server wants a smaller limit, and may have said which."""

    def __init__(self, message: str, allowed: int | None) -> None:
        super().__init__(message)
        self.allowed = allowed


class Client:
    def __init__(self, http: httpx.Client, access: Access, query: str) -> None:
        self._http = http
        self._access = access
        self._query = query

    def page(self, start: int, end: int, limit: int) -> list[Entry]:
        """The first `limit` entries from `start` up to, and without, `end`; oldest first."""
        bounds = {"start": str(start), "end": str(end), "limit": str(limit)}
        response = self._get({"query": self._query, "direction": "forward", **bounds})
        if response.status_code != httpx.codes.OK:
            raise self._refusal(response)
        try:
            data = orjson.loads(response.content)["data"]
            if data["resultType"] != "streams":
                raise self.error("--query is a metric query. Give one that selects log lines")
            entries = [
                _entry(stream["stream"], *value)
                for stream in data["result"] or []
                for value in stream["values"]
            ]
        except (ValueError, LookupError, TypeError, AttributeError):
            raise self.error(f"the answer is not Loki's. {_ADVICE[404]}") from None
        if any(not start <= entry.time < end for entry in entries):
            raise self.error("the answer has lines outside the time asked for. Check any proxy")
        # Only each stream is in order.
        return sorted(entries, key=lambda e: (e.time, e.line, sorted(e.labels.items())))

    def error(self, message: str) -> LogError:
        return LogError(f"{self._access.address}: {message}.")

    def _get(self, parameters: dict[str, str]) -> httpx.Response:
        for attempt in range(ATTEMPTS):
            wait = _FIRST_WAIT_SECONDS * 2**attempt
            try:
                response = self._http.get(self._access.endpoint, params=parameters)
            except (httpx.InvalidURL, UnicodeError):
                raise self.error("--loki and --query do not make a URL. Check both") from None
            except httpx.HTTPError as error:
                cause = self._access.quoted(str(error)) or type(error).__name__
            else:
                if response.status_code not in _PASSING:
                    return response
                cause = self._described(response)
                wait = max(wait, _asked_wait(response))
            if wait > LONGEST_WAIT_SECONDS:
                raise self.error(f"{cause}. It asks for a wait of {wait:,.0f} s; try again then")
            if attempt + 1 < ATTEMPTS:
                time.sleep(wait)
        raise self.error(
            f"gave up after {ATTEMPTS} tries ({cause}). "
            "Check the address, or try again with a shorter --since"
        )

    def _described(self, response: httpx.Response) -> str:
        words = self._access.quoted(response.text)
        return f"HTTP {response.status_code}" + (f": {words}" if words else "")

    def _refusal(self, response: httpx.Response) -> LogError:
        if response.is_redirect:
            return self.error(
                f"HTTP {response.status_code}: a redirect, which is not followed because it could "
                "take credentials elsewhere. Give --loki the final address"
            )
        cause, body = self._described(response), response.text
        if "max entries limit" in body:
            allowed = re.search(r"\(\d+ > (\d{1,9})\)", body)
            message = str(self.error(f"{cause}. Raise max_entries_limit_per_query"))
            return PageTooLargeError(message, int(allowed[1]) if allowed else None)
        if any(fragment in body for fragment in _TOO_LONG):
            return WindowTooLongError(str(self.error(f"{cause}. Narrow --query")))
        advice = _ADVICE.get(response.status_code, "Check --loki and --query")
        return self.error(f"{cause}. {'Set LOKI_ORG_ID' if 'no org id' in body else advice}")


def _entry(stream: dict[str, str], time_ns: str, line: str, more: Any = None) -> Entry:
    labels = dict(stream)
    for category in ("structuredMetadata", "parsed"):
        labels |= (more or {}).get(category) or {}
    return Entry(int(time_ns), {name: str(value) for name, value in labels.items()}, str(line))


def _asked_wait(response: httpx.Response) -> float:
    """Retry-After holds seconds or a date."""
    value = response.headers.get("Retry-After", "").strip()
    try:
        if value.isdecimal():
            return float(value)
        return float(parsedate_to_datetime(value).timestamp() - time.time())
    except (ValueError, OverflowError):
        return 0
