"""One attempt to hand one event to one receiver, as Standard Webhooks prescribes."""

import base64
import hmac
import ssl
import time
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from importlib.metadata import version
from typing import Self

import aiohttp

from monitor.base.addresses import exact_url
from monitor.config.webhooks import HOW_TO_MAKE_A_SECRET, WebhookConfig
from store.errors import UsageError
from store.redaction import redact

_AGENT = f"airtally/{version('airtally')}"
_SHORTEST_SAFE_KEY_BYTES = 24  # As Standard Webhooks prescribes.


@dataclass(frozen=True, slots=True)
class Refusal:
    """Why an attempt failed."""

    cause: str
    status: int | None = None
    """None if there was no answer."""
    retry_after_s: float = 0


class Sender:
    """Raises `UsageError` if the webhook's secret or certificates are unusable. Enter it to send."""

    def __init__(self, config: WebhookConfig) -> None:
        self.config = config
        try:
            self.keys = config.signing_keys()
        except ValueError as error:
            raise UsageError(f"{config.label}: {error}") from None
        try:
            self._tls = ssl.create_default_context(cafile=config.ca_file) if config.ca_file else True
        except OSError as error:
            raise UsageError(f"{config.label}: cannot use {config.ca_file}: {error.strerror}") from None

    @property
    def weakness(self) -> str | None:
        """Why others could guess a secret, if they could."""
        if min(map(len, self.keys)) < _SHORTEST_SAFE_KEY_BYTES:
            return f"its secret is shorter than {_SHORTEST_SAFE_KEY_BYTES} bytes; {HOW_TO_MAKE_A_SECRET}"
        return None

    async def __aenter__(self) -> Self:
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=self._tls),
            timeout=aiohttp.ClientTimeout(total=self.config.timeout_s),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={"User-Agent": _AGENT, "Content-Type": "application/json"},
        )
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._session.close()

    async def send(self, event_id: str, body: bytes) -> Refusal | None:
        timestamp = str(int(time.time()))
        signatures = (hmac.digest(key, f"{event_id}.{timestamp}.".encode() + body, "sha256") for key in self.keys)
        headers = {
            "webhook-id": event_id,
            "webhook-timestamp": timestamp,
            "webhook-signature": " ".join(f"v1,{base64.b64encode(signature).decode()}" for signature in signatures),
        }
        try:
            async with self._session.post(
                exact_url(self.config.url.reveal()), data=body, headers=headers, allow_redirects=False
            ) as response:
                if 200 <= response.status < 300:
                    return None
                wait_s = _retry_after_s(response.headers.get("Retry-After", ""))
                return Refusal(f"HTTP {response.status}", response.status, wait_s)
        except TimeoutError:
            return Refusal(f"no answer within {self.config.timeout_s:g} s")
        except aiohttp.ClientResponseError:  # Its message may quote an answer that echoes the URL's token.
            return Refusal("the answer is not HTTP")
        except (aiohttp.ClientError, ValueError) as error:
            return Refusal(redact(str(error)))


def _retry_after_s(header: str) -> float:
    try:
        return float(header) if header.isdecimal() else parsedate_to_datetime(header).timestamp() - time.time()
    except (ValueError, OverflowError):
        return 0
