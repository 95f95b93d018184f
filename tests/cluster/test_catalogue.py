import asyncio
import io

import pytest

from monitor.cluster.catalogue import Fetcher, Shipper
from monitor.cluster.layout import OBJECTS_STREAM
from monitor.cluster.shelf import Shelf
from store.errors import AirtallyError
from store.index import Index
from tests.support.index import SCHEMES, addition, contents


async def stored(client):
    return (await client.jetstream().stream_info(OBJECTS_STREAM)).state.messages


async def test_the_catalogue_reaches_a_node_and_old_pieces_are_cleared_out(client, tmp_path):
    index, shelf = Index(tmp_path / "hub"), await Shelf.open(client)
    shipper, fetcher = Shipper(tmp_path / "hub"), Fetcher(tmp_path / "node")
    for name in None, "a", "b", "c":
        if name:
            with index.writer() as writer:
                writer.set_methods(SCHEMES, writer.snapshot.manifest.parts)
                writer.change(add=[addition(name)])
                writer.merge()
        assert not shipper.is_current(shelf)
        await shipper.ship(shelf)
        await fetcher.fetch(shelf)
        assert contents(Index(tmp_path / "node").snapshot()) == contents(index.snapshot())

    await client.jetstream().publish("$O.airtally.C.broken-off", b"a chunk of no object")
    await shelf.take_stock()
    before = await stored(client)
    await shelf.clear_out(shipper.objects)
    assert await stored(client) == before, "a node may still be fetching them"
    await shelf.clear_out(shipper.objects)
    assert await stored(client) == 2 * len(shipper.objects), "a chunk and a description each"
    assert shipper.is_current(shelf)

    await client.jetstream().purge_stream(OBJECTS_STREAM)
    await shelf.take_stock()
    assert not shipper.is_current(shelf)
    await shipper.ship(shelf)
    await Fetcher(tmp_path / "new").fetch(shelf)
    assert contents(Index(tmp_path / "new").snapshot()) == contents(index.snapshot())


async def test_a_download_that_is_cut_is_not_taken_for_whole(client):
    shelf = await Shelf.open(client)
    await shelf.put("large", io.BytesIO(bytes(20 << 20)))
    loop = asyncio.get_running_loop()

    class Cutting(io.BytesIO):
        def write(self, data):
            asyncio.run_coroutine_threadsafe(client.close(), loop).result()
            return super().write(data)

    with pytest.raises(AirtallyError, match="broke off"):
        await shelf.download("large", Cutting())
