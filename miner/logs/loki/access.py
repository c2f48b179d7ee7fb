"""Where Loki is and how to log in: the URL, and the environment variables that logcli reads."""

import base64
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from miner.errors import LogError

_API = "/loki/api/v1/query_range"
_MOST_QUOTED = 300
_LOGIN = ("LOKI_USERNAME", "LOKI_PASSWORD", "LOKI_BEARER_TOKEN", "LOKI_BEARER_TOKEN_FILE")


@dataclass(frozen=True, slots=True)
class Access:
    address: str  # safe to show
    headers: dict[str, str] = field(repr=False)
    secrets: tuple[str, ...] = field(repr=False)

    @property
    def endpoint(self) -> str:
        return self.address + _API

    def quoted(self, text: str) -> str:
        """Someone else's words, made fit to show: a proxy may echo the credentials."""
        for secret in sorted(filter(None, self.secrets), key=len, reverse=True):
            text = text.replace(secret, "***").replace(quote(secret, safe=""), "***")
        printable = "".join(letter if letter.isprintable() else " " for letter in text[:4096])
        return " ".join(printable.split())[:_MOST_QUOTED].rstrip(".")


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


def refuse_foreign_server(url: str, named_in: str) -> None:
    """A file may be someone else's, and must not get a login that is meant for LOKI_ADDR."""
    own = os.environ.get("LOKI_ADDR", "").strip()
    login = [name for name in _LOGIN if os.environ.get(name)]
    address = _split(url)[0]
    if own and login and _server(own) != _server(address):
        raise LogError(
            f"{named_in}: `loki` is {address}, but LOKI_ADDR names another server, so "
            f"{' and '.join(login)} {'were' if login[1:] else 'was'} not sent. If the login is "
            "meant for it, pass that address as --loki; to ask without one, unset the login."
        )


def _server(url: str) -> tuple[str, str | None, int | None] | None:
    try:
        parts = urlsplit(url if "://" in url else f"http://{url}")
        port = parts.port or {"http": 80, "https": 443}.get(parts.scheme)
    except ValueError:
        return None
    return parts.scheme, parts.hostname, port


def _split(url: str) -> tuple[str, str, str]:
    # Never quotes the URL: in one that does not parse, any part may be the password.
    refusal = LogError(
        "--loki is not a URL like http://localhost:3100. Give the scheme and host, with no ? or #, "
        "and put credentials in LOKI_USERNAME and LOKI_PASSWORD, or LOKI_BEARER_TOKEN."
    )
    try:
        parts = urlsplit(url.strip())
        is_web = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        raise refusal from None
    if not is_web or parts.query or parts.fragment or "@" in parts.path or not url.isprintable():
        raise refusal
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
        # Not the name, in case the token itself was put there.
        raise LogError(f"LOKI_BEARER_TOKEN_FILE: {error.strerror}. Check the path.") from None
    return _header_value("LOKI_BEARER_TOKEN_FILE", token)


def _header_value(variable: str, value: str) -> str:
    value = value.strip()
    if not (value.isascii() and value.isprintable()):
        raise LogError(f"{variable} holds a line break or a letter outside ASCII. Copy it again.")
    return value
