"""`[[notify]]`, against a real mail server and an HTTP receiver on loopback."""

import asyncio
import email
import email.policy
import json
import time
from contextlib import asynccontextmanager
from types import SimpleNamespace

import pytest
from aiohttp import web
from aiosmtpd.smtp import SMTP

from monitor.config import load_config
from monitor.config.webhooks import DEFAULT_EVENTS
from monitor.delivery.dispatcher import Dispatcher
from monitor.delivery.notices import notice
from monitor.delivery.queues import declare_queues
from monitor.delivery.receivers import senders_of
from monitor.ledger import AirLog
from monitor.runtime.journal_thread import JournalThread
from store.errors import UsageError
from store.index.records import Reference
from store.journal import Journal
from tests.support.cli import airtally
from tests.support.daemon import wait_for
from tests.support.journal import EVERYTHING, SONG, air
from tests.support.receiver import Receiver


@pytest.fixture
async def chat():
    """It takes Apprise's `json://`."""
    chat = SimpleNamespace(messages=[], status=200, refused=0)

    async def take(request):
        if chat.status == 200:
            chat.messages.append(await request.json())
        chat.refused += chat.status != 200
        return web.Response(status=chat.status)

    app = web.Application()
    app.router.add_post("/{key}", take)
    await (runner := web.AppRunner(app)).setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    chat.url = f"json://127.0.0.1:{runner.addresses[0][1]}/s3cr3t-key"
    chat.titles = lambda: [message["title"] for message in chat.messages]
    yield chat
    await runner.cleanup()


@pytest.fixture
def journal(tmp_path):
    with Journal(tmp_path) as journal:
        journal.streams.declare("radio", "Europe/Paris")
        yield journal


def configured(folder, *sections, table="notify"):
    lines = [line for s in sections for line in (f"[[{table}]]", *(f"{k} = {json.dumps(v)}" for k, v in s.items()))]
    (folder / "config.toml").write_text("\n".join(['data = "."', *lines]))
    return load_config(folder / "config.toml")


@asynccontextmanager
async def notifying(folder, table="notify", **section):
    config = configured(folder, {"retry_s": 0.05, **section}, table=table)
    with Journal(folder) as journal, JournalThread(journal) as journal_thread:
        declare_queues(journal, config.receivers)
        async with Dispatcher(journal_thread.call) as dispatcher:
            await dispatcher.set_senders(senders_of(config))
            yield


def until(condition):
    return asyncio.to_thread(wait_for, condition)


def go_down(journal, stream, ago_s, cause="reset"):
    """Returns since when."""
    since = time.time() - ago_s
    AirLog(journal).heard(stream, since - 1, since, EVERYTHING)
    AirLog(journal).down(stream, cause)
    return since


def come_up(journal, stream, at):
    AirLog(journal).heard(stream, at, at + 1, EVERYTHING)


async def test_an_alarm_and_its_recovery_reach_a_mail_server(tmp_path, journal):
    mails = []

    class Handler:
        async def handle_DATA(self, server, session, envelope):
            mails.append((envelope.rcpt_tos, email.message_from_bytes(envelope.content, policy=email.policy.default)))
            return "250 OK"

    server = await asyncio.get_running_loop().create_server(lambda: SMTP(Handler(), hostname="mail"), "127.0.0.1", 0)
    port = server.sockets[0].getsockname()[1]
    url = f"mailto://127.0.0.1:{port}?from=airtally@example.org&to=oncall@example.org"
    async with server, notifying(tmp_path, url=url):
        since = go_down(journal, "radio", 200, "<b>déjà</b>\r\nBcc: more")
        await until(lambda: mails)
        come_up(journal, "radio", since + 125)
        await until(lambda: len(mails) == 2)
    assert [(to, mail["Subject"]) for to, mail in mails] == [
        (["oncall@example.org"], "radio is down"),
        (["oncall@example.org"], "radio is back"),
    ]
    alarm, recovery = (mail.get_body().get_content() for _, mail in mails)
    assert {mail.get_content_type() for _, mail in mails} == {"text/plain"}
    assert "Cause: <b>déjà</b> Bcc: more" in alarm
    assert "It lasted 2 min 5 s" in recovery


async def test_a_blip_wakes_nobody_and_a_recovery_follows_only_an_alarm(tmp_path, journal, chat):
    earlier = go_down(journal, "before", 5000)
    async with notifying(tmp_path, url=chat.url, after_s=600):
        come_up(journal, "before", earlier + 4000)
        blip = go_down(journal, "radio", 30)
        AirLog(journal).impairment("radio", "hiss", blip - 700, "noise")  # The held alarm does not delay this one.
        await until(lambda: chat.messages)
        come_up(journal, "radio", blip + 20)
        AirLog(journal).impairment("radio", "hiss", blip + 25, None)
        await until(lambda: len(chat.messages) >= 2 and not list(journal.outbox.deliveries()))
    assert chat.titles() == ["radio carries only hiss", "The hiss on radio is over"]
    assert [message["type"] for message in chat.messages] == ["failure", "success"]


