import asyncio
from contextlib import AsyncExitStack, closing
from functools import partial
from itertools import repeat
from types import SimpleNamespace

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import TestClient, TestServer

from monitor.base import jobs
from monitor.web import downloads
from monitor.web.problems import answer_problems

PIECE, PIECES = bytes(range(256)) * 1000, 100  # More than the sockets between them hold.


@pytest.fixture
async def client(monkeypatch):
    monkeypatch.setattr(jobs, "_AT_ONCE", 1)

    async def handle(request):
        job = partial(repeat, PIECE, PIECES)
        response = asyncio.ensure_future(downloads.download(request, backend, job, "plays", "csv"))
        response.add_done_callback(lambda _: client.ended.set())
        return await response

    app = web.Application(middlewares=[answer_problems])
    app.router.add_get("/api/plays", handle)
    with closing(jobs.Jobs()) as pool:
        backend = SimpleNamespace(jobs=pool)
        async with TestClient(TestServer(app)) as client:
            client.ended = asyncio.Event()
            yield client


async def test_clients_that_stop_reading_hold_up_no_other_and_can_go_on_later(client):
    async with asyncio.timeout(50), AsyncExitStack() as stack:
        answers = [await stack.enter_async_context(client.get("/api/plays")) for _ in range(3)]
        for answer in reversed(answers):
            assert await answer.read() == PIECE * PIECES


async def test_a_client_that_reads_nothing_for_long_is_cut_off_and_can_tell(client, monkeypatch):
    monkeypatch.setattr(downloads, "_STALLED_S", 0.2)
    async with asyncio.timeout(50), client.get("/api/plays") as answer:
        await client.ended.wait()
        with pytest.raises(aiohttp.ClientError):
            await answer.read()
