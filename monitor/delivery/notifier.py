"""One attempt to send one event to people, through Apprise."""

import asyncio
import logging
import re
from typing import Self
from urllib.parse import unquote

import apprise

from monitor.config.notify import NotifyConfig
from monitor.delivery.notices import Notice, notice
from monitor.delivery.sender import Refusal
from store.errors import UsageError

# Apprise's complaints can quote a key, so they are passed on only as the scrubbed cause of a refusal.
logging.getLogger("apprise").propagate = False

_SHORTEST_KEY = 4
_LONGEST_CAUSE = 300


class Notifier:
    """Raises `UsageError` if the address is unusable. Enter it to send."""

    weakness = None

    def __init__(self, config: NotifyConfig) -> None:
        self.config = config
        try:
            self._url = config.address().reveal()
        except ValueError as error:
            raise UsageError(f"{config.label}: {error}") from None
        self.keys = (self._url.encode(),)
        self._apprise = apprise.Apprise(asset=apprise.AppriseAsset(app_id="airtally", app_desc="airtally"))
        with apprise.LogCapture(level=logging.WARNING, fmt="%(message)s") as complaints:  # type: ignore[no-untyped-call]
            if not self._apprise.add(self._url):
                raise UsageError(f"{config.label}: Apprise cannot use the url: {self._scrubbed(complaints.getvalue())}")
        if len(self._apprise) > 1:  # A retry for one of them would send the others the message again.
            raise UsageError(f"{config.label}: give each url a [[notify]] section of its own")

    async def __aenter__(self) -> Self:
        self._turn = asyncio.Lock()  # Services limit their rate, and a mail server its connections.
        return self

    async def __aexit__(self, *_: object) -> None:
        """Each message has a connection of its own, so there is nothing to close."""

    async def send(self, event_id: str, body: bytes) -> Refusal | None:
        async with self._turn:
            return await asyncio.to_thread(self._send, notice(body))

    def _send(self, message: Notice) -> Refusal | None:
        timeout_s = self.config.timeout_s
        with self._apprise.notify(message.body, message.title, message.tone, "text", timeout=timeout_s) as result:
            if result:
                return None
            if result.timeout_count:
                return Refusal(f"no answer within {timeout_s:g} s")
            return Refusal(self._scrubbed(" ".join(entry.message for entry in result.logs())) or "it was not taken")

    def _scrubbed(self, text: str) -> str:
        """Without any part of the address but its scheme."""
        pieces = re.split(r"[\s/:@?&=#,]", self._url.partition("://")[2])
        parts = {form for piece in pieces for form in (piece, unquote(piece)) if len(form) >= _SHORTEST_KEY}
        text = re.sub(r"://\S+", "://***", text)
        for part in sorted(parts, key=len, reverse=True):
            text = re.sub(re.escape(part), "***", text, flags=re.IGNORECASE)
        return " ".join(text.split())[:_LONGEST_CAUSE]
