"""Named tokens. Only their digests are stored, so neither the journal nor a backup lets anybody in."""

import hashlib
import secrets
import time
from dataclasses import dataclass
from typing import Any, Literal

import msgspec

from store.errors import AirtallyError, UsageError
from store.journal.database import Database
from store.journal.records import LEDGER_AUTHOR
from store.journal.scope import Scope, name_key

Role = Literal["viewer", "operator", "admin"]
"""Each may do all that the one before it may."""

MAIN_TOKEN = "main token"
"""The name of the admin's token that is kept in a file."""

_LONGEST_NAME = 100
_SELECT = "SELECT name, role, scope, expires_at, created_at, author FROM tokens"


class TokenTakenError(AirtallyError):
    """Another token has this name."""


class UnknownTokenError(AirtallyError):
    """No token has this name."""


def digest(secret: str) -> str:
    """What is stored in the place of a token or a cookie. Both are random, so a slow hash would add nothing."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


@dataclass(frozen=True, slots=True)
class Token:
    name: str
    role: Role
    scope: Scope
    expires_at: float | None
    created_at: float
    author: str

    @property
    def expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= time.time()


class Tokens:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, token: Token) -> str:
        """Store a token, and return its secret, which nothing can show again."""
        _check(token)
        secret = f"at_{secrets.token_urlsafe(32)}"
        scope = msgspec.json.encode(token.scope).decode()
        row = (name_key(token.name), digest(secret), token.name, token.role, scope, token.expires_at, token.created_at)
        sql = "INSERT INTO tokens VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (name_key) DO NOTHING"
        if not self._database.execute(sql, *row, token.author).rowcount:
            raise TokenTakenError(f"there is already a token named {token.name!r}: remove it, or choose another name")
        return secret

    def remove(self, name: str) -> None:
        if not self._database.execute("DELETE FROM tokens WHERE name_key = ?", name_key(name)).rowcount:
            raise UnknownTokenError(f"no token is named {name!r}")

    def all(self) -> list[Token]:
        """In the order of their names, with those that have expired."""
        return [_token(row) for row in self._database.rows(f"{_SELECT} ORDER BY name_key")]

    def in_force(self, token_digest: str) -> Token | None:
        found = [_token(row) for row in self._database.rows(f"{_SELECT} WHERE digest = ?", token_digest)]
        return next((token for token in found if not token.expired), None)


def _check(token: Token) -> None:
    name, scope = token.name, token.scope
    if not (name.strip(". ") and name_key(name) and name.isprintable() and len(name) <= _LONGEST_NAME):
        raise UsageError(f"a token needs a name of 1 to {_LONGEST_NAME} printable characters")
    if name_key(name) in (name_key(MAIN_TOKEN), name_key(LEDGER_AUTHOR)):
        raise UsageError(f"a token cannot be named {name!r}, which is on record as another author")
    if scope and token.role != "viewer":
        raise UsageError(f"only a viewer can be limited to advertisers, labels or streams, and not an {token.role}")
    if not all(map(name_key, (*scope.advertisers, *scope.labels, *scope.streams))):
        raise UsageError("an advertiser, a label or a stream of the token is blank")
    if token.expired:
        raise UsageError("the token would have expired already")


def _token(row: Any) -> Token:
    name, role, scope, expires_at, created_at, author = row
    return Token(name, role, msgspec.json.decode(scope, type=Scope), expires_at, created_at, author)
