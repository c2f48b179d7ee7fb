"""Saves what a query selects as logcli's JSON Lines, to be read like any other log."""

import os
import ssl
import time
from datetime import UTC, datetime
from pathlib import Path

import httpx
import orjson

from miner.errors import LogError
from miner.logs.loki.access import access_to
from miner.logs.loki.client import Client, Entry
from miner.logs.loki.paging import pages
from miner.query import Loki, Progress
from miner.store.window import DAY_NS, day_name, parse_window

DEFAULT_DAYS = 30
# A skill is logged after its prompt. Cut off at --until, the last prompts would seem to have none.
_TURN_NS = DAY_NS // 24
_TIMEOUT = httpx.Timeout(120, connect=10)


def fetch(
    loki: Loki, since: str | None, until: str | None, folder: Path, progress: Progress
) -> Path:
    access = access_to(loki.url)
    start, end = _window(since, until, time.time_ns())
    days = f"{day_name(start)} to {day_name(end - 1)}"
    days += "" if since else f" ({DEFAULT_DAYS} days, as there is no --since)"
    # The name goes into fixtures as the source of a phrase, so it names no host.
    path = folder / ("loki" if since else f"loki-last-{DEFAULT_DAYS}d")
    step, lines = f"Asking Loki for {days}", 0
    progress(step, None)
    with _http(access.headers) as http, path.open("wb") as file:
        client, stop = Client(http, access, loki.query), end + (_TURN_NS if until else 0)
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
    # `--until 7d` counts from the newest request, so that must be fetched; the store then cuts.
    end = min(now, last.at(now)) if last and not last.from_newest else now
    latest = min(now, last.at(now)) if last else now
    start = first.at(now) if first else max(0, latest - DEFAULT_DAYS * DAY_NS)
    if start >= end:
        raise LogError(
            f"The window starts on {day_name(start)}, after its end or in the future. "
            "For Loki a span such as 30d counts back from now; pass an earlier --since."
        )
    return start, end


def _http(headers: dict[str, str]) -> httpx.Client:
    trust = _trust()
    try:
        return httpx.Client(headers=headers, timeout=_TIMEOUT, verify=trust, follow_redirects=False)
    except (ImportError, ValueError, httpx.InvalidURL):
        # Not httpx's words, which quote the proxy's address and user.
        raise LogError(
            "The proxy in ALL_PROXY, HTTP_PROXY or HTTPS_PROXY cannot be used. Name an http:// "
            "or https:// one, or unset it. A SOCKS proxy needs: pip install 'httpx[socks]'"
        ) from None
    except OSError as error:
        raise LogError(f"SSL_CERT_FILE: {error.strerror}. Name a PEM file, or unset it.") from error


def _trust() -> ssl.SSLContext | bool:
    if not (authority := os.environ.get("LOKI_CA_CERT_PATH")):
        return True
    try:
        return ssl.create_default_context(cafile=authority)
    except OSError as error:
        raise LogError(f"LOKI_CA_CERT_PATH: {error.strerror}. Name a PEM file.") from error


def _as_logcli(entry: Entry) -> bytes:
    seconds, nanoseconds = divmod(entry.time, 10**9)
    stamp = f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%S}.{nanoseconds:09d}Z"
    row = {"labels": entry.labels, "line": entry.line, "timestamp": stamp}
    return orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE)
