import json
from typing import get_args

import jsonschema_rs
import schemathesis
from hypothesis import Phase, given, settings
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from monitor.config import Config
from monitor.discovery.rounds import catch_up
from monitor.ledger import AirLog
from monitor.web.api.index import routes
from store.journal.records import EventType, Impairment
from tests.support.listening import stream_config
from tests.support.recorded import NOON
from tests.support.words import put_on_air, sound

CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]


def test_the_running_server_keeps_to_its_description(own_site):
    schema = schemathesis.openapi.from_dict(own_site.get("/api/v1/openapi.json"))
    schema.validate()
    known = {"id": [*own_site.plays[:2], "song-1", "spot-1"], "name": ["paris"]}
    operations = [result.ok() for result in schema.get_all_operations()]
    assert len(operations) == len(routes)

    def ask(case):
        if case.path == "/api/v1/events":
            case.query = {**(case.query or {}), "follow": "false"}
        if case.path == "/api/v1/stream-trials" and "://" in str(case.body):  # It would connect to that address.
            return
        headers = {"Authorization": f"Bearer {own_site.token}"}
        case.call_and_validate(own_site.url, headers=headers, checks=CHECKS, timeout=200)

    for operation in sorted(operations, key=lambda operation: operation.method == "delete"):
        modes = [operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode]
        for strategy in modes[: 2 if operation.query or operation.body else 1]:
            settings(max_examples=6, phases=[Phase.generate])(given(case=strategy)(ask))()
        for step in operation.path_parameters if operation.method == "get" else ():
            for value in known.get(step.name, ()):
                ask(operation.Case(path_parameters={step.name: value}))


def test_each_webhook_is_as_described(own_site):
    own_site.ask("POST", f"/api/v1/plays/{own_site.plays[0]}/corrections", json={"action": "mark_false", "reason": "x"})
    for impairment in get_args(Impairment):
        AirLog(own_site.journal).impairment("paris", impairment, 1_780_000_000, "a test")
        AirLog(own_site.journal).impairment("paris", impairment, 1_780_000_100, None)
    programme, spot = sound("programme", 100), sound("spot", 20)
    put_on_air(own_site.config.data, "fm", NOON, programme, 30, programme[::-1], spot, *[sound("loop", 10)] * 30)
    put_on_air(own_site.config.data, "web", NOON, programme, 30, programme[::-1], 400, spot)
    twin = stream_config("http://127.0.0.1/", name="web", same_as="fm")
    catch_up(Config(data=own_site.config.data, streams=(twin,)), own_site.air)
    document = own_site.get("/api/v1/openapi.json")
    assert tuple(document["webhooks"]) == get_args(EventType)
    events = own_site.journal.events.after(0)
    assert {event.type for event in events} == set(document["webhooks"]) - {"play.retracted"}
    for event in events:
        schema = document["webhooks"][event.type]["post"]["requestBody"]["content"]["application/json"]["schema"]
        body = json.loads(event.body)
        jsonschema_rs.validate(schema | {"components": document["components"]}, body, validate_formats=True)
        described = document["components"]["schemas"][schema["properties"]["data"]["$ref"].rpartition("/")[2]]
        assert described["properties"].keys() == body["data"].keys()
