"""Who is let in: a bearer of a token, or a browser that signed in with one."""

import hmac
import re
from collections.abc import Callable
from functools import partial

from aiohttp import web
from aiohttp.typedefs import Handler

from monitor.base.secrets import Secret
from monitor.web.problems import Problem, is_for_program
from monitor.web.readers import Readers
from monitor.web.rendering import page
from monitor.web.sessions import SESSION_S, Sessions
from monitor.web.visitor import VISITOR, Visitor
from store.journal.scope import EVERYTHING
from store.journal.tokens import MAIN_TOKEN, digest

_OPEN = re.compile(r"/healthz|/sign-in|/static/[\w.-]+")
_LOCAL_PATH = re.compile(r"/(?![/\\])[!-~]*")
_READING = ("GET", "HEAD")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Access:
    """Every request comes down to a token: the one that it bears, or the one that its session began with.

    This says who is asking. Whether that visitor may ask for a thing is decided in `routing`.
    """

    def __init__(self, main_token: Secret, sessions: Sessions, reader: Readers) -> None:
        self._main_digest = digest(main_token.reveal())
        self._sessions = sessions
        self._reader = reader
        # Servers on different ports of one host share their cookies, so each needs a name of its own.
        self._cookie = f"airtally-{digest(self._main_digest)[:8]}"

    def install(self, app: web.Application) -> None:
        app.middlewares.append(self._guard)
        app.on_response_prepare.append(_protect)
        app.router.add_post("/sign-in", self._sign_in)
        app.router.add_post("/sign-out", self._sign_out)

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if _OPEN.fullmatch(request.path):
            return await handler(request)
        if visitor := await self._visitor(partial(_borne_token_digest, request)):
            VISITOR.set(visitor)
            return await handler(request)
        if "token" in request.query and request.method in _READING and not is_for_program(request):
            destination = str(request.rel_url.without_query_params("token"))
            return await self._admit(request, request.query["token"], destination)
        if visitor := await self._visitor(partial(self._sessions.token_digest, request.cookies.get(self._cookie, ""))):
            VISITOR.set(visitor)
            if request.method not in _READING and not _from_own_page(request):
                raise Problem(403, "the cookie makes changes only from the dashboard's own pages; send the token")
            return await handler(request)
        if is_for_program(request):
            detail = "send a token that is in force, as 'Authorization: Bearer TOKEN'"
            raise Problem(401, detail, {"WWW-Authenticate": "Bearer"})
        return _ask_for_token(str(request.rel_url) if request.method in _READING else "/", refused=False)

    async def _visitor(self, presented: Callable[[], str | None]) -> Visitor | None:
        """The one place that knows which tokens are in force. `presented` gives the digest of the request's token.

        Nothing is cached, so a session or a feed ends with its token. The main token works while the journal fails.
        """

        async def still_admitted() -> bool:
            return await self._visitor(presented) is not None

        if (token_digest := presented()) is None:
            return None
        if hmac.compare_digest(token_digest, self._main_digest):
            return Visitor(MAIN_TOKEN, "admin", EVERYTHING, still_admitted)
        token = await self._reader.read(lambda journal: journal.tokens.in_force(token_digest))
        if token is None:
            return None
        return Visitor(token.name, "customer" if token.scope else token.role, token.scope, still_admitted)

    async def _sign_in(self, request: web.Request) -> web.Response:
        if request.content_type != "application/x-www-form-urlencoded":
            raise Problem(415, "sign in with the form")
        try:
            form = await request.post()
        except (UnicodeError, LookupError):
            raise Problem(400, "the form is not UTF-8 text") from None
        return await self._admit(request, str(form.get("token", "")).strip(), str(form.get("next", "/")))

    async def _admit(self, request: web.Request, token: str, destination: str) -> web.Response:
        destination = destination if _LOCAL_PATH.fullmatch(destination) else "/"
        if not await self._visitor(partial(digest, token)):
            return _ask_for_token(destination, refused=True)
        response = web.Response(status=303, headers={"Location": destination})
        await self._sessions.end(request.cookies.get(self._cookie, ""))  # The new cookie takes this one's place.
        response.set_cookie(
            self._cookie,
            await self._sessions.begin(digest(token)),
            max_age=SESSION_S,
            httponly=True,
            samesite="Strict",
            secure=request.headers.get("X-Forwarded-Proto") == "https",
        )
        return response

    async def _sign_out(self, request: web.Request) -> web.Response:
        await self._sessions.end(request.cookies.get(self._cookie, ""))
        response = web.Response(status=303, headers={"Location": "/"})
        response.del_cookie(self._cookie)
        return response


def _borne_token_digest(request: web.Request) -> str | None:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    return digest(token.strip()) if scheme.lower() == "bearer" else None


def _from_own_page(request: web.Request) -> bool:
    """SameSite keeps the cookie from other sites, but not from another port of this host."""
    if site := request.headers.get("Sec-Fetch-Site"):  # Browsers send it only over HTTPS and on loopback.
        return site == "same-origin"
    return request.headers.get("Origin", "").partition("://")[2] == request.host


def _ask_for_token(destination: str, refused: bool) -> web.Response:
    response = page("sign_in.html", 401, destination=destination, refused=refused)
    response.headers["WWW-Authenticate"] = "Bearer"
    return response


async def _protect(_request: web.Request, response: web.StreamResponse) -> None:
    # The Back button shows a stored page without asking the server. Files are stored, but checked before each use.
    response.headers["Cache-Control"] = "private, no-cache" if isinstance(response, web.FileResponse) else "no-store"
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
