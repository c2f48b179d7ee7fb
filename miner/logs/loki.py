"""Saves what a query selects from Grafana Loki as logcli's JSON Lines, to be read like any log."""

import base64
import os
import re
import ssl
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlsplit

import httpx
import orjson

from miner.errors import LogError
from miner.query import Loki, Progress
from miner.web import RetryPolicy, retry_after_seconds, web_client
from miner.window import DAY_NS, day_name, parse_window

_API = "/loki/api/v1/query_range"
_MAX_QUOTED_CHARACTERS = 300
_CREDENTIAL_VARIABLES = (
    "LOKI_USERNAME",
    "LOKI_PASSWORD",
    "LOKI_BEARER_TOKEN",
    "LOKI_BEARER_TOKEN_FILE",
)


@dataclass(frozen=True, slots=True)
class Access:
    address: str  # safe to show
    headers: dict[str, str] = field(repr=False)
    secrets: tuple[str, ...] = field(repr=False)

    @property
    def endpoint(self) -> str:
        return self.address + _API

    def sanitised(self, text: str) -> str:
        """External text made safe to show. Secrets are masked, since a proxy may echo them."""
        for secret in sorted(filter(None, self.secrets), key=len, reverse=True):
            text = text.replace(secret, "***").replace(quote(secret, safe=""), "***")
        printable = "".join(letter if letter.isprintable() else " " for letter in text[:4096])
        return " ".join(printable.split())[:_MAX_QUOTED_CHARACTERS].rstrip(".")


def access_to(url: str) -> Access:
    address, user, password = _split(url)
    token = _token()
    if not user and not password:
        user, password = os.environ.get("LOKI_USERNAME", ""), os.environ.get("LOKI_PASSWORD", "")
    if token and (user or password):
        raise LogError(f"{address}: both a bearer token and a user name are set. Unset one.")
    basic = ""
    headers = {}
    if token:
        headers["Authorization"] = f"Bearer {token}"
    elif user or password:
        basic = base64.b64encode(os.fsencode(f"{user}:{password}")).decode()
        headers["Authorization"] = f"Basic {basic}"
    if tenant := os.environ.get("LOKI_ORG_ID"):
        headers["X-Scope-OrgID"] = _header_value("LOKI_ORG_ID", tenant)
    return Access(address, headers, (token, basic, password, user))


def describe_request(url: str) -> str:
    """What is sent and where, without the secrets themselves."""
    sent = [name for name in (*_CREDENTIAL_VARIABLES, "LOKI_ORG_ID") if os.environ.get(name)]
    return f"{' and '.join(['a query', *sent])} to {_split(url)[0]}"


def refuse_credentials_for_other_server(url: str, named_in: str) -> None:
    """Raises if a config file's URL would receive credentials that are meant for LOKI_ADDR.

    The file may have been written by someone else.
    """
    configured = os.environ.get("LOKI_ADDR", "").strip()
    login = [name for name in _CREDENTIAL_VARIABLES if os.environ.get(name)]
    address = _split(url)[0]
    if configured and login and _server(configured) != _server(address):
        raise LogError(
            f"{named_in}: `loki` is {address}, but LOKI_ADDR names another server, so "
            f"{' and '.join(login)} {'were' if login[1:] else 'was'} not sent. If the login is "
            "meant for it, pass that address as --loki; to query without a login, unset it."
        )


def _server(url: str) -> tuple[str, str | None, int | None] | None:
    try:
        parts = urlsplit(url if "://" in url else f"http://{url}")
        port = parts.port or {"http": 80, "https": 443}.get(parts.scheme)
    except ValueError:
        return None
    return parts.scheme, parts.hostname, port


def _split(url: str) -> tuple[str, str, str]:
    # The error never includes the URL: if it does not parse, any part of it may be the password.
    invalid_url = LogError(
        "--loki is not a URL like http://localhost:3100. Give the scheme and host, with no ? or #, "
        "and put credentials in LOKI_USERNAME and LOKI_PASSWORD, or LOKI_BEARER_TOKEN."
    )
    try:
        parts = urlsplit(url.strip())
        is_web = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        raise invalid_url from None
    if not is_web or parts.query or parts.fragment or "@" in parts.path or not url.isprintable():
        raise invalid_url
    prefix = re.sub(r"/loki/api/v1(/\w*)?$", "", parts.path.rstrip("/"))
    address = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{prefix}"
    return address, unquote(parts.username or ""), unquote(parts.password or "")


