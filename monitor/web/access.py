"""Who may ask: a bearer of the token, or a browser that signed in with it."""

import hmac
import re
import time

from aiohttp import web
from aiohttp.typedefs import Handler

from monitor.base.secrets import Secret
from monitor.web.problems import Problem, is_for_program
from monitor.web.rendering import page

_SESSION_S = 30 * 86400
_OPEN = re.compile(r"/healthz|/sign-in|/static/[\w.-]+")
_LOCAL_PATH = re.compile(r"/(?![/\\])[!-~]*")
_READING = ("GET", "HEAD")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "private, no-cache",
}


class Access:
    """The cookie is a signed date of expiry: it does not hold the token, and a new token voids it."""

    def __init__(self, token: Secret) -> None:
        self._token = token.reveal()
        self._cookie = f"airtally-{self._signature('name')[:8]}"  # Servers on one host share their cookies.

    def install(self, app: web.Application) -> None:
        app.middlewares.append(self._guard)
        app.on_response_prepare.append(_protect)
        app.router.add_post("/sign-in", self._sign_in)
        app.router.add_post("/sign-out", self._sign_out)

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if _OPEN.fullmatch(request.path) or self._bears_token(request):
            return await handler(request)
        if "token" in request.query and request.method in _READING and not is_for_program(request):
            return self._admit(request, request.query["token"], str(request.rel_url.without_query_params("token")))
        if self._signed_in(request):
            if request.method not in _READING and not _from_own_page(request):
                raise Problem(403, "the cookie makes changes only from the dashboard's own pages; send the token")
            return await handler(request)
        if is_for_program(request):
            raise Problem(401, "send the token as 'Authorization: Bearer TOKEN'", {"WWW-Authenticate": "Bearer"})
        return _ask_for_token(str(request.rel_url), refused=False)

    def _bears_token(self, request: web.Request) -> bool:
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        return scheme.lower() == "bearer" and _same(token.strip(), self._token)

    def _signed_in(self, request: web.Request) -> bool:
        expiry, _, signature = request.cookies.get(self._cookie, "").partition(".")
        return expiry.isascii() and _same(signature, self._signature(expiry)) and int(expiry) > time.time()

    def _signature(self, text: str) -> str:
        return hmac.new(self._token.encode(), text.encode(), "sha256").hexdigest()

    async def _sign_in(self, request: web.Request) -> web.Response:
        if request.content_type != "application/x-www-form-urlencoded":
            raise Problem(415, "sign in with the form")
        try:
            form = await request.post()
        except (UnicodeError, LookupError):
            raise Problem(400, "the form is not UTF-8 text") from None
        return self._admit(request, str(form.get("token", "")).strip(), str(form.get("next", "/")))

    def _admit(self, request: web.Request, token: str, destination: str) -> web.Response:
        destination = destination if _LOCAL_PATH.fullmatch(destination) else "/"
        if not _same(token, self._token):
            return _ask_for_token(destination, refused=True)
        response = web.Response(status=303, headers={"Location": destination})
        expiry = str(int(time.time()) + _SESSION_S)
        response.set_cookie(
            self._cookie,
            f"{expiry}.{self._signature(expiry)}",
            max_age=_SESSION_S,
            httponly=True,
            samesite="Strict",
            secure=request.headers.get("X-Forwarded-Proto") == "https",
        )
        return response

    async def _sign_out(self, _request: web.Request) -> web.Response:
        response = web.Response(status=204)
        response.del_cookie(self._cookie)
        return response


def _from_own_page(request: web.Request) -> bool:
    """SameSite keeps the cookie from other sites, but not from another port of this host."""
    if site := request.headers.get("Sec-Fetch-Site"):  # Browsers send it only over HTTPS and on loopback.
        return site == "same-origin"
    return request.headers.get("Origin", "").partition("://")[2] == request.host


def _same(given: str, expected: str) -> bool:
    return given.isascii() and hmac.compare_digest(given, expected)


def _ask_for_token(destination: str, refused: bool) -> web.Response:
    response = page("sign_in.html", 401, destination=destination, refused=refused)
    response.headers["WWW-Authenticate"] = "Bearer"
    return response


async def _protect(_request: web.Request, response: web.StreamResponse) -> None:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
