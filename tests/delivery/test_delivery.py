import asyncio
import socket
import threading
import time
from contextlib import asynccontextmanager
from dataclasses import replace
from email.utils import formatdate

import msgspec
import pytest

from monitor.base.secrets import typed
from monitor.config.webhooks import WebhookConfig
from monitor.delivery.dispatcher import Dispatcher
from monitor.delivery.sender import Sender
from monitor.ledger import AirLog, Corrections
from monitor.runtime.journal_thread import JournalThread
from store.errors import UsageError
from store.journal import Journal
from tests.support.cli import airtally
from tests.support.daemon import wait_for
from tests.support.journal import SONG, SPOT, air
from tests.support.receiver import Receiver


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        yield receiver


@pytest.fixture
def journal(tmp_path):
    with Journal(tmp_path) as journal:
        yield journal


def sender(section):
    return Sender(msgspec.convert(section, WebhookConfig, dec_hook=typed))


@asynccontextmanager
async def delivering(folder, *sections):
    senders = [sender(section) for section in sections]
    with Journal(folder) as journal, JournalThread(journal) as journal_thread:
        journal.outbox.set_webhooks([each.config.name for each in senders])
        async with Dispatcher(journal_thread.call) as dispatcher:
            await dispatcher.set_senders(senders)
            yield


def raise_play(journal, id, stream="one", kind="music", at=None):
    with journal.transaction():
        for type in "play.started", "play.ended":
            journal.events.add(type, at or time.time(), stream, kind, id, {"id": id})


def until(condition):
    return asyncio.to_thread(wait_for, condition)


def deliveries(folder, *options):
    return airtally("deliveries", "--data", folder, "--format", "jsonl", *options)


async def test_a_refused_event_is_retried_under_its_id_and_holds_back_only_its_own_play(tmp_path, journal, receiver):
    receiver.answers["/hook"] = lambda event: 500 if event["data"]["id"] == "a" else 200
    async with delivering(tmp_path, receiver.section()):
        raise_play(journal, "a")
        await until(lambda: len(receiver.attempts) >= 3)
        raise_play(journal, "b")
        await until(lambda: len(receiver.events(id="b")) == 2)
        refused = [attempt for attempt in receiver.attempts if attempt.status == 500]
        assert {(attempt.id, attempt.event["type"]) for attempt in refused} == {(refused[0].id, "play.started")}
        assert refused[2].at - refused[1].at >= 0.15
        first, second = (
            row for row in deliveries(tmp_path).rows if row["id"] in {e.id for e in journal.events.after(0, 2)}
        )
        assert (first["id"], first["state"], first["error"], second["attempts"]) == (
            refused[0].id,
            "pending",
            "HTTP 500",
            0,
        )
        receiver.answers.clear()
        await until(lambda: not list(journal.outbox.deliveries()))
    assert [event["type"] for event in receiver.events(id="a")] == ["play.started", "play.ended"]
    assert deliveries(tmp_path).rows == []


async def test_a_slow_receiver_delays_no_other_and_times_out(tmp_path, journal, receiver):
    release = threading.Event()
    receiver.answers["/slow"] = lambda _: release.wait(60) and 200
    sections = receiver.section("/slow", timeout_s=600), receiver.section("/slow", name="impatient", timeout_s=0.2)
    async with delivering(tmp_path, *sections, receiver.section()):
        raise_play(journal, "a")
        await until(lambda: len(receiver.events()) == 2)
        await until(lambda: "no answer within 0.2 s" in {delivery.error for delivery in journal.outbox.deliveries()})
        release.set()
        await until(lambda: not list(journal.outbox.deliveries()))


@pytest.mark.parametrize("header", [lambda: "1", lambda: formatdate(time.time() + 2, usegmt=True)])
async def test_retry_after_holds_back_every_event(tmp_path, journal, receiver, header):
    receiver.answers["/hook"] = lambda _: 200 if receiver.attempts else (429, {"Retry-After": header()})
    async with delivering(tmp_path, receiver.section()):
        raise_play(journal, "a")
        await until(lambda: any(delivery.error for delivery in journal.outbox.deliveries()) or receiver.events())
        raise_play(journal, "b")
        await until(lambda: len(receiver.events()) == 4)
    assert receiver.attempts[1].at - receiver.attempts[0].at >= 0.99


async def test_a_redirect_is_not_followed(tmp_path, journal, receiver):
    receiver.answers["/hook"] = lambda _: (307, {"Location": receiver.url("/elsewhere")})
    async with delivering(tmp_path, receiver.section()):
        raise_play(journal, "a")
        await until(lambda: len(receiver.attempts) >= 2)
    assert {attempt.path for attempt in receiver.attempts} == {"/hook"}


async def test_410_stops_the_webhook_until_its_deliveries_are_sent_again(tmp_path, journal, receiver):
    receiver.answers["/hook"] = lambda _: 410
    async with delivering(tmp_path, receiver.section(name="gone"), receiver.section("/witness")):
        raise_play(journal, "a")
        await until(lambda: journal.outbox.backlog("gone").failed)
        raise_play(journal, "b")
        await until(lambda: len(receiver.events(path="/witness")) == 4 and journal.outbox.backlog("gone").pending == 3)
        assert sum(attempt.path == "/hook" for attempt in receiver.attempts) == 1
        assert [row["error"] for row in deliveries(tmp_path, "--state", "failed").rows] == ["HTTP 410"]
        receiver.answers.clear()
        assert deliveries(tmp_path, "--resend", "--webhook", "gone").stderr.startswith("4 queued")
        await until(lambda: len(receiver.events()) == 4)
    assert [event["type"] for event in receiver.events(id="a")] == ["play.started", "play.ended"]


