"""HTTP for Loki, web routers and model servers: the client, and the shared retry policy."""

import ssl
import time
from collections.abc import Callable
from dataclasses import dataclass
from email.utils import parsedate_to_datetime

import httpx
from tenacity import RetryCallState, Retrying

from miner.errors import TrigmineError


def web_client(
    headers: dict[str, str],
    timeout: float | httpx.Timeout,
    error_type: type[TrigmineError],
    trust: ssl.SSLContext | bool = True,
) -> httpx.Client:
    """Raises `error_type`, naming the variable, if a proxy or certificate setting is unusable."""
    try:
        return httpx.Client(headers=headers, timeout=timeout, verify=trust, follow_redirects=False)
    except (ImportError, ValueError, httpx.InvalidURL):
        # httpx's own message is not shown, since it quotes the proxy's address and user.
        raise error_type(
            "The proxy in ALL_PROXY, HTTP_PROXY or HTTPS_PROXY cannot be used. Name an http:// "
            "or https:// one, or unset it. A SOCKS proxy needs: pip install 'httpx[socks]'"
        ) from None
    except OSError as error:
        message = f"SSL_CERT_FILE: {error.strerror}. Set it to a PEM file, or unset it."
        raise error_type(message) from error


@dataclass(frozen=True, slots=True)
class RetryPolicy:
    """The wait doubles after each attempt, and is at least what the server asks for."""

    attempts: int
    first_wait: float  # in seconds
    longest_wait: float  # if the server asks for more, there is no further attempt
    is_temporary: Callable[[httpx.Response], bool]
    retries_network_errors: bool = False

    def send(self, request: Callable[[], httpx.Response]) -> httpx.Response:
        """The response of the last attempt, or its exception."""
        retrying = Retrying(
            retry=self._should_retry,
            wait=self._wait,
            stop=lambda state: (
                state.attempt_number >= self.attempts or state.upcoming_sleep > self.longest_wait
            ),
            retry_error_callback=lambda state: state.outcome and state.outcome.result(),
        )
        return retrying(request)

    def _should_retry(self, state: RetryCallState) -> bool:
        assert state.outcome
        if error := state.outcome.exception():
            return self.retries_network_errors and isinstance(error, httpx.HTTPError)
        return self.is_temporary(state.outcome.result())

    def _wait(self, state: RetryCallState) -> float:
        assert state.outcome
        asked = 0 if state.outcome.failed else retry_after_seconds(state.outcome.result())
        return max(asked, self.first_wait * 2.0 ** (state.attempt_number - 1))


def retry_after_seconds(response: httpx.Response) -> float:
    """The seconds in Retry-After, which holds a number or a date; 0 without one."""
    value = response.headers.get("Retry-After", "").strip()
    try:
        if value.replace(".", "", 1).isdecimal():
            return float(value)
        return float(parsedate_to_datetime(value).timestamp() - time.time())
    except (ValueError, OverflowError):
        return 0
