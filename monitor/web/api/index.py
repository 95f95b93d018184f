"""All of the API's routes, and the one that describes them."""

from functools import cache
from typing import Any

from monitor.runtime.status import DaemonSnapshot
from monitor.web.api import (
    billing,
    clips,
    discoveries,
    events,
    plays,
    references,
    reports,
    service,
    stream_settings,
    streams,
    suggestions,
    tokens,
)
from monitor.web.api.description import Json, describe
from monitor.web.routing import Routes

routes = Routes(
    route
    for part in (
        clips,
        plays,
        references,
        discoveries,
        streams,
        stream_settings,
        events,
        reports,
        billing,
        suggestions,
        tokens,
        service,
    )
    for route in part.routes
)


@routes("GET", "/api/v1/openapi.json", role="customer")
def get_description(live: DaemonSnapshot) -> dict[str, Any]:
    """Read this description of the API and the webhooks."""
    return _description(live.config.http.max_upload_mb)


@cache
def _description(max_upload_mb: int) -> Json:
    return describe(routes, max_upload_mb)
