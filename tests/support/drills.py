"""What can happen to a cluster of three nodes. Each drill leaves all three at work, and returns what it timed."""

import contextlib
import signal
import time

from store.index import Index
from store.journal import Journal
from tests.support.catalogue import write_wav
from tests.support.cluster import LATE
from tests.support.daemon import wait_for

NODES = ("north", "south", "west")


def begin(cluster):
    """With two nodes."""
    for name in NODES[:2]:
        cluster.start_node(name)
    cluster.wait_until_even(*NODES[:2])


def a_node_joins(cluster, name=NODES[2]):
    began = time.time()
    cluster.start_node(name)
    cluster.wait_until_even(*NODES)
    return {"from its start until shares are even, s": time.time() - began}


def a_reference_is_added(cluster):
    file = write_wav(cluster.folder / f"{LATE}.wav", cluster.audio[LATE])
    assert cluster.hub.command("add", file, "--kind", "spot").status == 0
    added_at, number = time.time(), Index(cluster.hub.data).snapshot().find(LATE).number

    def searched_live():
        time.sleep(0.1)
        with Journal(cluster.hub.data) as journal:
            latest = [journal.air.monitored(stream)[-1] for stream in cluster.names]
        return all(span.searched_below > number for span in latest) and latest

    since = max(span.start for span in wait_for(searched_live))
    confirmed_at = cluster.late_known_at = time.time()
    cluster.known.add(LATE)
    return {
        "until every stream is searched for it, s": since - added_at,
        "until the journal says so, s": confirmed_at - added_at,
    }


def the_look_back_ends(cluster):
    """The added reference's earlier airings are found in the nodes' air. It runs at a low priority."""
    began = time.time()
    wait_for(lambda: time.sleep(1) or not cluster.audit(cluster.began_at, cluster.late_known_at).lost, 400)
    return {"waited, s": time.time() - began}


def a_node_is_cut_off(cluster, duration_s):
    began = time.time()
    cluster.gates[NODES[0]].open.clear()
    cluster.wait_until_even(*NODES[1:])
    assert cluster.metric("node_up")[NODES[0]] == 0
    cluster.wait_until_heard(began + duration_s)
    cluster.gates[NODES[0]].open.set()
    healed_at = time.time()
    cluster.wait_until_even(*NODES)
    return {"cut off, s": healed_at - began, "then until shares are even, s": time.time() - healed_at}


def a_server_dies(cluster, duration_s, stream="AIRTALLY_EVENTS"):
    """The one that leads a stream, or its consumer. It comes back at the end."""
    details = wait_for(lambda: cluster.nats.streams().get(stream))
    leader = details.get("consumer_detail", [details])[0]["cluster"].get("leader") or details["cluster"]["leader"]
    number, began = int(leader.removeprefix("nats-")), time.time()
    cluster.nats.kill(number)
    cluster.wait_until_heard(began + 1)
    flowing_at = time.time()
    cluster.wait_until_heard(began + duration_s)
    cluster.nats.start(number)
    cluster.wait_until_even(*NODES)
    return {"until events flow again, s": flowing_at - began}


def the_hub_is_down(cluster, duration_s):
    began = time.time()
    cluster.hub.stop(signal.SIGKILL)
    time.sleep(duration_s)  # The length of the fault, and no wait for anything.
    cluster.hub.start()
    back_at = time.time()
    cluster.wait_until_heard(back_at)
    caught_up_at = time.time()
    cluster.wait_until_even(*NODES)
    return {"down, s": back_at - began, "then until it has caught up, s": caught_up_at - back_at}


def a_node_is_stopped(cluster):
    began = time.time()
    assert cluster.nodes[NODES[1]].stop() == 0
    stopped_at = time.time()
    cluster.wait_until_even(NODES[0], NODES[2])
    assert NODES[1] not in cluster.metric("node_up")
    return {"until it has handed over and ended, s": stopped_at - began}


def a_node_is_killed(cluster):
    """Its streams must show the gap, and its cause."""
    streams, began = cluster.streams_of(NODES[2]), time.time()
    cluster.nodes[NODES[2]].stop(signal.SIGKILL)
    cluster.wait_until_heard(began + 1)
    taken_at = time.time()
    with Journal(cluster.hub.data) as journal:
        gaps = {stream: journal.air.outages(stream, began - 10, began + 1) for stream in streams}
        outages = [journal.air.outages(stream, gap[0].start, taken_at)[0] for stream, gap in gaps.items() if gap]
    assert streams
    assert [outage.cause for outage in outages] == [f"its node {NODES[2]} was lost"] * len(streams)
    return {
        "until all its streams are in the journal again, s": taken_at - began,
        "longest outage, s": max(outage.end - outage.start for outage in outages),
    }


def webhook_faults(cluster):
    """How many of the journal's events never reached the webhook, and how many plays ended more than once."""
    with Journal(cluster.hub.data) as journal:
        events = journal.events.after(0, 1_000_000)
    ended = [event.subject for event in events if event.type == "play.ended"]

    def undelivered():
        return len({event.id for event in events} - {attempt.id for attempt in list(cluster.receiver.attempts)})

    with contextlib.suppress(AssertionError):
        wait_for(lambda: not undelivered(), 60)
    return undelivered(), len(ended) - len(set(ended))
