"""The browsers that are signed in. The server keeps the list, so that signing out voids every copy of the cookie."""

import asyncio
import contextlib
import os
import secrets
import time
from pathlib import Path

import msgspec
import structlog

from store.journal.tokens import digest

log = structlog.get_logger()

SESSION_S = 30 * 86400
_MOST_SESSIONS_A_TOKEN = 1000


class _Session(msgspec.Struct, frozen=True):
    token_digest: str
    expires_at: float


class Sessions:
    """A session only says which token a browser signed in with. What that token may do is decided at each request.

    They are kept in a file and not in the journal, so that an operator can sign in while the journal fails.
    """

    def __init__(self, data_dir: Path) -> None:
        self._file = data_dir / "sessions.json"
        self._saving = asyncio.Lock()
        self._by_cookie: dict[str, _Session] = {}
        """By the digest of the cookie, oldest first."""
        with contextlib.suppress(OSError, msgspec.DecodeError):  # Without the file, every browser signs in again.
            self._by_cookie = msgspec.json.decode(self._file.read_bytes(), type=dict[str, _Session])

    def token_digest(self, cookie: str) -> str | None:
        """The digest of the token that this cookie stands for, unless its session has ended."""
        session = self._by_cookie.get(digest(cookie))
        return session.token_digest if session and session.expires_at > time.time() else None

    async def begin(self, token_digest: str) -> str:
        """Returns the new session's cookie. Past a token's limit of sessions, its oldest ends."""
        cookie, now = secrets.token_urlsafe(32), time.time()
        self._by_cookie = {key: session for key, session in self._by_cookie.items() if session.expires_at > now}
        of_token = [key for key, session in self._by_cookie.items() if session.token_digest == token_digest]
        if len(of_token) >= _MOST_SESSIONS_A_TOKEN:
            del self._by_cookie[of_token[0]]
        self._by_cookie[digest(cookie)] = _Session(token_digest, now + SESSION_S)
        await asyncio.shield(self._save())
        return cookie

    async def end(self, cookie: str) -> None:
        if self._by_cookie.pop(digest(cookie), None):
            await asyncio.shield(self._save())

    async def _save(self) -> None:
        async with self._saving:
            await asyncio.to_thread(self._write, msgspec.json.encode(self._by_cookie))

    def _write(self, content: bytes) -> None:
        """The old file goes first, so that a failure cannot bring an ended session back at the next start."""
        try:
            self._file.unlink(missing_ok=True)
            with open(self._file, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            log.warning("cannot store which browsers are signed in", file=self._file, cause=error.strerror)
