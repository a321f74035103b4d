"""The interface that carries a request to one server, and its HTTP implementation."""

import asyncio
import ipaddress
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from fleet.core.errors import FleetError
from fleet.model.questions import ChatRequest

if TYPE_CHECKING:
    import aiohttp

UNREACHABLE = 0
TIMED_OUT = -1


@dataclass(frozen=True)
class Response:
    """A server's HTTP response, or the failure to get one."""

    status: int
    """An HTTP status code, `UNREACHABLE` or `TIMED_OUT`."""
    body: str = ""
    retry_after_seconds: float = 0.0

    @property
    def is_transient(self) -> bool:
        """Whether this is a failure after which the same request may succeed."""
        return self.status in (UNREACHABLE, TIMED_OUT, 408, 429, 500) or self.status > 501

    @property
    def is_rejection(self) -> bool:
        """Whether the server rejected this one request, such as a prompt that is too long."""
        return self.status in (400, 413, 422)

    @property
    def summary(self) -> str:
        """The status code and the start of the body, on one line."""
        excerpt = " ".join(self.body.split())[:200]
        return f"{self.status} {excerpt}".strip() if self.status > 0 else excerpt


class Transport(Protocol):
    """A connection to one OpenAI-compatible server. Its `str` names the server in error messages."""

    async def send(self, path: str, payload: ChatRequest | None, timeout_seconds: float) -> Response:
        """POST `payload` to `path` under the base URL, or GET `path` if `payload` is None.

        A connection error or a timeout is returned as the response's status, and is not raised.
        """

    async def close(self) -> None:
        """Release any connections."""


Replicas = Sequence[str | Transport]
"""The servers of one model, each as a base URL or a transport."""


def find_proxy(url: str) -> str | None:
    """Return the proxy that the environment sets for `url`. A loopback address never uses one.

    aiohttp's `trust_env` would also proxy loopback, send ~/.netrc's passwords, and use a thread per request.

    Raises:
        FleetError: The proxy is not an HTTP proxy.
    """
    parts = urlsplit(url)
    host = parts.hostname or ""
    try:
        address = ipaddress.ip_address(host)
        is_local = address.is_loopback or address.is_unspecified
    except ValueError:
        is_local = host == "localhost"
    proxies = getproxies()
    if (
        is_local
        or not (proxy := proxies.get(parts.scheme) or proxies.get("all"))
        or proxy_bypass(parts.netloc)
    ):
        return None
    if "://" not in proxy:
        return f"http://{proxy}"
    if (scheme := urlsplit(proxy).scheme) not in ("http", "https"):
        remedy = f"set {parts.scheme.upper()}_PROXY to an HTTP proxy, or add {host} to NO_PROXY"
        raise FleetError(f"the {scheme} proxy for {url} is not supported; {remedy}")
    return proxy


class HttpTransport:
    """A `Transport` over HTTP. It appends `/v1` to a `url` that has no path."""

    def __init__(self, url: str, api_key: str = "") -> None:
        url = url.rstrip("/").removesuffix("/chat/completions")
        self.url, self._api_key = url if urlsplit(url).path else f"{url}/v1", api_key
        self._proxy_url = find_proxy(self.url)
        self._session: aiohttp.ClientSession | None = None

    def __str__(self) -> str:
        return self.url

    async def send(self, path: str, payload: ChatRequest | None, timeout_seconds: float) -> Response:
        import aiohttp  # this takes 0.2 s, which a run without a model should not pay

        self._session = self._session or aiohttp.ClientSession(
            # vLLM closes a connection that has been idle for 5 s.
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=4),
            headers={"Authorization": f"Bearer {self._api_key}"} if self._api_key else None,
            timeout=aiohttp.ClientTimeout(),
        )
        method = "GET" if payload is None else "POST"
        request = self._session.request(
            method, self.url + path, json=payload, allow_redirects=False, proxy=self._proxy_url
        )
        try:
            async with asyncio.timeout(timeout_seconds), request as response:
                body = await response.text("utf-8", "replace")
        except TimeoutError:
            return Response(TIMED_OUT, f"no response within {timeout_seconds:g} s")
        except aiohttp.ClientHttpProxyError as error:  # its text may contain the proxy's password
            return Response(UNREACHABLE, f"the proxy responded with {error.status} {error.message}")
        except aiohttp.ClientError as error:
            return Response(UNREACHABLE, str(error))
        if self._api_key and response.status != 200:
            body = body.replace(self._api_key, "[key]")  # some servers quote it, and errors are journalled
        retry_after = response.headers.get("Retry-After", "")
        return Response(response.status, body, float(retry_after) if retry_after.isdecimal() else 0.0)

    async def close(self) -> None:
        if self._session:
            await self._session.close()
            self._session = None
