"""What it costs to get samples from files and from live streams, beside ffmpeg's decoding of the same audio.

python -m benchmarks.decoding FILE… [--streams N]
"""

import argparse
import asyncio
import os
import tempfile
import time
from contextlib import aclosing
from pathlib import Path

from benchmarks.recognition.measure import decode_cpu_s, timed
from benchmarks.scale.processes import memory_mb
from monitor.audio import stream_file
from monitor.base.samples import RATE_HZ
from monitor.base.secrets import Url
from monitor.config.streams import StreamConfig
from monitor.sources.events import Audio
from monitor.sources.reconnecting import ReconnectingSource
from tests.support.icecast import Icecast

_REPEATS = 3  # The least of these is taken, as the one that other programs disturbed least.
_SETTLE_S = 8
_LIVE_S = 20
_MP3_BYTES_PER_S = 16000


def _excerpt(source: Path, seconds: float, target: Path) -> Path:
    timed("ffmpeg", "-v", "error", "-i", source, "-t", str(seconds), "-ar", "44100", "-ac", "2", "-b:a", "128k", target)
    return target


def _decode(path: Path) -> tuple[float, float]:
    """CPU seconds, and seconds of audio."""
    began = time.process_time()
    samples = sum(map(len, stream_file(path)))
    return time.process_time() - began, samples / RATE_HZ


def _compare(path: Path, start_up_s: float) -> float:
    """Print a file's costs, and give ffmpeg's for a second of it."""
    runs = [(*_decode(path), decode_cpu_s(path) - start_up_s) for _ in range(_REPEATS)]
    ours_s, audio_s, theirs_s = map(min, zip(*runs, strict=True))
    print(f"{path.name}: {ours_s / audio_s * 1000:.2f} ms of CPU a second, {ours_s / theirs_s:.2f} times ffmpeg")
    return theirs_s / audio_s


async def _listen(url: str, streams: int, yardstick: float) -> None:
    heard_s = worst_lag_s = 0.0

    async def consume(listener: ReconnectingSource) -> None:
        nonlocal heard_s, worst_lag_s
        async with aclosing(listener.events()) as events:
            async for event in events:
                if isinstance(event, Audio):
                    heard_s, worst_lag_s = heard_s + event.end - event.start, max(worst_lag_s, listener.lag_s)

    before_mb = memory_mb(os.getpid())
    tasks = []
    for number in range(streams):
        tasks.append(asyncio.create_task(consume(ReconnectingSource(StreamConfig(name=str(number), url=Url(url))))))
        await asyncio.sleep(0.02)  # Icecast accepts only a few connections at a time.
    await asyncio.sleep(_SETTLE_S)
    began, heard_s, worst_lag_s = time.process_time(), 0, 0
    await asyncio.sleep(_LIVE_S)
    cost = (time.process_time() - began) / heard_s
    print(
        f"{streams} live streams: {cost * 1000:.2f} ms of CPU a second, {cost / yardstick:.2f} times ffmpeg, "
        f"{(memory_mb(os.getpid()) - before_mb) / streams:.2f} MB each, worst lag {worst_lag_s:.1f} s"
    )
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+", help="the last, of a minute or more, is also sent live as MP3")
    parser.add_argument("--streams", type=int, default=300)
    arguments = parser.parse_args()
    files = [path.absolute() for path in arguments.files]
    with tempfile.TemporaryDirectory() as folder:
        instant = _excerpt(files[0], 0.1, Path(folder, "instant.mp3"))
        start_up_s = min(decode_cpu_s(instant) for _ in range(_REPEATS))
        live = _excerpt(files[-1], 300, Path(folder, "stereo-128k.mp3"))
        *_, yardstick = [_compare(path, start_up_s) for path in [*files, live]]
        if arguments.streams:
            with Icecast() as icecast:
                icecast.send("/live", live.read_bytes(), live.stat().st_size / _MP3_BYTES_PER_S)
                time.sleep(5)  # Icecast needs this much for the burst that each listener gets.
                asyncio.run(_listen(icecast.url("/live"), arguments.streams, yardstick))


if __name__ == "__main__":
    main()