async def test_a_held_alarm_outlasts_a_restart_and_is_sent_when_it_is_due(tmp_path, journal, chat):
    async with notifying(tmp_path, url=chat.url, after_s=600):
        since = go_down(journal, "radio", 598.5)
        await until(lambda: chat.messages or list(journal.outbox.deliveries()))
    async with notifying(tmp_path, url=chat.url, after_s=600):
        await until(lambda: chat.messages)
        assert time.time() >= since + 599.9
    assert chat.titles() == ["radio is down"]


async def test_messages_wait_in_order_while_the_service_fails_and_no_key_is_shown(tmp_path, journal, chat, caplog):
    chat.status = 500
    async with notifying(tmp_path, url=chat.url):
        come_up(journal, "radio", go_down(journal, "radio", 200) + 100)
        await until(lambda: chat.refused >= 2)
        listed = airtally("deliveries", "--data", tmp_path, "--format", "jsonl")
        chat.status = 200
        await until(lambda: len(chat.messages) == 2)
    assert chat.titles() == ["radio is down", "radio is back"]
    assert "500" in listed.rows[0]["error"]
    assert "s3cr3t" not in json.dumps(listed.rows) + caplog.text


async def test_plays_are_sent_only_if_named_and_their_text_mentions_nobody(tmp_path, journal, chat):
    async with notifying(tmp_path, url=chat.url, events=["play.ended"], kinds=["spot"]):
        air(journal, "radio", SONG, 1_780_000_000)
        air(journal, "radio", Reference("a", "spot", 30, {"title": "{x} @everyone"}), 1_780_001_000, 12)
        await until(lambda: chat.messages)
    assert chat.titles() == ["radio played {x} @\u200beveryone"]
    assert "It was not heard whole." in chat.messages[0]["message"]


async def test_check_sends_a_test(tmp_path, chat):
    (tmp_path / "team.url").write_text(f"\ufeff{chat.url}\r\n", "utf-8")
    configured(tmp_path, {"url_file": "team.url"})
    options = "--config", tmp_path / "config.toml", "--test-event", "--format", "jsonl"
    outcome = await asyncio.to_thread(airtally, "check", *options)
    assert [(row["name"], row["ok"]) for row in outcome.rows if row["what"] == "notify"] == [("team", True)]
    assert chat.titles() == ["airtally can reach you here"]


@pytest.mark.parametrize(
    ("sections", "complaint"),
    [
        ([{}], "give either url or url_file"),
        ([{"url": "s3cr3t@example.org"}], "should look like mailto://"),
        ([{"url": "nosuch://s3cr3t/s3cr3t"}], "Apprise cannot use the url"),
        ([{"url": "tgram://s3cr3t/1"}], "Apprise cannot use the url"),
        ([{"url": "json://127.0.0.1/a json://127.0.0.1/b"}], "a [[notify]] section of its own"),
        ([{"url": "json://127.0.0.1/a"}] * 2, "a name of its own"),
        ([{"url": "json://127.0.0.1", "events": ["stream.up"]}], "only after 'stream.down'"),
    ],
)
def test_a_bad_section_is_refused_without_its_secret(tmp_path, caplog, sections, complaint):
    with pytest.raises(UsageError) as raised:
        senders_of(configured(tmp_path, *sections))
    assert complaint in str(raised.value)
    assert "s3cr3t" not in str(raised.value) + caplog.text


@pytest.mark.parametrize("named", [False, True])
async def test_a_webhook_gets_a_newer_type_of_event_only_if_it_names_it(tmp_path, journal, named):
    events = {"events": [*DEFAULT_EVENTS, "hiss.started"]} if named else {}
    with Receiver() as receiver:
        async with notifying(tmp_path, "webhook", **receiver.section(**events)):
            AirLog(journal).impairment("radio", "hiss", time.time(), "noise")
            go_down(journal, "radio", 1)
            await until(lambda: receiver.events("stream.down"))
        assert [event["type"] for event in receiver.events()] == ["hiss.started"] * named + ["stream.down"]


@pytest.mark.parametrize(
    ("status", "title"),
    [
        ("final", "A play on radio was amended: Sale"),
        ("false", "radio did not play Sale after all"),
        ("retracted", "radio did not play Sale after all"),
    ],
)
def test_an_amendment_that_withdraws_a_play_says_so(status, title):
    event = {"type": "play.amended", "data": {"stream": "radio", "title": "Sale", "status": status}}
    assert notice(json.dumps(event).encode()).title == title
