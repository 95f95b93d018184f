"""The OpenAPI document, derived from the routes' own annotations and docstrings."""

import inspect
import re
from collections.abc import Sequence
from http import HTTPStatus
from importlib.metadata import version
from typing import Any

import msgspec

from monitor.web.api.payloads import EVENTS, PLAY_FIELDS
from monitor.web.problems import PROBLEM_JSON, ProblemDetails
from monitor.web.routing import Input, Instant, Route

Json = dict[str, Any]

_ABOUT = (
    "Which known recording played, on which stream, from when to when. Send the token as `Authorization: Bearer "
    "TOKEN`. A list comes as `items`; while its `next_cursor` is not null, pass that as `cursor` for the next page. "
    "Unknown parameters are refused, and errors are `application/problem+json`. A request's `x-role` is the lowest "
    "role that may make it, where `customer` is a viewer whose token is limited to advertisers, labels or streams."
)
_DELIVERY = (
    "Sent as Standard Webhooks prescribes, at least once, and in order for each play. It is tried again until it is "
    "answered with 2xx."
)
_WEBHOOK_HEADERS = {
    "webhook-id": "The same in every attempt at one event.",
    "webhook-timestamp": "When this attempt was made, in seconds since 1970.",
    "webhook-signature": "`v1,` and the base64 of the HMAC-SHA256 of `ID.TIMESTAMP.BODY` under the webhook's secret.",
}
_BINARY = {"type": "string", "format": "binary"}


def describe(routes: Sequence[Route], max_upload_mb: int) -> Json:
    schemas = _Schemas()
    paths: dict[str, Json] = {}
    for route in routes:
        paths.setdefault(route.path, {})[route.method.lower()] = _operation(route, schemas, max_upload_mb)
    paths["/healthz"]["get"]["security"] = []
    paths["/api/v1/events"]["get"]["parameters"].append(
        {"name": "Last-Event-ID", "in": "header", "schema": {"type": "integer", "minimum": 0}}
    )
    webhooks = {name: {"post": _webhook(name, summary, schemas.of(data))} for name, (summary, data) in EVENTS.items()}
    for record in "PlayData", "AmendedPlay":
        for field, meaning in PLAY_FIELDS.items():
            schemas.named[record]["properties"][field]["description"] = meaning
    return {
        "openapi": "3.1.0",
        "info": {"title": "airtally", "version": version("airtally"), "description": _ABOUT},
        "security": [{"token": []}],
        "paths": paths,
        "webhooks": webhooks,
        "components": {"schemas": schemas.named, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    }


class _Schemas:
    def __init__(self) -> None:
        self.named: dict[str, Json] = {}

    def of(self, kind: Any) -> Json:
        (schema,), named = msgspec.json.schema_components([kind], ref_template="#/components/schemas/{name}")
        self.named |= named
        return schema

    def fields(self, kind: Any) -> dict[str, Json]:
        """The schema of each of a query's parameters. A URL has no null: a parameter is left out."""
        fields = {}
        for name, schema in msgspec.json.schema(kind)["$defs"][kind.__name__]["properties"].items():
            default = schema.pop("default", None)
            fields[name] = next((choice for choice in schema.get("anyOf", ()) if choice.get("type") != "null"), schema)
            if default:
                fields[name]["default"] = default
        return fields


def _operation(route: Route, schemas: _Schemas, max_upload_mb: int) -> Json:
    summary, _, description = (inspect.getdoc(route.handler) or "").partition("\n\n")
    steps = re.findall(r"{(\w+)}", route.path)
    query = schemas.fields(route.hints.get("query", Input))
    required = [
        field.encode_name for field in msgspec.structs.fields(route.hints.get("query", Input)) if field.required
    ]
    operation: Json = {
        "operationId": route.handler.__name__,
        "tags": [route.handler.__module__.rpartition(".")[2]],
        "x-role": route.role,
        "summary": summary,
        "description": description.replace("\n", " "),
        "parameters": [
            *({"name": s, "in": "path", "required": True, "schema": schemas.of(route.hints[s])} for s in steps),
            *(
                {"name": name, "in": "query", "required": name in required, "schema": schema}
                | {"description": schema.get("description", "")}
                for name, schema in query.items()
            ),
        ],
    }
    errors = {400, 401, 503, *route.errors, *([404] if steps else []), 403}
    if "body" in route.hints:
        errors.add(413)
        operation["requestBody"] = {"required": True, "content": _json(schemas.of(route.hints["body"]))}
    if route.upload:
        errors |= {408, 413, 422}
        form = {"type": "object", "properties": {"file": _BINARY, **query}, "required": ["file"]}
        operation["requestBody"] = {
            "required": True,
            "description": f"{route.upload} At most {max_upload_mb} MB.",
            "content": {
                "application/octet-stream": {"schema": _BINARY},
                "multipart/form-data": {"schema": form | {"additionalProperties": False}},
            },
        }
    result = route.hints["return"]
    answers = route.answers or ({204: ()} if result is type(None) else {200: result})
    contents = {
        status: _content(answer if isinstance(answer, tuple) else (answer,), schemas)
        for status, answer in answers.items()
    }
    contents |= {status: {PROBLEM_JSON: {"schema": schemas.of(ProblemDetails)}} for status in sorted(errors)}
    operation["responses"] = {
        str(status): {"description": HTTPStatus(status).phrase, "content": content}
        for status, content in contents.items()
    }
    return operation


def _content(forms: tuple[Any, ...], schemas: _Schemas) -> Json:
    content: Json = {}
    for form in forms:
        content |= {form: {}} if isinstance(form, str) else _json(schemas.of(form))
    return content


def _webhook(name: str, summary: str, data: Json) -> Json:
    properties = {"type": {"const": name}, "timestamp": msgspec.json.schema(Instant), "data": data}
    return {
        "summary": summary,
        "description": _DELIVERY,
        "security": [],
        "parameters": [
            {"name": header, "in": "header", "required": True, "description": meaning, "schema": {"type": "string"}}
            for header, meaning in _WEBHOOK_HEADERS.items()
        ],
        "requestBody": {
            "required": True,
            "content": _json({"type": "object", "properties": properties, "required": list(properties)}),
        },
        "responses": {"2XX": {"description": "The event was received."}, "410": {"description": "Do not try again."}},
    }


def _json(schema: Json) -> Json:
    return {"application/json": {"schema": schema}}
