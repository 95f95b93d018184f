"""Two stations whose air holds unknown spots, and what discovery made of it."""

import pytest

from monitor.catalogue import Catalogue
from monitor.config import Config
from monitor.daemon.air_store import air_store_of
from monitor.demo import synth
from monitor.discovery.rounds import catch_up
from tests.support.catalogue import Synthetic
from tests.support.programme import Programme
from tests.support.recorded import NOON, Live, received, record


@pytest.fixture(scope="session")
def discovered(catalogue, tmp_path_factory):
    """`often` airs three times. `twice` is a voice over a catalogued song, which also lies under other talk."""
    data = catalogue.copy(tmp_path_factory.mktemp("discovered"))
    Catalogue(data).add_samples(synth.song(130, 40), "bed")
    often, twice, once = synth.spot(101, 8), synth.spot(102, 12, bed=130), synth.spot(103, 12, bed=130)
    playlists = {"one": (often, "spot-2", twice, often), "two": (once, "spot-2", often, synth.voice(104, 4), twice)}
    for number, (stream, items) in enumerate(playlists.items()):
        talk = [synth.voice(110 + 2 * number + end, 4) for end in range(2)]
        air = received(Programme(catalogue, talk[0], *items, talk[1]).mp3, NOON + 1000 * number)
        record(data, air, stream)
        Live(data, stream).hear(air).stop()
    catch_up(Config(data=data), air_store_of(Config(data=data)))
    return Synthetic(data, {"often": often, "twice": twice})
