"""A hub and a node at work, on the servers that the manual describes."""

import ssl
import time
from pathlib import Path

import nats as client_library
import pytest
from nats.aio.msg import Msg

from monitor.archive import Archive
from monitor.base.instants import rfc3339
from monitor.cluster import protocol, tickets
from monitor.cluster.link import until
from tests.support.cluster import Node
from tests.support.daemon import Daemon, instant, wait_for
from tests.support.nats import Nats
from tests.support.programme import Programme
from tests.support.recorded import edges_s
from tests.support.station import Station

CONFIG = Path(__file__).parents[2] / "docs/nats.conf"


@pytest.fixture
def servers(tmp_path, certificate):
    def files(number):
        local = f'server_name: nats-{number}\nHUB_PASSWORD: "hub-hunter2"\nNODE_PASSWORD: "node-hunter2"\n'
        (tmp_path / f"local-{number}.conf").write_text(local)
        keys = dict.fromkeys(["/etc/nats/server.pem", "/etc/nats/server.key", "/etc/nats/ca.pem"], certificate)
        return keys | {"local.conf": f"local-{number}.conf"}

    servers = Nats(tmp_path, 3)
    servers.use(CONFIG.read_text(), files)
    with servers:
        yield servers


def section(servers, certificate, user):
    urls = [url.replace("nats", "tls") for url in servers.urls]
    return {"servers": urls, "ca_file": certificate, "username": user, "password": f"{user}-hunter2"}


async def forbidden_to_a_node(servers, certificate, subjects):
    """Those of the subjects that a node may not publish to. The server answers in order, so the last marks the end."""
    errors = []

    async def note(error):
        errors.append(str(error))

    login = {"user": "node", "password": "node-hunter2", "tls": ssl.create_default_context(cafile=certificate)}
    async with await client_library.connect(servers.urls[0], error_cb=note, connect_timeout=60, **login) as client:
        for subject in *subjects, "the.end":
            await client.publish(subject, b"{}")
        await until(lambda: errors and "the.end" in errors[-1], 60)
    return [each for each in subjects if any(f'violation for publish to "{each.lower()}"' in e for e in errors)]


def replies(stream, consumer):
    """Where a consumer takes acknowledgements and flow control: in the first form, and in that of NATS 2.14 on."""
    origins = "", "_.ACCHASH1.", "domain.ACCHASH1."
    acknowledgements = [f"$JS.ACK.{origin}{stream}.{consumer}.2.7.9.1780000000000000000.0" for origin in origins]
    return acknowledgements, [f"$JS.FC.{origin}{stream}.{consumer}.AbCd" for origin in origins]


async def test_a_node_may_answer_only_for_its_tickets_and_the_catalogue_in_each_form_of_subject(servers, certificate):
    renewals, _ = replies(protocol.TICKETS_STREAM, protocol.TICKETS_CONSUMER)
    _, flow_control = replies("OBJ_airtally", "reader")
    others = [subject for subjects in replies(protocol.EVENTS_STREAM, "hub") for subject in subjects]
    others += "$KV.airtally.plan", "$JS.API.STREAM.DELETE.AIRTALLY_EVENTS"
    assert await forbidden_to_a_node(servers, certificate, [*renewals, *flow_control, *others]) == others


async def test_a_ticket_is_read_alike_from_each_form_of_subject():
    subjects, _ = replies(protocol.TICKETS_STREAM, protocol.TICKETS_CONSUMER)

    class Queue:
        async def fetch(self, *_):
            return [Msg(None, reply=subject, data=b"queue radio") for subject in subjects]

    drawn = await tickets.draw(Queue(), len(subjects), 0)
    assert drawn == [tickets.Ticket("queue", "radio", (1_780_000_000, 9), subject) for subject in subjects]


def test_a_node_records_and_the_hub_has_its_clips(tmp_path, catalogue, certificate, servers):
    programme = Programme(catalogue, 5, "spot-2", 200)
    (tmp_path / "hub").mkdir()
    catalogue.copy(tmp_path / "hub/data")
    with Station() as station:
        tied = {"name": "a tuner.*", "url": programme.on(station, "/tuner").url + "?key=hunter2", "node": "studio"}
        free = {"name": "radio", "url": programme.on(station, "/radio").url}
        cluster = section(servers, certificate, "hub") | {"lease_s": 4}
        with (
            Daemon(tmp_path / "hub", cluster=cluster, stream=[tied, free]) as hub,
            Node(tmp_path / "node", name="studio", **section(servers, certificate, "node")) as node,
        ):
            (play,) = wait_for(lambda: time.sleep(0.3) or hub.plays(tied["name"]))
            start, end = instant(play["start"]), instant(play["end"])
            assert {(s["name"], s["node"]) for s in hub.api("streams")["items"]} == {
                ("a tuner.*", "studio"),
                ("radio", "studio"),
            }

            stretch = ["--from", rfc3339(start - 4, None), "--to", rfc3339(end, None)]
            assert hub.command("clip", "--stream", tied["name"], *stretch, "-o", tmp_path / "air.wav").status == 0
            assert edges_s(tmp_path / "air.wav", catalogue.audio["spot-2"]) == pytest.approx((4, 0), abs=0.5)
            assert hub.command("check", "--no-streams").status == 0
            wait_for(
                lambda: time.sleep(0.3) or 'archive_held_hours{stream="radio"} 0.0\n' not in hub.get("/metrics")[1]
            )

            hub.reload(stream=[tied])
            wait_for(lambda: node.logged("streams changed")[-1]["left"])
            wait_for(lambda: Archive(hub.data).spans(tied["name"], start, end) == [(start, end)])
            before = "--from", rfc3339(start - 4.5, None), "--to", rfc3339(start - 4, None)
            assert hub.command("hold", "--stream", "radio", "--stream", tied["name"], *before).status == 0
            wait_for(lambda: Archive(hub.data).holds(tied["name"], start - 4.5, start - 4.1))
            assert node.stop() == 0
            assert hub.command("clip", play["id"], "-o", tmp_path / "spot.wav").status == 0
            assert edges_s(tmp_path / "spot.wav", catalogue.audio["spot-2"]) == pytest.approx((0, 0), abs=0.5)
            gone = hub.command("clip", "--stream", "radio", "--from", "2020-01-01", "--to", "2020-01-01")
            assert "not held by any node that is running" in gone.stderr
    assert not [line for line in hub.lines + node.lines if "hunter2" in line or "violation" in line]
