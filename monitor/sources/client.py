"""The HTTP client of one attempt. All HTTP goes through here, and none through FFmpeg, which verifies nothing."""

import asyncio
import base64
import functools
import os
import ssl
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from http import HTTPStatus
from importlib.metadata import version
from pathlib import Path
from typing import Self

import aiohttp
from aiohttp.client_proto import ResponseHandler
from yarl import URL

from monitor.base.addresses import exact_url
from monitor.sources.cookies import Cookies
from monitor.sources.heads import with_mended_head
from monitor.sources.transport import Attempt, SourceError

_MOST_PLAYLIST_BYTES = 8 << 20  # This holds a day of two-second segments with long addresses.
_USER_AGENT = f"airtally/{version('airtally')}"
_PUBLIC_HEADERS = ("user-agent", "referer", "origin", "accept", "accept-language", "icy-metadata")
_MOST_REDIRECTS = 10
_REDIRECTIONS = (301, 302, 303, 307, 308)
_NOT_WEB = "the server points to something other than an http or https address"
_STRICT_CODES = range(78, 95)  # OpenSSL's codes for ill-made certificates, which Python refuses from 3.13 on.
_STRICT_HINT = "; docs/sources.md shows how to make a private authority that passes"


class StatusError(SourceError):
    """The server has answered, but not with what was asked for."""

    def __init__(self, status: int) -> None:
        phrase = next((known.phrase for known in HTTPStatus if known == status), "")
        super().__init__(f"the server answers {status} {phrase}")
        self.status = status


@dataclass(frozen=True, slots=True)
class Document:
    """A playlist, and the address that it came from after redirections."""

    url: URL
    text: str


