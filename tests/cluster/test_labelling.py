import pytest

from monitor.demo import synth
from store.journal import Journal
from tests.support.cluster import Node
from tests.support.daemon import Daemon, wait_for
from tests.support.encoding import live_mp3
from tests.support.journal import monitor
from tests.support.recorded import NOON, received, record


def test_a_node_labels_the_earlier_air_that_it_holds(nats, catalogue, tmp_path, monkeypatch):
    monkeypatch.setattr("os.nice", lambda _: 0)
    data, node = catalogue.copy(tmp_path / "data"), Node(tmp_path / "node", servers=nats.urls, name="node")
    (held := node.data / "node").mkdir(parents=True)
    record(held, received(live_mp3(synth.song(300, 20))))
    with Journal(data) as journal:
        monitor(journal, "radio", NOON, NOON + 20)
    settings = {"archive": {"days": 36_500}, "cluster": {"servers": nats.urls, "lease_s": 4}}
    with Daemon(tmp_path, **settings) as hub, node:

        def labels():
            assert hub.command("rescan", "--label").status == 0
            return hub.command("report", "content", "--detail", "--format", "jsonl").rows

        (row,) = wait_for(labels)
    assert (row["content"], row["seconds"]) == ("music", pytest.approx(20, abs=0.5))