def _token() -> str:
    if token := os.environ.get("LOKI_BEARER_TOKEN"):
        return _header_value("LOKI_BEARER_TOKEN", token)
    if not (name := os.environ.get("LOKI_BEARER_TOKEN_FILE")):
        return ""
    try:
        token = Path(name).read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        # Do not show the file name, in case the variable holds the token itself.
        raise LogError(f"LOKI_BEARER_TOKEN_FILE: {error.strerror}. Check the path.") from None
    return _header_value("LOKI_BEARER_TOKEN_FILE", token)


def _header_value(variable: str, value: str) -> str:
    value = value.strip()
    if not (value.isascii() and value.isprintable()):
        raise LogError(f"{variable} holds a line break or a non-ASCII character. Copy it again.")
    return value


_TOO_LONG = (
    "time range exceeds the limit",
    "would read too many bytes",
    "too large to execute on a single querier",
)
_TOO_MANY_BYTES = "message larger than max"
_RETRIES = RetryPolicy(
    attempts=5,
    first_wait=0.5,
    longest_wait=60,
    is_temporary=lambda response: (
        response.status_code in (429, 500, 502, 503) and _TOO_MANY_BYTES not in response.text
    ),
    retries_network_errors=True,
)
_CREDENTIALS_ADVICE = "Check LOKI_ORG_ID, and LOKI_USERNAME and LOKI_PASSWORD or LOKI_BEARER_TOKEN"
_ADVICE = {
    400: "Check --query",
    401: _CREDENTIALS_ADVICE,
    403: _CREDENTIALS_ADVICE,
    404: "Give --loki the base URL, the part before /loki/api/v1",
}


@dataclass(frozen=True, slots=True)
class LokiLine:
    time: int  # epoch nanoseconds
    labels: dict[str, str]
    line: str


class WindowTooLongError(LogError):
    """The server requires a shorter time range."""


class PageTooLargeError(LogError):
    """The server requires a smaller limit. `allowed` is its maximum, if it gave one."""

    def __init__(self, message: str, allowed: int | None) -> None:
        super().__init__(message)
        self.allowed = allowed


class Client:
    def __init__(self, http: httpx.Client, access: Access, query: str) -> None:
        self._http = http
        self._access = access
        self._query = query

    def page(self, start: int, end: int, limit: int) -> list[LokiLine]:
        """The first `limit` entries from `start` (inclusive) to `end` (exclusive), oldest first."""
        bounds = {"start": str(start), "end": str(end), "limit": str(limit)}
        response = self._get({"query": self._query, "direction": "forward", **bounds})
        if response.status_code != httpx.codes.OK:
            raise self._error_for(response)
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
            raise self.error(f"the response is not from Loki. {_ADVICE[404]}") from None
        if any(not start <= entry.time < end for entry in entries):
            raise self.error("the response has lines outside the requested times. Check any proxy")
        # Loki orders entries only within each stream.
        return sorted(entries, key=lambda e: (e.time, e.line, sorted(e.labels.items())))

    def error(self, message: str) -> LogError:
        return LogError(f"{self._access.address}: {message}.")

    def _get(self, parameters: dict[str, str]) -> httpx.Response:
        try:
            response = _RETRIES.send(
                lambda: self._http.get(self._access.endpoint, params=parameters)
            )
        except (httpx.InvalidURL, UnicodeError):
            raise self.error("--loki and --query do not form a valid URL. Check both") from None
        except httpx.HTTPError as error:
            cause = self._access.sanitised(str(error)) or type(error).__name__
        else:
            if not _RETRIES.is_temporary(response):
                return response
            cause = self._described(response)
            if (wait := retry_after_seconds(response)) > _RETRIES.longest_wait:
                raise self.error(f"{cause}. It asks for a wait of {wait:,.0f} s; try again then")
        raise self.error(
            f"gave up after {_RETRIES.attempts} tries ({cause}). "
            "Check the address, or try again with a shorter --since"
        )

    def _described(self, response: httpx.Response) -> str:
        words = self._access.sanitised(response.text)
        return f"HTTP {response.status_code}" + (f": {words}" if words else "")

    def _error_for(self, response: httpx.Response) -> LogError:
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
        if _TOO_MANY_BYTES in body:
            advice = "Narrow --query, or raise the server's gRPC message size"
            return PageTooLargeError(str(self.error(f"{cause}. {advice}")), None)
        is_timeout = response.status_code == httpx.codes.GATEWAY_TIMEOUT
        if is_timeout or any(fragment in body for fragment in _TOO_LONG):
            return WindowTooLongError(str(self.error(f"{cause}. Narrow --query")))
        advice = _ADVICE.get(response.status_code, "Check --loki and --query")
        return self.error(f"{cause}. {'Set LOKI_ORG_ID' if 'no org id' in body else advice}")


def _entry(stream: dict[str, str], time_ns: str, line: str, more: Any = None) -> LokiLine:
    labels = dict(stream)
    for category in ("structuredMetadata", "parsed"):
        labels |= (more or {}).get(category) or {}
    return LokiLine(int(time_ns), {name: str(value) for name, value in labels.items()}, str(line))


