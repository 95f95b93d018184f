"""From a node's spool to the hub's journal."""

import asyncio
import contextlib
import secrets
import shutil
import time

import pytest

from monitor.base.secrets import Url
from monitor.base.task_groups import ungrouped
from monitor.cluster import protocol
from monitor.cluster.hub import Hub
from monitor.cluster.inbox import Inbox
from monitor.cluster.link import Link, RefusedError, until
from monitor.cluster.protocol import MessageBatch, NewerVersionError
from monitor.cluster.spool import RESERVE_FILE, Spool
from monitor.config import Config
from monitor.config.cluster import ClusterConfig
from monitor.pipeline.messages import Down, Heard, Titled
from monitor.runtime.journal_thread import JournalThread
from monitor.runtime.status_board import StatusBoard
from store.errors import DiskFullError
from store.journal import Journal, reserve
from tests.support.journal import events


@contextlib.asynccontextmanager
async def hub(nats, data):
    config = Config(data=data, cluster=ClusterConfig(servers=(Url(nats.urls[0]),)))
    with Journal(data) as journal, JournalThread(journal) as journal_thread, ungrouped():
        async with Hub(config, config.cluster, StatusBoard(), journal_thread.call) as running:
            await until(lambda: not running.troubles(), 120)
            yield running


async def publish(client, *batches):
    for batch in batches:
        await client.jetstream().publish(protocol.EVENTS_SUBJECT, batch)


async def drained(client):
    async with asyncio.timeout(120):
        while (await client.jetstream().stream_info(protocol.EVENTS_STREAM)).state.messages:  # noqa: ASYNC110
            await asyncio.sleep(0.05)


async def test_the_spool_outlives_its_process_and_keeps_the_order(client, tmp_path):
    titles = [Titled("radio", at, secrets.token_hex(100_000)) for at in range(12)]
    for half in titles[:6], titles[6:]:
        with contextlib.closing(Spool(tmp_path, "id", "name")) as spool:
            spool.submit(half)
            await spool.store()
    with contextlib.closing(Spool(tmp_path, "id", "name")) as spool:
        await spool.send(client)
        assert len(spool) == 0
    batches = await Inbox(client).read()
    assert len(batches) > 2, "they are too large for one message each"
    assert [message for batch in batches for message in batch.messages] == titles


async def test_on_a_full_disk_the_spool_draws_on_its_reserve_and_then_holds_the_rest_in_memory(
    client, tmp_path, monkeypatch
):
    reserve_bytes, file, full = 1 << 18, tmp_path / RESERVE_FILE, False
    monkeypatch.setattr(reserve, "_MOST_BYTES", reserve_bytes)
    disk = shutil.disk_usage(tmp_path)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: disk._replace(free=0) if full else disk)
    titles = [Titled("radio", at, secrets.token_hex(85_000)) for at in range(4)]

    class Disk:
        """While it is full, LMDB's own limit stands in for one that has only the room that the reserve has given up."""

        def __getattr__(self, name):
            return getattr(environment, name)

        def begin(self, **options):
            environment.set_mapsize(used + reserve_bytes - file.stat().st_size if full else 1 << 30)
            return environment.begin(**options)

    async def store(title):
        spool.submit([title])
        await spool.store()

    with contextlib.closing(Spool(tmp_path, "id", "name")) as spool:
        environment, spool._environment = spool._environment, Disk()
        await store(titles[0])
        assert file.stat().st_blocks * 512 >= reserve_bytes
        full, used = True, (tmp_path / "spool.mdb").stat().st_size
        await store(titles[1])
        assert 0.5 * reserve_bytes < file.stat().st_size < 0.7 * reserve_bytes
        await store(titles[2])
        with pytest.raises(DiskFullError, match=r"spool\.mdb: the disk is full"):
            await store(titles[3])
        full = False
        await spool.store()
        assert file.stat().st_size == reserve_bytes
        await spool.send(client)
    assert [message for batch in await Inbox(client).read() for message in batch.messages] == titles


async def test_what_a_crashed_server_had_acknowledged_is_sent_again_until_it_must_be_on_disk(
    nats, client, tmp_path, monkeypatch
):
    async def sent_on_a_new_connection(spool):
        await client.jetstream().purge_stream(protocol.EVENTS_STREAM)  # As a power cut loses what was not synced.
        async with Link(ClusterConfig(servers=(Url(nats.urls[0]),)), "test").connection() as new:
            for _ in range(2):
                await spool.send(new)
        assert len(spool) == 0
        return [message.title for batch in await Inbox(client).read() for message in batch.messages]

    with contextlib.closing(Spool(tmp_path, "id", "name")) as spool:
        spool.submit([Titled("radio", 0, "one")])
        await spool.store()
        assert await sent_on_a_new_connection(spool) == await sent_on_a_new_connection(spool) == ["one"]
        monkeypatch.setattr("monitor.cluster.spool._KEPT_AFTER_SENDING_S", 0)
        assert await sent_on_a_new_connection(spool) == ["one"]
        spool.submit([Titled("radio", 1, "two")])
        await spool.store()
        assert await sent_on_a_new_connection(spool) == ["two"]
    with contextlib.closing(Spool(tmp_path, "id", "name")) as spool:
        assert await sent_on_a_new_connection(spool) == []


async def test_a_batch_that_comes_again_is_not_entered_again(nats, client, tmp_path):
    now = time.time()
    told = [
        Heard("radio", now - 9, now - 8, 0, None, 0),
        Down("radio", "503"),
        Heard("radio", now - 2, now, 0, None, 0),
    ]
    batches = [
        protocol.encode(MessageBatch("life", n, "id", "name", now, [message])) for n, message in enumerate(told, 1)
    ]
    for sent in [*batches, b"rubbish", batches[1]], batches[:2]:
        await publish(client, *sent)
        async with hub(nats, tmp_path):
            await drained(client)
    with Journal(tmp_path) as journal:
        assert [event["type"] for event in events(journal)] == ["stream.down", "stream.up"]


async def test_a_batch_of_a_newer_release_waits_for_the_upgrade(client):
    await publish(client, bytes([protocol.VERSION + 1]) + protocol.encode({})[1:])
    with pytest.raises(NewerVersionError, match="upgrade"):
        await Inbox(client).read()


async def test_a_second_hub_is_refused(nats, tmp_path):
    async with hub(nats, tmp_path / "first"):
        with pytest.raises(RefusedError, match="another hub"):
            async with hub(nats, tmp_path / "second"):
                await asyncio.sleep(60)
