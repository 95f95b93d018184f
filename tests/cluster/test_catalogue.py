import asyncio
import io

import pytest

from monitor.cluster.catalogue import CatalogueFetcher, CataloguePublisher
from monitor.cluster.layout import OBJECTS_STREAM
from monitor.cluster.objects import SharedObjects
from store.errors import AirtallyError
from store.index import Index
from tests.support.index import ONE_SCHEME, SCHEMES, addition, contents, move


async def stored(client):
    return (await client.jetstream().stream_info(OBJECTS_STREAM)).state.messages


async def test_the_catalogue_reaches_a_node_and_old_pieces_are_cleared_out(client, tmp_path):
    index, objects = Index(tmp_path / "hub"), await SharedObjects.open(client)
    publisher, fetcher = CataloguePublisher(tmp_path / "hub"), CatalogueFetcher(tmp_path / "node")
    for name in None, "a", "b", "c":
        if name:
            with index.writer() as writer:
                writer.set_methods(SCHEMES, writer.snapshot.manifest.parts)
                writer.change(add=[addition(name)])
                writer.merge()
        assert not publisher.is_current(objects)
        await publisher.publish(objects)
        await fetcher.fetch(objects)
        assert contents(Index(tmp_path / "node").snapshot()) == contents(index.snapshot())

    await client.jetstream().publish("$O.airtally.C.broken-off", b"a chunk of no object")
    await objects.refresh_listing()
    before = await stored(client)
    await objects.delete_unwanted(publisher.objects)
    assert await stored(client) == before, "a node may still be fetching them"
    await objects.delete_unwanted(publisher.objects)
    assert await stored(client) == 2 * len(publisher.objects), "a chunk and a description each"
    assert publisher.is_current(objects)

    await client.jetstream().purge_stream(OBJECTS_STREAM)
    await objects.refresh_listing()
    assert not publisher.is_current(objects)
    await publisher.publish(objects)
    await CatalogueFetcher(tmp_path / "new").fetch(objects)
    assert contents(Index(tmp_path / "new").snapshot()) == contents(index.snapshot())


async def test_a_new_node_has_the_deep_index_and_every_new_spot_before_the_rest(client, tmp_path):
    index, node, objects = Index(tmp_path / "hub"), Index(tmp_path / "node"), await SharedObjects.open(client)
    publisher, fetcher = CataloguePublisher(tmp_path / "hub"), CatalogueFetcher(tmp_path / "node")
    with index.writer() as writer:
        writer.set_methods(ONE_SCHEME)
        writer.change(add=[addition("rare")])
        move(writer, [0], {})
    for number, name in enumerate(["spot", "newer spot"], 1):
        with index.writer() as writer:
            writer.change(add=[addition(name)])
        await publisher.publish(objects)
        await fetcher.fetch(objects)
        assert bytes(node.snapshot().waveform(number)) == addition(name).fingerprints.waveform
        assert (fetcher.name, fetcher.whole, node.snapshot().sparse_segments) == (publisher.name, False, ())
    await fetcher.fetch(objects)
    assert fetcher.whole and contents(node.snapshot()) == contents(index.snapshot())


async def test_a_download_that_is_cut_is_not_taken_for_whole(client):
    objects = await SharedObjects.open(client)
    await objects.put("large", io.BytesIO(bytes(20 << 20)))
    loop = asyncio.get_running_loop()

    class Cutting(io.BytesIO):
        def write(self, data):
            asyncio.run_coroutine_threadsafe(client.close(), loop).result()
            return super().write(data)

    with pytest.raises(AirtallyError, match="broke off"):
        await objects.download("large", Cutting())
