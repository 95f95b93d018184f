"""Running the demo: the stations and the receiver in this process, and the real commands beside it."""

import asyncio
import contextlib
import signal
import sys
import tempfile
from collections.abc import AsyncIterator
from functools import partial
from pathlib import Path

import msgspec
from aiohttp import web

from monitor.config.webhooks import DEFAULT_EVENTS
from monitor.demo.programme import STATIONS, write_catalogue
from monitor.demo.receiver import Receiver
from monitor.demo.stations import broadcast
from store.errors import AirtallyError

_STOP_S = 20


async def run_demo(seconds: float | None) -> None:
    """Until `seconds` after the stations have gone on the air, or a signal."""
    loop, task = asyncio.get_running_loop(), asyncio.current_task()
    assert task

    def stop() -> None:
        if not task.cancelling():  # A second Ctrl-C must not cut the cleaning up short.
            task.cancel()

    def say(line: str) -> None:
        try:
            print(line, flush=True)
        except BrokenPipeError:
            stop()

    for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
        loop.add_signal_handler(number, stop)
    with contextlib.suppress(asyncio.CancelledError), tempfile.TemporaryDirectory(prefix="airtally-demo-") as name:
        folder, receiver, on_air = Path(name), Receiver(say), asyncio.Event()
        async with _local_server(receiver, on_air) as url:
            (folder / "config.toml").write_text(_config(url, receiver.secret))
            _note("Synthesising songs and spots, and adding them. The first run also compiles, which takes a moment.")
            async with _command(folder, "run") as daemon:  # First, so that it compiles while the catalogue is made.
                await _add(folder)
                async for entry in _log(daemon):
                    if entry["event"] == "listening":
                        token = (folder / "data" / "token").read_text().strip()
                        say(f"Dashboard: {entry['url']}/?token={token}")
                    elif entry["event"] == "catalogue loaded" and entry["references"] and not on_air.is_set():
                        on_air.set()
                        _note(f"{len(STATIONS)} stations are on the air, and verified webhooks follow. Ctrl-C ends it.")
                        if seconds is not None:
                            loop.call_later(seconds, stop)


def _config(url: str, secret: str) -> str:
    patience = "silence_s = 8\ntimeout_s = 120\n"  # The stations say nothing until the catalogue is in use.
    streams = "".join(f'[[stream]]\nname = "{name}"\nurl = "{url}/{name}.mp3"\n{patience}' for name in STATIONS)
    hook = f'[[webhook]]\nname = "demo"\nurl = "{url}/hook"\nsecret = "{secret}"\n'
    events = f"events = {[*DEFAULT_EVENTS, 'discovery.found']}\n"
    return f'workers = 1\n[archive]\ndiscover_every_s = 10\n[http]\nlisten = "127.0.0.1:0"\n{streams}{hook}{events}'


@contextlib.asynccontextmanager
async def _local_server(receiver: Receiver, on_air: asyncio.Event) -> AsyncIterator[str]:
    app = web.Application()
    app.router.add_post("/hook", receiver.receive)
    app.router.add_get(f"/{{station:{'|'.join(STATIONS)}}}.mp3", partial(broadcast, on_air))
    runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.1)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        yield f"http://127.0.0.1:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()


@contextlib.asynccontextmanager
async def _command(folder: Path, *arguments: str) -> AsyncIterator[asyncio.subprocess.Process]:
    """`airtally`, with the demo's config. It is stopped when the context ends."""
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", "monitor", *arguments, "--config", str(folder / "config.toml")),
        stdout=asyncio.subprocess.DEVNULL,
        stderr=asyncio.subprocess.PIPE,
    )
    try:
        yield process
    finally:
        with contextlib.suppress(ProcessLookupError):
            process.terminate()
        try:
            await asyncio.wait_for(process.communicate(), _STOP_S)
        except TimeoutError:
            process.kill()


async def _add(folder: Path) -> None:
    references, sheet = folder / "references", folder / "metadata.csv"
    write_catalogue(references, sheet)  # Not in a thread, which Ctrl-C would leave writing into a deleted folder.
    async with _command(folder, "add", str(references), "--metadata", str(sheet)) as adding:
        _, said = await adding.communicate()
        if adding.returncode:
            raise AirtallyError(f"the demo's catalogue could not be made: {said.decode().strip()}")


async def _log(daemon: asyncio.subprocess.Process) -> AsyncIterator[dict[str, str]]:
    """The daemon's log, of which only errors are shown. It must not end."""
    assert daemon.stderr
    async for line in daemon.stderr:
        entry = msgspec.json.decode(line) if line.startswith(b"{") else {"level": "error", "event": ""}
        if entry["level"] == "error":
            _note(line.decode().rstrip())
        yield entry
    raise AirtallyError("the demo's daemon has stopped")


def _note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