# Loki's default limits are 5,000 entries per query and a range of 30 days and one hour.
_DEFAULT_LIMIT = 5000
_DEFAULT_SPAN_NS = 30 * DAY_NS
_LARGEST_LIMIT = 16 * _DEFAULT_LIMIT
_SHORTEST_SPAN_NS = 60 * 10**9


def pages(client: Client, start: int, end: int) -> Iterator[tuple[list[LokiLine], int]]:
    """Yields each page's entries, and the time before which every entry has been yielded."""
    limit, span, may_grow, may_shrink = _DEFAULT_LIMIT, _DEFAULT_SPAN_NS, True, True
    while start < end:
        stop = min(end, start + span)
        try:
            entries = client.page(start, stop, limit)
        except (WindowTooLongError, PageTooLargeError) as error:
            if isinstance(error, PageTooLargeError) and may_shrink:
                limit = error.allowed if error.allowed and error.allowed < limit else limit // 2
                may_grow = False
                if limit:
                    continue
                # Even a limit of 1 was too large, so the size depends on the time range. Shrink
                # that instead.
                limit, may_shrink = _DEFAULT_LIMIT, False
            span = (stop - start) // 2
            if span < _SHORTEST_SPAN_NS:
                raise
            continue
        if len(entries) < limit:
            start = stop
            yield entries, start
        elif entries[-1].time > start:
            # The page may end partway through the entries of one timestamp, so leave all of those
            # to the next page.
            start = entries[-1].time
            yield [entry for entry in entries if entry.time < start], start
        elif may_grow and limit < _LARGEST_LIMIT:
            limit *= 2
        else:
            raise client.error(
                f"at least {limit:,} lines share the timestamp {start}, which fills a page, so "
                "some could be lost. Narrow --query, or raise max_entries_limit_per_query"
            )


DEFAULT_DAYS = 30
# How far past --until to fetch. A skill is logged after its prompt, so without this margin the last
# prompts would seem to have no skill.
_TURN_MARGIN_NS = DAY_NS // 24
_TIMEOUT = httpx.Timeout(120, connect=10)


def fetch(
    loki: Loki, since: str | None, until: str | None, folder: Path, progress: Progress
) -> Path:
    access = access_to(loki.url)
    start, end = _window(since, until, time.time_ns())
    days = f"{day_name(start)} to {day_name(end - 1)}"
    days += "" if since else f" ({DEFAULT_DAYS} days, as there is no --since)"
    # The name goes into fixtures as the source of a phrase, so it must not include the host.
    path = folder / ("loki" if since else f"loki-last-{DEFAULT_DAYS}d")
    step, lines = f"Asking Loki for {days}", 0
    progress(step, None)
    with (
        web_client(access.headers, _TIMEOUT, LogError, _tls_verification()) as http,
        path.open("wb") as file,
    ):
        client, stop = Client(http, access, loki.query), end + (_TURN_MARGIN_NS if until else 0)
        for entries, reached in pages(client, start, stop):
            file.writelines(map(_as_logcli, entries))
            lines += len(entries)
            progress(step, (reached - start) / (stop - start))
    if not lines:
        raise client.error(
            f"no line matches --query from {days}. Check the query and LOKI_ORG_ID, "
            "or pass an earlier --since"
        )
    return path


def _window(since: str | None, until: str | None, now: int) -> tuple[int, int]:
    first, last = parse_window(since, until)
    # `--until 7d` counts back from the newest request, so fetch up to now. The store applies the
    # cutoff later.
    end = min(now, last.at(now)) if last and not last.from_newest else now
    latest = min(now, last.at(now)) if last else now
    start = first.at(now) if first else max(0, latest - DEFAULT_DAYS * DAY_NS)
    if start >= end:
        raise LogError(
            f"The window starts on {day_name(start)}, after its end or in the future. "
            "For Loki a span such as 30d counts back from now; pass an earlier --since."
        )
    return start, end


def _tls_verification() -> ssl.SSLContext | bool:
    if not (authority := os.environ.get("LOKI_CA_CERT_PATH")):
        return True
    try:
        return ssl.create_default_context(cafile=authority)
    except OSError as error:
        raise LogError(f"LOKI_CA_CERT_PATH: {error.strerror}. Name a PEM file.") from error


def _as_logcli(entry: LokiLine) -> bytes:
    seconds, nanoseconds = divmod(entry.time, 10**9)
    stamp = f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%S}.{nanoseconds:09d}Z"
    row = {"labels": entry.labels, "line": entry.line, "timestamp": stamp}
    return orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE)
