"""The real daemon on one core, with many live streams of 128 kb/s stereo MP3 served from another.

It records the air, with discovery off.
"""

import argparse
import asyncio
import os
import socket
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import aiohttp
from aiohttp import web

from benchmarks.recognition.measure import timed
from benchmarks.scale.growth import Figures
from benchmarks.scale.processes import cpu_s, memory_mb, on_cores

_BYTES_PER_S = 16_000
_PIECE_BYTES = 4000
_FEW_STREAMS = 10
_SETTLE_S = 15
_START_WITHIN_S = 180
_SCENE_S = 600
_SCENES = ("t1-clean.flac", "t5-speech.flac", "ads.mp3", "negatives.flac")


@dataclass(frozen=True)
class _Load:
    start_s: float
    core_share: float
    memory_mb: float
    worst_lag_s: float


def live_streams(bench: Path, data: Path, streams: int, seconds: float) -> Figures:
    """The daemon gets the catalogue in `data`. Its journal and its recorded air are kept elsewhere, and deleted."""
    sound = _programme(bench)
    many = _load(sound, data, streams, seconds)
    few = _load(sound, data, _FEW_STREAMS, 5)  # It runs second, so that its start compiles nothing.
    return {
        "live: listening after, s": few.start_s,
        "live: streams run": streams,
        "live: worst lag, s": many.worst_lag_s,
        "live: share of the core": many.core_share,
        "live: CPU for a stream's second, ms": 1000 * many.core_share / streams,
        "live: streams a full core": streams / many.core_share,
        "live: MB a further stream": (many.memory_mb - few.memory_mb) / (streams - _FEW_STREAMS),
    }


def _programme(bench: Path) -> bytes:
    """Songs, talk over songs, spots and unknown audio. Each stream joins it at a point of its own."""
    inputs = [part for scene in _SCENES for part in ("-t", str(_SCENE_S), "-i", bench / "scenes" / scene)]
    joined = ["-filter_complex", f"concat=n={len(_SCENES)}:v=0:a=1", "-ar", "44100", "-ac", "2", "-b:a", "128k"]
    return timed("ffmpeg", "-nostdin", "-v", "error", *inputs, *joined, "-f", "mp3", "-")[1]


def _load(sound: bytes, catalogue: Path, streams: int, seconds: float) -> _Load:
    with tempfile.TemporaryDirectory(dir=catalogue.parent) as folder:
        (data := Path(folder, "data")).mkdir()
        for part in "index", "audio":
            if (catalogue / part).exists():
                (data / part).symlink_to(catalogue / part)
        return asyncio.run(_monitor(sound, data, streams, seconds))


async def _monitor(sound: bytes, data: Path, streams: int, seconds: float) -> _Load:
    async def broadcast(request: web.Request) -> web.StreamResponse:
        response = web.StreamResponse(headers={"Content-Type": "audio/mpeg"})
        at, due = int(request.match_info["number"]) * len(sound) // streams, time.monotonic() - 2
        with suppress(ConnectionError):
            await response.prepare(request)
            while True:
                await response.write(piece := sound[at : at + _PIECE_BYTES])
                at, due = (at + len(piece)) % len(sound), due + len(piece) / _BYTES_PER_S
                await asyncio.sleep(due - time.monotonic())
        return response

    app = web.Application()
    app.router.add_get("/{number}", broadcast)
    runner = web.AppRunner(app, shutdown_timeout=1)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, backlog=streams).start()
    config, port = _write_config(data, runner.addresses[0][1], streams)
    cores = os.sched_getaffinity(0)
    started = time.monotonic()
    daemon = await asyncio.create_subprocess_exec(*on_cores([max(cores)], "run", "--config", config))
    os.sched_setaffinity(0, cores - {max(cores)} or cores)
    try:
        async with aiohttp.ClientSession(f"http://127.0.0.1:{port}") as client:
            while not await _all_up(client, data):
                if daemon.returncode is not None or time.monotonic() - started > _START_WITHIN_S:
                    raise SystemExit(f"the daemon did not come up with {streams} streams")
                await asyncio.sleep(0.2)
            start_s = time.monotonic() - started
            await asyncio.sleep(_SETTLE_S)
            began, began_cpu_s, lags_s = time.monotonic(), cpu_s(daemon.pid), []
            while time.monotonic() - began < seconds:
                await asyncio.sleep(2)
                lags_s += [
                    each["lag_s"] if each["state"] != "down" else seconds for each in await _states(client, data)
                ]
            share = (cpu_s(daemon.pid) - began_cpu_s) / (time.monotonic() - began)
            return _Load(start_s, share, memory_mb(daemon.pid), max(lags_s))
    finally:
        os.sched_setaffinity(0, cores)
        with suppress(ProcessLookupError):
            daemon.terminate()
        await daemon.wait()
        await runner.cleanup()


def _write_config(data: Path, station_port: int, streams: int) -> tuple[Path, int]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    lines = [f'data = "{data.name}"', "workers = 1", 'log_level = "warning"', "[http]", f'listen = "127.0.0.1:{port}"']
    lines += ["[archive]", "discover = false"]
    for number in range(streams):
        lines += ["[[stream]]", f'name = "{number}"', f'url = "http://127.0.0.1:{station_port}/{number}"']
    config = data.with_name("live.toml")
    config.write_text("\n".join(lines))
    return config, port


async def _states(client: aiohttp.ClientSession, data: Path) -> list[dict]:
    headers = {"Authorization": f"Bearer {(data / 'token').read_text().strip()}"}
    async with client.get("/api/v1/streams", headers=headers, raise_for_status=True) as response:
        return (await response.json())["items"]


async def _all_up(client: aiohttp.ClientSession, data: Path) -> bool:
    try:
        return all(each["state"] in ("up", "silent") for each in await _states(client, data))
    except (FileNotFoundError, aiohttp.ClientConnectionError):
        return False


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scale.live", description=__doc__)
    parser.add_argument("bench", type=Path, help="from `python -m benchmarks.recognition build`")
    parser.add_argument(
        "data", type=Path, help="a data folder with the benchmark's references; only its catalogue is used"
    )
    parser.add_argument("--streams", type=int, default=400)
    parser.add_argument("--seconds", type=float, default=40, help="for which to watch them")
    arguments = parser.parse_args()
    if arguments.streams <= _FEW_STREAMS:
        parser.error(f"--streams must be above {_FEW_STREAMS}")
    if not (arguments.data / "index").is_dir():
        parser.error(f"there is no catalogue in {arguments.data}")
    figures = live_streams(arguments.bench.resolve(), arguments.data.resolve(), arguments.streams, arguments.seconds)
    for name, value in figures.items():
        print(f"{name}: {round(value, 2)}")


if __name__ == "__main__":
    main()