class Client:
    """Credentials and headers that may be secret go only to the server in the config, wherever that points next."""

    def __init__(self, attempt: Attempt) -> None:
        assert attempt.url is not None
        stream, url = attempt.stream, locate(URL(), attempt.url.reveal())
        self.url = url.with_user(None)
        self._headers = {name: value.reveal() for name, value in stream.headers.items()}
        if stream.username is not None:
            self._headers |= _basic(stream.username, stream.password.reveal() if stream.password else "")
        elif url.user or url.password:
            self._headers |= _basic(url.user or "", url.password or "")
        self._cookies = Cookies()
        self._session = aiohttp.ClientSession(
            connector=_Connector(attempt, _tls_context(stream.ca_file) if stream.ca_file else True),
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=stream.timeout_s / 2),
            headers={"User-Agent": _USER_AGENT},
            cookie_jar=aiohttp.DummyCookieJar(),
            middlewares=[self._prepare],
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._session.close()

    @asynccontextmanager
    async def get(self, url: URL, headers: Mapping[str, str] | None = None) -> AsyncIterator[aiohttp.ClientResponse]:
        """A successful response. Whatever fails, also while it is read, is a `SourceError`."""
        try:
            async with await self._redirected(url, headers) as response:
                if response.status not in (HTTPStatus.OK, HTTPStatus.PARTIAL_CONTENT):
                    raise StatusError(response.status)
                yield response
        except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError, UnicodeError) as error:
            raise SourceError(_cause(error)) from None

    async def document(self, url: URL) -> Document:
        async with self.get(url) as response:
            return await read_document(response)

    async def _redirected(self, url: URL, headers: Mapping[str, str] | None) -> aiohttp.ClientResponse:
        """The answer at the end of the redirections. aiohttp would rewrite their addresses as it followed them."""
        for _ in range(_MOST_REDIRECTS + 1):
            response = await self._session.get(url, headers=headers, allow_redirects=False)
            if response.status not in _REDIRECTIONS or "Location" not in response.headers:
                return response
            response.release()
            url = locate(url, response.headers["Location"])
        raise SourceError(f"the server redirects more than {_MOST_REDIRECTS} times")

    async def _prepare(self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
        """Add the headers and cookies that this request may carry, and keep the cookies of its answer."""
        url, home = request.url, self.url
        upgraded = url.scheme == "https" and url.is_default_port() and home.is_default_port()
        trusted = url.host == home.host and ((url.scheme, url.port) == (home.scheme, home.port) or upgraded)
        for name, value in self._headers.items():
            if trusted or name.lower() in _PUBLIC_HEADERS:
                request.headers[name] = value
        if cookies := self._cookies.header(url, request.headers.get("Cookie", "")):
            request.headers["Cookie"] = cookies
        response = await send(request)
        self._cookies.keep(url, response.headers.getall("Set-Cookie", []))
        return response


def locate(base: URL, reference: str) -> URL:
    """The address that a playlist or a redirection means. It must be on the web."""
    try:
        url = exact_url(reference, base)
        if url.scheme in ("http", "https") and url.host and url.port:
            return url
    except ValueError:
        pass
    raise SourceError(_NOT_WEB)


async def read_document(response: aiohttp.ClientResponse, head: bytes = b"") -> Document:
    """Bytes that are not UTF-8 are kept, so that an address which holds them can be requested as it is."""
    data = await read_all(response, _MOST_PLAYLIST_BYTES, "the playlist", head)
    return Document(response.url, data.decode("utf-8-sig", "surrogateescape"))


async def read_all(response: aiohttp.ClientResponse, most_bytes: int, what: str, head: bytes = b"") -> bytes:
    data = bytearray(head)
    async for chunk in response.content.iter_any():
        data += chunk
        if len(data) > most_bytes:
            raise SourceError(f"{what} is larger than the limit of {most_bytes:,} bytes")
    return bytes(data)


def _basic(user: str, password: str) -> dict[str, str]:
    return {"Authorization": "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()}


@functools.cache
def _tls_context(ca_file: Path) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        cause = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
        raise SourceError(f"cannot use the ca_file {ca_file}: {cause}") from None


def _cause(error: Exception) -> str:
    """aiohttp's own messages quote the URL and the server's words, so none is passed on."""
    match error:
        case aiohttp.ClientConnectorCertificateError(certificate_error=ssl.SSLCertVerificationError() as refusal):
            hint = _STRICT_HINT if refusal.verify_code in _STRICT_CODES else ""
            return f"the server's certificate is not trusted: {refusal.verify_message}{hint}"
        case aiohttp.ClientSSLError():
            return "the TLS handshake failed"
        case aiohttp.ClientConnectorDNSError():
            return f"the host {error.host} is not known"
        case aiohttp.ClientConnectorError():
            reason = os.strerror(error.errno) if error.errno else "none of its addresses answers"
            return f"cannot connect to {error.host}:{error.port}: {reason}"
        case TimeoutError():
            return "there is no answer"
        case aiohttp.InvalidURL() | aiohttp.NonHttpUrlClientError() | UnicodeError():
            return _NOT_WEB
        case aiohttp.ClientResponseError() | aiohttp.http.HttpProcessingError():
            return "the server's answer is not HTTP, or its headers are too long"
    return "the connection was broken off"


class _Handler(ResponseHandler):
    """Repairs the status line and headers of a connection's first answer, and notes when bytes arrive."""

    def __init__(self, attempt: Attempt) -> None:
        super().__init__(asyncio.get_running_loop())
        self._attempt = attempt
        self._head: bytes | None = b""

    def data_received(self, data: bytes) -> None:
        if data:
            self._attempt.received_at = self._attempt.timebase.now()
        if self._head is not None:
            self._head += data
            if (mended := with_mended_head(self._head)) is None:
                return
            data, self._head = mended, None
        super().data_received(data)


class _Connector(aiohttp.TCPConnector):
    def __init__(self, attempt: Attempt, trust: ssl.SSLContext | bool) -> None:
        super().__init__(ssl=trust)
        handler: Callable[[Attempt], ResponseHandler] = _Handler
        self._factory = functools.partial(handler, attempt)
