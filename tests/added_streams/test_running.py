"""Added streams under a real daemon, and under a hub with a node."""

import contextlib

import pytest

from monitor.pipeline.messages import PAUSED
from store.journal import Journal
from tests.support.cluster import Node
from tests.support.daemon import Daemon, wait_for
from tests.support.nats import Nats
from tests.support.programme import Programme
from tests.support.station import Station


@pytest.mark.parametrize("clustered", [False, True])
def test_an_imported_stream_is_heard_retagged_without_a_break_and_paused(tmp_path, catalogue, clustered):
    catalogue.copy(tmp_path / "data")
    with contextlib.ExitStack() as stack:
        mount = Programme(catalogue, 2, "spot-2", 2).on(stack.enter_context(Station()), "/live", repeat=True)
        nats = clustered and stack.enter_context(Nats(tmp_path / "nats"))
        daemon = stack.enter_context(Daemon(tmp_path, **{"cluster": {"servers": nats.urls}} if nats else {}))
        if nats:
            node = Node(tmp_path / "node", servers=nats.urls)
            node.start(wait=False)
            stack.push(node)

        def import_sheet(text):
            (tmp_path / "sheet.csv").write_text(text)
            assert daemon.command("streams", "import", tmp_path / "sheet.csv").status == 0

        def last_cause():
            with Journal(daemon.data) as journal:
                return (fault := journal.air.last_fault("radio")) and fault.cause

        import_sheet(f"name,url\nradio,{mount.url}\n")
        wait_for(lambda: daemon.heard_until("radio"), 300)
        import_sheet("name,market,days\nradio,Paris,30\n")
        retagged_at = daemon.heard_until("radio")
        wait_for(lambda: daemon.heard_until("radio") > retagged_at + 2)
        assert len(mount.requests) == 1 and daemon.api("streams/radio")["tags"] == {"market": "Paris"}
        import_sheet("name,paused\nradio,yes\n")
        wait_for(lambda: last_cause() == PAUSED)
        assert daemon.api("streams")["items"] == []
