"""What the recorded air costs: recording it live, searching it again, and cutting clips.

python -m benchmarks.archive BENCH [--streams N] [--seconds S]
"""

import argparse
import shutil
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from benchmarks.recognition.measure import AIRTALLY, decode_cpu_s, timed
from benchmarks.scale.processes import cpu_s
from monitor.archive import Archive
from monitor.archive.clips import write_clip
from monitor.catalogue import Catalogue
from monitor.demo import synth
from tests.support.daemon import Daemon, wait_for
from tests.support.icecast import Icecast
from tests.support.recorded import NOON, received, record

_PROGRAMME_S = 600
_COPIES = 6
_SETTLE_S = 10


def _recording(folder: Path, programme: Path, streams: int, seconds: float) -> None:
    """Two daemons hear the same streams at the same time, and one of them records."""
    with Icecast() as icecast, ExitStack() as stack:
        icecast.send("/live", programme.read_bytes(), _PROGRAMME_S)
        sections = [{"name": f"radio-{number}", "url": icecast.url("/live")} for number in range(streams)]
        daemons = []
        for enabled in False, True:
            home = shutil.copytree(folder / "data", folder / str(enabled) / "data").parent
            daemon = Daemon(home, stream=sections, workers=1, archive={"enabled": enabled})
            daemon.start()
            stack.callback(daemon.stop)
            daemons.append(daemon)
        wait_for(lambda: all(daemon.heard_until(section["name"]) for daemon in daemons for section in sections))
        time.sleep(_SETTLE_S)
        before = [cpu_s(daemon.process.pid) for daemon in daemons]
        time.sleep(seconds)
        off, on = ((cpu_s(d.process.pid) - used) / streams / seconds for d, used in zip(daemons, before, strict=True))
    print(f"a stream costs {off * 1000:.2f} ms of CPU a second, and {on * 1000:.2f} recorded: {on / off - 1:+.1%}")


def _look_back(folder: Path, programme: Path) -> None:
    data, content, start = folder / "data", programme.read_bytes(), NOON
    for _ in range(_COPIES):
        record(data, events := received(content, start))
        start = events[-1].end
    hours = Archive(data).hours_held("radio")
    stored = sum(path.stat().st_size for path in data.rglob("*.air"))
    print(f"an hour takes {stored / hours / 1e6:.1f} MB, {stored / len(content) / _COPIES:.3f} times what was sent")
    config = Daemon(folder, stream=[{"name": "radio", "url": "http://127.0.0.1/"}]).file
    Catalogue(data).add_samples(synth.spot(1, 30), "new", kind="spot")
    ours_s, theirs_s = (
        timed(*AIRTALLY, "rescan", "--config", config)[0] / hours,
        decode_cpu_s(programme) * _COPIES / hours,
    )
    print(f"rescan takes {ours_s:.1f} s of CPU an hour, {ours_s / theirs_s:.1f} times ffmpeg's decoding")
    for length_s in 30, 300, 3000:
        began = time.process_time()
        write_clip(data, "radio", NOON + 1, NOON + 1 + length_s, folder / "clip")
        print(f"a clip of {length_s} s takes {time.process_time() - began:.2f} s of CPU")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bench", type=Path, help="as `python -m benchmarks.recognition build` makes it")
    parser.add_argument("--streams", type=int, default=40)
    parser.add_argument("--seconds", type=float, default=60)
    arguments = parser.parse_args()
    bench = arguments.bench.absolute()
    with tempfile.TemporaryDirectory() as name:
        folder, programme = Path(name), Path(name, "programme.mp3")
        form = ["-t", str(_PROGRAMME_S), "-ar", "44100", "-ac", "2", "-b:a", "128k", "-compression_level", "9"]
        timed("ffmpeg", "-nostdin", "-v", "error", "-i", bench / "scenes" / "ads.mp3", *form, programme)
        timed(*AIRTALLY, "add", bench / "spots", "--kind", "spot", "--data", folder / "data")
        if arguments.streams:
            _recording(folder, programme, arguments.streams, arguments.seconds)
        _look_back(folder, programme)


if __name__ == "__main__":
    main()
