"""Making, listing and removing named tokens."""

from typing import Annotated

from aiohttp import web
from msgspec import Meta, Struct

from monitor.queries.tokens import TokenData, new_token, scope_notes, token_data
from monitor.web.backend import Backend
from monitor.web.filters import moment_of
from monitor.web.routing import Input, Routes, json_response
from store.journal import Journal
from store.journal.scope import Scope
from store.journal.tokens import Role

routes = Routes()

Names = Annotated[
    tuple[Annotated[str, Meta(max_length=500)], ...],
    Meta(max_length=1000, description="Limits a viewer to these. Empty sets no limit."),
]


class TokenList(Struct):
    items: list[TokenData]


class NewToken(Input, frozen=True, kw_only=True):
    name: Annotated[str, Meta(description="It is on record as the author of what is changed with the token.")]
    role: Role
    advertisers: Names = ()
    labels: Names = ()
    streams: Names = ()
    expires: Annotated[str, Meta(description="Its last day, or a date and time.", examples=["2099-12-31"])] = ""


class IssuedToken(TokenData):
    """`token` is the secret, which is never shown again. `notes` warn of names that fit nothing yet."""

    token: str
    notes: list[str]


@routes("GET", "/api/v1/tokens", role="admin")
def list_tokens(journal: Journal) -> TokenList:
    """List the named tokens, with those that have expired."""
    return TokenList([token_data(token) for token in journal.tokens.all()])


@routes("POST", "/api/v1/tokens", role="admin", answers={201: IssuedToken}, errors=(409,))
async def add_token(backend: Backend, author: str, body: NewToken) -> web.Response:
    """Make a token.

    A viewer reads, an operator also corrects and keeps the catalogue, and an admin also manages streams and tokens.
    A viewer that is limited sees the references of any of its advertisers or labels, on any of its streams.
    """
    scope = Scope(body.advertisers, body.labels, body.streams)
    token = new_token(body.name, body.role, scope, moment_of(body.expires, as_end=True), author)
    notes = await backend.readers.read(lambda journal: scope_notes(backend.catalogue, journal, token.scope))
    secret = await backend.daemon.write(lambda journal: journal.tokens.add(token))
    return json_response({**token_data(token), "token": secret, "notes": notes}, 201)


@routes("DELETE", "/api/v1/tokens/{name}", role="admin")
async def remove_token(backend: Backend, name: str) -> None:
    """Remove a token.

    It stops working at once, also in the browsers that signed in with it and in the feeds that are open.
    """
    await backend.daemon.write(lambda journal: journal.tokens.remove(name))
