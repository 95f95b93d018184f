"""The real daemon on a sound card that records in real time."""

import time

from monitor.base.samples import RATE_HZ
from tests.support.catalogue import write_wav
from tests.support.daemon import Daemon, instant, wait_for
from tests.support.pulse import PacedCard


def test_a_card_that_is_unplugged_is_an_outage_and_then_gives_true_times_again(folder, catalogue, receiver):
    streams = [{"name": f"in-{n}", "device": "studio", "channels": [n], "retry_s": 0.1} for n in (1, 2)]
    spot = write_wav(folder / "spot.wav", catalogue.audio["spot-2"])
    with PacedCard() as card:
        card.plug_in()
        with Daemon(folder, card.env, stream=streams, webhook=[receiver.section()]) as daemon:
            wait_for(lambda: daemon.heard_until("in-1") and daemon.heard_until("in-2"))
            plugged_at = time.time()
            card.unplug()
            unplugged_at = time.time()
            wait_for(lambda: len(receiver.events("stream.down")) == 2)
            card.plug_in()
            wait_for(lambda: len(receiver.events("stream.up")) == 2)
            earliest_start = time.time()
            card.play(spot)
            latest_start = time.time() - len(catalogue.audio["spot-2"]) / RATE_HZ
            wait_for(lambda: len(receiver.events("play.ended")) == 2)

    for name in "in-1", "in-2":
        (play,) = daemon.plays(name)
        assert (play["reference"], play["complete"], play["interrupted"]) == ("spot-2", True, False)
        assert earliest_start - 2 <= instant(play["start"]) <= latest_start + 2
        outage = daemon.outages(name)[0]
        assert "unplugged" in outage.cause and plugged_at - 2 <= outage.start <= unplugged_at + 2
