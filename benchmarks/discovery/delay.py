"""How long after a new spot's second airing a webhook hears of it, from a daemon with the default settings.

    python -m benchmarks.discovery.delay     # in real time: a quarter of an hour

A live stream airs a new spot every 45 s. By turns, its first airing lies an hour back and two days back.
"""

import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from benchmarks.recognition.measure import AIRTALLY, timed
from monitor.base.samples import Samples
from monitor.catalogue import Catalogue
from monitor.demo import synth
from tests.support.daemon import Daemon, instant, wait_for
from tests.support.encoding import live_mp3
from tests.support.receiver import Receiver
from tests.support.station import Station

_SPOTS, _SPOT_S, _TALK_S, _LAST_TALK_S = 12, 15, 30, 420
_AGES_S = {"recent": 3600, "old": 2 * 86_400}


def _mp3(numbers: range, first_voice: int, last_talk_s: float) -> bytes:
    parts: list[Samples] = []
    for number in numbers:
        parts += [synth.voice(first_voice + number, _TALK_S), synth.spot(number, _SPOT_S)]
    return live_mp3(np.concatenate([*parts, synth.voice(first_voice + _SPOTS, last_talk_s)]))


def main(folder: Path) -> None:
    Catalogue(folder / "data").add_samples(synth.song(1, 20), "any")
    for turn, (stream, age_s) in enumerate(_AGES_S.items()):
        (folder / "old.mp3").write_bytes(_mp3(range(turn, _SPOTS, len(_AGES_S)), 100 * (turn + 1), _TALK_S))
        start = datetime.fromtimestamp(int(time.time()) - age_s, UTC).isoformat()
        entered = "--record", "--stream", stream, "--start", start, "--data", folder / "data"
        timed(*AIRTALLY, "scan", folder / "old.mp3", *entered)
    with Station() as station, Receiver() as receiver:
        seconds = _SPOTS * (_SPOT_S + _TALK_S) + _LAST_TALK_S
        streams = [{"name": "live", "url": station.mount("/live", _mp3(range(_SPOTS), 900, _LAST_TALK_S), seconds).url}]
        with Daemon(folder, stream=streams, webhook=[receiver.section(events=["discovery.found"])]):
            wait_for(lambda: len(receiver.attempts) >= _SPOTS, seconds)
    for stream in _AGES_S:
        found = [each for each in receiver.attempts if stream in each.event["data"]["streams"]]
        delays_s = sorted(round(each.at - instant(each.event["data"]["airings"][-1]["end"])) for each in found)
        print(f"first aired in {stream} air: {delays_s} s after the end of the second airing")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
