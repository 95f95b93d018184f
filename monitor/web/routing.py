"""Routes whose handlers say, by their parameters and annotations, what they take and give.

A handler names what it needs: `request`, `backend`, `live`, `journal`, `references`, the `visitor`, the `author` of a
change, a checked `query` or JSON `body`, the unchecked `parameters`, or a step of its path. A plain function runs in a
reader's thread, and only such a function can have the `journal` or the `references`. What a handler returns is sent as
JSON, unless it is a response.

Every route names the lowest `role` that may use it, and that is enforced here alone: `viewer` to read, `operator` to
correct plays and keep the catalogue, `admin` to manage streams and tokens. A token with a scope is refused, unless the
route's role is `customer`. Then the handler is given views in which nothing outside the scope exists.
"""

import inspect
import re
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Annotated, Any, TypeVar, cast, get_type_hints

import msgspec
from aiohttp import web

from monitor.config.section import suggestion
from monitor.queries.references import References
from monitor.web.backend import Backend
from monitor.web.problems import Problem, is_for_program
from monitor.web.rendering import PAGE_ROLES
from monitor.web.scoped import backend_within, snapshot_within
from monitor.web.uploads import received
from monitor.web.visitor import VISITOR, Rank, Visitor
from store.journal import Journal
from store.journal.scope import OutOfScopeError

T = TypeVar("T")
Function = TypeVar("Function", bound=Callable[..., Any])

BACKEND = web.AppKey("backend", Backend)

Limit = Annotated[int, msgspec.Meta(ge=1, le=1000, description="The most items on a page.")]
Instant = Annotated[str, msgspec.Meta(extra_json_schema={"format": "date-time"})]
Cursor = Annotated[str, msgspec.Meta(description="The `next_cursor` of the page before.")]


class Input(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass  # Queries and JSON bodies derive from this, so that an unknown field is refused.


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    handler: Callable[..., Any]
    role: Rank
    answers: Mapping[int, Any] = field(default_factory=dict)
    """The answer for each status, if the annotation does not give it: a JSON type, a media type, or several."""
    errors: tuple[int, ...] = ()
    upload: str | None = None
    """What the file in the body is, if there is one."""

    @cached_property
    def hints(self) -> dict[str, Any]:
        return get_type_hints(self.handler, include_extras=True)

    def add_to(self, app: web.Application) -> None:
        # Ids may hold slashes, which need no encoding at the end of a path.
        pattern = re.sub(r"{(\w+)}$", r"{\1:[\\s\\S]+}", self.path).replace("}/", ":[^/]+}/")
        app.router.add_route(self.method, pattern, self._handle)
        if self.method == "GET":
            PAGE_ROLES[self.path] = self.role
        if self.method == "GET" and "request" not in self.hints:  # With `request`, it may stream its answer.
            app.router.add_route("HEAD", pattern, self._handle)

    async def _handle(self, request: web.Request) -> web.StreamResponse:
        visitor = VISITOR.get()
        if not visitor.may(self.role):
            raise Problem(403, _refusal(visitor, self.role))
        whole = request.app[BACKEND]
        backend = backend_within(whole, visitor.scope)
        given: dict[str, object] = {"request": request, "backend": backend, **request.match_info}
        given["parameters"] = list(request.query.items())
        given |= {"visitor": visitor, "author": visitor.name}
        if "query" in self.hints and not self.upload:
            given["query"] = self._query(request, request.query.items())
        if "body" in self.hints:
            given["body"] = _decoded(await request.read(), self.hints["body"])
        if "live" in self.hints:
            given["live"] = snapshot_within(whole, visitor.scope)
        if self.upload:
            async with received(request, backend) as upload:
                given |= {"upload": upload, "query": self._query(request, upload.fields)}
                return _response(await self._call(given))
        if inspect.iscoroutinefunction(self.handler):
            return _response(await self._call(given))

        def in_thread(journal: Journal) -> web.StreamResponse:
            return _response(
                self._call(given | {"journal": journal, "references": References(whole.catalogue, journal)})
            )

        return await backend.readers.read(in_thread)

    def _query(self, request: web.Request, pairs: Iterable[tuple[str, str]]) -> object:
        keeps_empty = is_for_program(request)  # A page's form also sends the fields that were left empty.
        return checked((pair for pair in pairs if pair[1] or keeps_empty), self.hints["query"])

    def _call(self, given: Mapping[str, object]) -> Any:
        return self.handler(**{name: given[name] for name in self.hints if name != "return"})


class Routes(list[Route]):
    def __call__(self, method: str, path: str, *, role: Rank, **details: Any) -> Callable[[Function], Function]:
        def add(handler: Function) -> Function:
            self.append(Route(method, path, handler, role, **details))
            return handler

        return add


def json_response(value: object, status: int = 200, location: str | None = None) -> web.Response:
    headers = {"Location": location} if location else None
    return web.Response(
        status=status, body=msgspec.json.encode(value), content_type="application/json", headers=headers
    )


def checked(pairs: Iterable[tuple[str, str]], kind: type[T]) -> T:
    """Convert parameters to a struct. A misspelt filter is refused, since without it the answer would be another."""
    repeatable = _repeatable(cast(Hashable, kind))
    values: dict[str, Any] = {}
    for name, value in pairs:
        if name not in repeatable:
            raise Problem(400, f"unknown parameter {name!r}{suggestion(name, repeatable)}")
        if repeatable[name]:
            values.setdefault(name, []).append(value)
        elif name in values:
            raise Problem(400, f"{name}: given twice")
        else:
            values[name] = value
    try:
        return msgspec.convert(values, kind, strict=False)
    except msgspec.ValidationError as error:
        raise Problem(400, _plainly(error)) from None


def parameter_names(kind: type[Input]) -> list[str]:
    return [field.encode_name for field in msgspec.structs.fields(kind)]


def _refusal(visitor: Visitor, needed: Rank) -> str:
    if needed == "viewer":
        return str(OutOfScopeError())
    return f"this needs the token of an {needed}, and {visitor.name!r} is not one"


@cache
def _repeatable(kind: Any) -> dict[str, bool]:
    return {field.encode_name: field.default == () for field in msgspec.structs.fields(kind)}


def _decoded(body: bytes, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(body, type=kind)
    except msgspec.ValidationError as error:
        raise Problem(400, _plainly(error)) from None
    except (msgspec.DecodeError, UnicodeError):
        raise Problem(400, "what was sent is not JSON") from None


def _plainly(error: msgspec.ValidationError) -> str:
    cause, _, place = str(error).partition(" - at `$.")
    return f"{place.rstrip('`')}: {cause}" if place else cause


def _response(result: object) -> web.StreamResponse:
    if result is None:
        return web.Response(status=204)
    return result if isinstance(result, web.StreamResponse) else json_response(result)
