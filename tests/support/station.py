"""A radio station on loopback whose faults a test can script."""

import asyncio
import random
import threading

from aiohttp import web

from monitor.sources.timebase import Timebase

_TICK_S = 0.2
_TITLE_INTERVAL_BYTES = 4000


class Mount:
    """A live stream of `data`, which must have a constant bit rate. It goes on whether or not anyone listens.

    The first listener finds it `burst_s` into the audio. Each gets the last `burst_s` at once, as from Icecast.
    `rate` is how fast the sender's clock runs. `titles` maps seconds of the audio to now-playing texts.

    Set `fault` at any time, or give `faults`, which maps seconds of the audio to the fault from then on:
    None, "drop" (close, and answer 503), "stall" (send nothing, then catch up), "skip" (send nothing, and never
    catch up), "trickle" (a quarter of the speed), "rubbish" or "page" (close, and answer with a web page).
    A connection meets each of `faults` at its second of the audio, even if this process is held up past its end.
    """

    def __init__(self, timebase, data, duration_s, burst_s=2, rate=1, titles=None, faults=None, repeat=False):
        self._timebase, self._data, self._bytes_per_s = timebase, data, len(data) / duration_s
        self._burst_s, self._rate, self._repeat = burst_s, rate, repeat
        self._titles, self._faults = titles or {}, faults or {}
        self.url = None
        self.fault = None
        self.started_at = None
        """When second 0 of the audio aired, once somebody has connected."""
        self.requests = []
        """The time of each request."""

    def aired_at(self, position_s):
        return self.started_at + position_s / self._rate

    @property
    def position_s(self):
        return 0 if self.started_at is None else (self._timebase.now() - self.started_at) * self._rate

    async def serve(self, request):
        self.requests.append(self._timebase.now())
        if self.started_at is None:
            self.started_at = self._timebase.now() - self._burst_s / self._rate
        reached_s = self.position_s
        if self._fault(reached_s) == "drop":
            raise web.HTTPServiceUnavailable
        if self._fault(reached_s) == "page":
            return web.Response(text="<!DOCTYPE html><title>Back soon</title>", content_type="audio/mpeg")
        woven = bool(self._titles) and request.headers.get("Icy-MetaData") == "1"
        headers = {"Content-Type": "audio/mpeg"} | ({"icy-metaint": str(_TITLE_INTERVAL_BYTES)} if woven else {})
        response = web.StreamResponse(headers=headers)
        await response.prepare(request)
        at, sent = max(0, int((reached_s - self._burst_s - _TICK_S) * self._bytes_per_s)), 0
        while (fault := self._fault(reached_s)) not in ("drop", "page"):
            reached_s = min([self.position_s, *(change_s for change_s in self._faults if change_s > reached_s)])
            end = int(reached_s * self._bytes_per_s)
            if fault in ("stall", "trickle"):
                end = min(end, at + int(_TICK_S * self._bytes_per_s / 4) * (fault == "trickle"))
            chunk = random.Random(at).randbytes(end - at) if fault == "rubbish" else self._slice(at, end)
            if fault != "skip":
                await response.write(self._weave(chunk, at, sent) if woven else chunk)
                sent += len(chunk)
            at = end
            await self._timebase.sleep(0 if reached_s in self._faults else _TICK_S)
        return response

    def _fault(self, position_s):
        return self.fault or _current(self._faults, position_s)

    def _slice(self, start, end):
        if not self._repeat:
            return self._data[start:end]
        chunk = self._data[start % len(self._data) :][: end - start]
        return chunk + self._slice(0, end - start - len(chunk)) if len(chunk) < end - start else chunk

    def _weave(self, chunk, at, sent):
        woven = b""
        while len(chunk) >= (size := _TITLE_INTERVAL_BYTES - sent % _TITLE_INTERVAL_BYTES):
            at, sent = at + size, sent + size
            text = f"StreamTitle='{_current(self._titles, at / self._bytes_per_s) or ''}';".encode()
            blocks = -(-len(text) // 16)
            woven, chunk = woven + chunk[:size] + bytes([blocks]) + text.ljust(16 * blocks, b"\0"), chunk[size:]
        return woven + chunk


def _current(schedule, position_s):
    return next((schedule[at] for at in sorted(schedule, reverse=True) if at <= position_s), None)


class Station:
    """An aiohttp server in a thread of its own, so it serves plain and async tests alike."""

    def __init__(self, timebase=None, ssl_context=None):
        self.timebase = timebase or Timebase()
        self.requests = []
        self._ssl_context = ssl_context
        self._handlers = {}
        self._loop = asyncio.new_event_loop()

    def __enter__(self):
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def url(self, path):
        return f"{'https' if self._ssl_context else 'http'}://127.0.0.1:{self._runner.addresses[0][1]}{path}"

    def mount(self, path, data, duration_s, **options):
        """Serve a live stream. See `Mount`."""
        mount = Mount(self.timebase, data, duration_s, **options)
        mount.url = self.route(path, mount.serve)
        return mount

    def route(self, path, handler):
        """Serve with an aiohttp handler, and give the URL."""
        self._handlers[path] = handler
        return self.url(path)

    def file(self, path, body=b"", **options):
        """Serve a fixed answer, and give the URL. `options` go to `web.Response`."""

        async def answer(_):
            return web.Response(body=body.encode() if isinstance(body, str) else body, **options)

        return self.route(path, answer)

    async def _start(self):
        server = web.Server(self._handle, handler_cancellation=True, access_log=None)
        self._runner = web.ServerRunner(server, shutdown_timeout=0.01)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, ssl_context=self._ssl_context, backlog=1024).start()

    async def _handle(self, request):
        self.requests.append(request)
        if request.path not in self._handlers:
            raise web.HTTPNotFound
        try:
            return await self._handlers[request.path](request)
        except ConnectionError:
            return web.Response()
