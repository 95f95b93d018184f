"""Failures as answers: `application/problem+json` for programs, and a page for people."""

from collections.abc import Mapping
from http import HTTPStatus

import msgspec
import structlog
from aiohttp import web
from aiohttp.typedefs import Handler

from monitor.added_streams.editor import StreamNameTakenError, UnknownStreamError
from monitor.archive import NotHeldError
from monitor.base.processes import ProcessKilledError
from monitor.catalogue import IdTakenError, UnknownReferenceError
from monitor.ledger import CorrectionError, UnknownPlayError
from monitor.web.rendering import page
from monitor.web.wording import for_programs
from store.errors import AirtallyError, StorageError, UsageError
from store.journal.discoveries import UnknownDiscoveryError
from store.journal.scope import OutOfScopeError
from store.journal.tokens import TokenTakenError, UnknownTokenError

log = structlog.get_logger()

PROBLEM_JSON = "application/problem+json"

_STATUSES = {
    UsageError: 400,
    OutOfScopeError: 403,
    UnknownPlayError: 404,
    UnknownReferenceError: 404,
    NotHeldError: 404,
    UnknownDiscoveryError: 404,
    UnknownTokenError: 404,
    TokenTakenError: 409,
    UnknownStreamError: 404,
    StreamNameTakenError: 409,
    CorrectionError: 409,
    IdTakenError: 409,
    AirtallyError: 422,
    StorageError: 503,
    ProcessKilledError: 503,
    OSError: 503,
}


class Problem(Exception):
    """A failure that a handler answers with this status, and with `detail` as the cause."""

    def __init__(self, status: int, detail: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(status, detail, headers)
        self.status, self.detail, self.headers = status, detail, headers


class ProblemDetails(msgspec.Struct):
    """An error, as RFC 9457 describes it. `detail` names the thing and the cause."""

    type: str
    title: str
    status: int
    detail: str


def is_for_program(request: web.Request) -> bool:
    return request.path.startswith("/api/") or request.path in ("/metrics", "/healthz")


@web.middleware
async def answer_problems(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except Exception as error:
        problem = _problem(request, error)
    if request.writer.output_size and request.transport:
        request.transport.abort()  # Break off an answer that has begun, so that it cannot be taken for complete.
    # A browser that follows a link to a download gets a page, although the address is the API's.
    if is_for_program(request) and not _is_navigation(request):
        title, detail = HTTPStatus(problem.status).phrase, for_programs(problem.detail)
        body = msgspec.json.encode(ProblemDetails("about:blank", title, problem.status, detail))
        response = web.Response(status=problem.status, body=body, content_type=PROBLEM_JSON)
    else:
        response = page("problem.html", problem.status, problem=problem)
    response.headers.update(problem.headers or {})
    return response


def _is_navigation(request: web.Request) -> bool:
    """Browsers send `Sec-Fetch-Mode` only over HTTPS and on loopback, and ask for an upgrade on other navigations."""
    return request.headers.get("Sec-Fetch-Mode") == "navigate" or "Upgrade-Insecure-Requests" in request.headers


def _problem(request: web.Request, error: Exception) -> Problem:
    match error:
        case Problem():
            return error
        case web.HTTPMethodNotAllowed():
            allowed = error.headers["Allow"]
            return Problem(405, f"this address takes only {allowed}", {"Allow": allowed})
        case web.HTTPNotFound():
            return Problem(404, "there is nothing at this address")
        case web.HTTPException():
            return Problem(error.status, error.text or error.reason)
        case web.RequestPayloadError():
            return Problem(400, "what was sent is cut off or wrongly encoded")
    if status := next((_STATUSES[kind] for kind in type(error).__mro__ if kind in _STATUSES), None):
        return Problem(status, str(error).encode(errors="replace").decode())
    log.error("request failed", method=request.method, path=request.path, exc_info=error)
    return Problem(500, "this is a fault in airtally; the daemon's log has the details")
