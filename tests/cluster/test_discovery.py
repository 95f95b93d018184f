from contextlib import ExitStack

from store.journal import Journal
from tests.support.catalogue import write_wav
from tests.support.cluster import Node
from tests.support.daemon import Daemon, wait_for
from tests.support.receiver import Receiver


def test_the_hub_discovers_finds_and_bills_in_air_that_lies_on_a_node(nats, discovered, tmp_path, monkeypatch):
    monkeypatch.setattr("monitor.cluster.air._PART_BYTES", 20_000)  # The commands' questions then go in parts.
    data = discovered.copy(tmp_path / "hub" / "data")
    with Journal(data) as journal:
        for table in "discoveries", "discovery_words", "repeats", "compared":
            journal.database.execute(f"DELETE FROM {table}")
    node = Node(tmp_path / "node", servers=nats.urls, name="node")
    (node.data / "node").mkdir(parents=True)
    (data / "air").rename(node.data / "node" / "air")
    with ExitStack() as stack:
        receiver = stack.enter_context(Receiver())
        settings = {"archive": {"days": 36_500, "discover_every_s": 1}, "cluster": {"servers": nats.urls, "lease_s": 4}}
        hook = receiver.section() | {"events": ["discovery.found"]}
        hub = stack.enter_context(Daemon(tmp_path / "hub", webhook=[hook], **settings))
        stack.enter_context(node)
        wait_for(lambda: len(receiver.events()) == 2, 150)
        often = hub.api("discoveries")["items"][0]
        found = hub.command("find", write_wav(tmp_path / "clip.wav", discovered.audio["often"]), "--format", "jsonl")
        billed = hub.command("discover", "accept", often["id"], "--format", "jsonl")
    assert often["id"] in [event["data"]["id"] for event in receiver.events()]
    for airings in often["airings"], found.rows, billed.rows:
        assert [airing["stream"] for airing in airings] == ["one", "one", "two"]
