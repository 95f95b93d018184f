"""Keys in a webhook's URL, and the secrets that sign."""

import base64
import json
import sqlite3
from contextlib import closing

import msgspec
import pytest

from monitor.base.secrets import typed
from monitor.config import load_config
from monitor.config.webhooks import WebhookConfig
from monitor.delivery.queues import declare_queues
from monitor.delivery.sender import Sender
from store.errors import UsageError
from store.journal import Journal
from store.journal.schema import MIGRATIONS
from tests.support.cli import airtally
from tests.support.receiver import SECRET, Receiver

KEY = "Xk3_9fQ-a7Lm2_Zp8Rt-4Vb1nD"
OTHER_SECRET = "whsec_" + base64.b64encode(bytes(range(32))).decode()


def webhook(**section):
    return msgspec.convert({"secret": SECRET} | section, WebhookConfig, dec_hook=typed)


@pytest.mark.parametrize(
    ("section", "stored_name"),
    [
        ({"url": f"https://joe:pw@a.example/ok/{KEY}?t=1"}, f"https://a.example/ok/{KEY}"),
        ({"url": f"https://a.example/{KEY}/aBcDeFgHiJkLmNoPqRsT"}, f"https://a.example/{KEY}/***"),
        ({"url": "https://a.example/x?mail=joe@b.example"}, "https://***"),
        ({"url": "https://a.example/x", "name": "https://b.example/named"}, "https://b.example/named"),
        ({"url": f"https://a.example/{KEY}", "name": "billing"}, "billing"),
    ],
)
def test_an_old_journal_loses_its_keys_and_keeps_each_queue(tmp_path, section, stored_name):
    cause = f"https://radio.example/{KEY}: HTTP 403"
    body = msgspec.json.encode({"type": "stream.down", "data": {"stream": "Küste", "cause": cause}})
    with closing(sqlite3.connect(tmp_path / "journal.sqlite")) as old, old:
        old.executescript(MIGRATIONS[0] + "PRAGMA user_version = 1")
        old.execute("INSERT INTO faults VALUES (1, 0, NULL, ?, 1)", [cause])
        for number in 1, 2:
            old.execute("INSERT INTO events VALUES (?, 'msg', 'stream.down', 0, 'Küste', NULL, 's', ?)", [number, body])
        old.execute("INSERT INTO webhooks VALUES (?, 1)", [stored_name])
        old.execute("INSERT INTO deliveries VALUES (?, 1, 's', 'pending', 1, 0, ?)", [stored_name, cause])
    config = webhook(**section)
    with Journal(tmp_path) as journal:
        for _ in "first start", "second start":
            declare_queues(journal, [config])
        journal.outbox.collect(config.name, lambda _: True)
        deliveries = list(journal.outbox.deliveries())
        assert KEY not in "".join(journal.database._connection.iterdump())
    assert [(each.webhook, each.event.number) for each in deliveries] == [(config.name, 1), (config.name, 2)]
    assert json.loads(deliveries[0].event.body)["data"] == {"stream": "Küste", "cause": deliveries[0].error}
    assert deliveries[0].error.endswith(": HTTP 403") and KEY not in deliveries[0].error


@pytest.mark.parametrize("secrets", [f"{SECRET} {OTHER_SECRET}", f"{OTHER_SECRET}\r\n{SECRET}\r\n"])
async def test_a_receiver_that_knows_either_of_two_secrets_accepts_the_event(secrets):
    with Receiver() as receiver:
        async with Sender(webhook(url=receiver.url(), secret=secrets)) as sender:
            assert await sender.send("msg_1", b'{"type": "test"}') is None
        assert [attempt.event for attempt in receiver.attempts] == [{"type": "test"}]


@pytest.mark.parametrize(("secret", "warned"), [("whsec_YQ==", True), (SECRET, False)])
def test_check_warns_of_a_short_secret(tmp_path, secret, warned):
    (file := tmp_path / "config.toml").write_text(f'[[webhook]]\nurl = "http://127.0.0.1/"\nsecret = "{secret}"')
    outcome = airtally("check", "--config", file)
    assert (outcome.status, "shorter than 24 bytes" in outcome.stderr) == (0, warned)


def test_secrets_and_urls_can_come_from_the_environment(tmp_path, monkeypatch):
    (file := tmp_path / "config.toml").write_text('[[webhook]]\nurl = {env = "HOOK"}\nsecret = {env = "HOOK_SECRET"}')
    monkeypatch.setenv("HOOK", f"https://a.example/{KEY}")
    with pytest.raises(UsageError, match="secret: the environment variable HOOK_SECRET is not set"):
        load_config(file)
    monkeypatch.setenv("HOOK_SECRET", SECRET)
    assert load_config(file).webhooks == (webhook(url=f"https://a.example/{KEY}"),)