async def test_an_event_that_is_refused_for_too_long_fails_and_can_be_discarded(tmp_path, journal, receiver):
    receiver.answers["/hook"] = lambda _: 500
    async with delivering(tmp_path, receiver.section(name="hook")):
        raise_play(journal, "a", at=time.time() - 73 * 3600)
        await until(lambda: journal.outbox.backlog("hook").failed == 2)
    first, second = deliveries(tmp_path).rows
    assert deliveries(tmp_path, "--discard").status == 2
    assert "did you mean 'hook'?" in deliveries(tmp_path, "--webhook", "hok").stderr
    assert "msg_none" in deliveries(tmp_path, "--discard", first["id"], "msg_none").stderr
    assert deliveries(tmp_path, "--discard", first["id"]).status == 0
    assert deliveries(tmp_path).rows == [second]


async def test_a_days_backlog_waits_on_disk_and_arrives_in_order_after_a_restart(tmp_path, journal):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with Receiver() as receiver:
            section = receiver.section(name="hook")
            async with delivering(tmp_path, section | {"url": f"http://127.0.0.1:{closed.getsockname()[1]}/"}):
                with journal.transaction():
                    for number in range(150):
                        for type in "play.started", "play.ended":
                            data = {"id": str(number)}
                            journal.events.add(type, time.time() - 86400, "one", "music", str(number), data)
                await until(lambda: sum(bool(delivery.error) for delivery in journal.outbox.deliveries()) == 150)
            async with delivering(tmp_path, section):
                await until(lambda: len(receiver.events()) == 300)
    for number in range(150):
        assert [event["type"] for event in receiver.events(id=str(number))] == ["play.started", "play.ended"]
    assert len(receiver.attempts) == 300


async def test_filters_choose_by_event_stream_and_kind(tmp_path, journal, receiver):
    filters = {"/ends": {"events": ["play.ended"]}, "/two": {"streams": ["two"]}, "/spots": {"kinds": ["spot"]}}
    async with delivering(tmp_path, *(receiver.section(path, **only) for path, only in filters.items())):
        raise_play(journal, "a", "one", "spot")
        raise_play(journal, "b", "two", "music")
        journal.events.add("stream.down", time.time(), "two", None, "two", {"id": "-"})
        await until(lambda: len(receiver.attempts) >= 8)
    got = {path: sorted(f"{e['data']['id']} {e['type']}" for e in receiver.events(path=path)) for path in filters}
    assert got == {
        "/ends": ["a play.ended", "b play.ended"],
        "/two": ["- stream.down", "b play.ended", "b play.started"],
        "/spots": ["- stream.down", "a play.ended", "a play.started"],
    }


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"secret": "my password"}, "must be whsec_ and then base64"),
        ({"secret": "whsec_"}, "must be whsec_ and then base64"),
        ({"secret_file": "/absent/secret"}, "cannot read /absent/secret: No such file"),
        ({"secret": "whsec_abcd", "ca_file": "/absent/ca.pem"}, "cannot use /absent/ca.pem: No such file"),
    ],
)
def test_an_unusable_secret_is_named_but_not_shown(settings, message):
    with pytest.raises(UsageError, match=message) as raised:
        sender({"url": "http://127.0.0.1/", **settings})
    assert "my password" not in str(raised.value)


async def test_a_webhook_with_a_scope_gets_its_own_plays_and_learns_of_one_that_it_loses(tmp_path, journal, receiver):
    own = replace(SPOT, metadata={**SPOT.metadata, "rate": "950"})
    rival = replace(SPOT, id="rival", metadata={"advertiser": "Rivalco"})
    async with delivering(tmp_path, receiver.section() | {"advertisers": ["ACME"], "streams": ["one"]}):
        air(journal, "one", rival, 1000), air(journal, "one", SONG, 2000), air(journal, "two", own, 3000)
        AirLog(journal).down("one", "connection refused")
        play = air(journal, "one", own, 4000)
        Corrections(journal).reassign(play.id, rival, "it was Rivalco's")
        await until(lambda: len(receiver.events()) == 3 and not list(journal.outbox.deliveries()))
    told = [(event["type"], event["data"]["status"], event["data"]["revision"]) for event in receiver.events()]
    assert told == [("play.started", "open", 1), ("play.ended", "final", 1), ("play.amended", "false", 2)]
    assert all(event["data"]["metadata"] == SPOT.metadata for event in receiver.events(id=play.id))
    assert "rival" not in str(receiver.events()).lower()


async def test_narrowing_a_scope_holds_back_what_was_queued_before(tmp_path, journal, receiver):
    section = receiver.section() | {"name": "hook"}
    journal.outbox.set_webhooks(["hook"])
    air(journal, "one", SONG, 1000), air(journal, "one", SPOT, 2000)
    journal.outbox.collect("hook", lambda _: True)
    async with delivering(tmp_path, section | {"advertisers": ["Acme"]}):
        await until(lambda: not list(journal.outbox.deliveries()))
    assert [event["data"]["reference"] for event in receiver.events()] == [SPOT.id, SPOT.id]
