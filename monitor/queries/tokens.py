"""Named tokens, as the command line, the API and the dashboard make and show them."""

import time
from collections.abc import Iterable
from datetime import date, datetime
from typing import TypedDict

from monitor.base.instants import rfc3339
from monitor.catalogue import Catalogue
from monitor.queries.filter import Filter
from monitor.queries.references import References
from store.journal import Journal
from store.journal.scope import Scope
from store.journal.scoped import within
from store.journal.tokens import Role, Token

_MOST_CHECKED = 20  # Each advertiser and label takes a pass through the catalogue.


class TokenData(TypedDict):
    """A named token, without its secret. Empty lists set no limit."""

    name: str
    role: Role
    advertisers: list[str]
    labels: list[str]
    streams: list[str]
    expires_at: str | None
    expired: bool
    created_at: str
    author: str


def token_data(token: Token) -> TokenData:
    return {
        "name": token.name,
        "role": token.role,
        "advertisers": list(token.scope.advertisers),
        "labels": list(token.scope.labels),
        "streams": list(token.scope.streams),
        "expires_at": None if token.expires_at is None else rfc3339(token.expires_at, None),
        "expired": token.expired,
        "created_at": rfc3339(token.created_at, None),
        "author": token.author,
    }


def new_token(name: str, role: Role, scope: Scope, expires: date | datetime | None, author: str) -> Token:
    """A token that expires on a bare date works to the end of that day, in the machine's zone."""
    expires_at = Filter(end=expires).window(None).end if expires else None
    tidy = Scope(_tidy(scope.advertisers), _tidy(scope.labels), _tidy(scope.streams))
    return Token(name.strip(), role, tidy, expires_at, time.time(), author)


def scope_notes(catalogue: Catalogue, journal: Journal, scope: Scope) -> list[str]:
    """A sentence for each name of a scope that fits nothing yet, and so may be mistyped."""
    parts = [("advertiser", name, Scope(advertisers=(name,))) for name in scope.advertisers]
    parts += [("label", name, Scope(labels=(name,))) for name in scope.labels]
    zones = journal.streams.zones()
    return [
        *(
            f"No reference has the {field} {name!r} yet."
            for field, name, part in parts[:_MOST_CHECKED]
            if not References(catalogue, within(journal, part)).count()
        ),
        *(f"No stream is named {name!r} yet." for name in scope.streams if name not in zones),
    ]


def _tidy(names: Iterable[str]) -> tuple[str, ...]:
    """A blank name stays, to be refused: without it the token might have no limit at all."""
    return tuple(dict.fromkeys(name.strip() for name in names))
