"""The HTTP client for Loki, web routers and model servers."""

import ssl

import httpx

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
        # Not httpx's words, which quote the proxy's address and user.
        raise error_type(
            "The proxy in ALL_PROXY, HTTP_PROXY or HTTPS_PROXY cannot be used. Name an http:// "
            "or https:// one, or unset it. A SOCKS proxy needs: pip install 'httpx[socks]'"
        ) from None
    except OSError as error:
        message = f"SSL_CERT_FILE: {error.strerror}. Name a PEM file, or unset it."
        raise error_type(message) from error
