"""The real daemon in a process of its own, seen as an operator sees it."""

import json
import signal
import subprocess
import threading
import time
import urllib.error
import urllib.request
from datetime import datetime

from monitor.pipeline.messages import REMOVED
from store.journal import Journal
from tests.support.cli import COMMAND, airtally


def wait_for(condition, timeout_s=90):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {timeout_s} s"
        time.sleep(0.05)
    return value


def instant(text):
    return datetime.fromisoformat(text).timestamp()


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(toml, value)) + "]"
    return json.dumps(value, default=str, ensure_ascii=False)


class Daemon:
    """`settings` are the config's, as in `Daemon(tmp_path, stream=[{"name": …, "url": …}], webhook=[…])`.

    Its data is in `folder / "data"`. Entering starts it and waits until it is ready.
    """

    subcommand = "run"

    def __init__(self, folder, env=None, **settings):
        self.file, self.data = folder / "config.toml", folder / "data"
        self.settings = {"http": {"listen": "127.0.0.1:0"}}
        self.lines = []
        """Its standard error, over all its starts."""
        self.process = None
        self._env = env
        self.configure(**settings)

    def configure(self, **settings):
        self.settings |= settings
        self.file.write_text("".join(f"{key} = {toml(value)}\n" for key, value in self.settings.items()), "utf-8")

    def start(self, wait=True):
        readies = len(self.logged("ready"))
        command = [*COMMAND, self.subcommand, "--config", self.file]
        self.process = subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8", env=self._env)
        self._reader = threading.Thread(target=self._read, args=(self.process.stderr,), daemon=True)
        self._reader.start()
        if wait:
            wait_for(lambda: len(self.logged("ready")) > readies or self.process.poll() is not None, 200)
            assert self.process.poll() is None, "".join(self.lines)

    def _read(self, pipe):
        with pipe:
            for line in pipe:
                self.lines.append(line)

    def stop(self, number=signal.SIGTERM):
        """Its exit status, once it and its workers are gone."""
        self.process.send_signal(number)
        status = self.process.wait(60)
        self._reader.join(60)
        assert not self._reader.is_alive(), "a worker outlived the daemon"
        return status

    def reload(self, **settings):
        self.configure(**settings)
        self.process.send_signal(signal.SIGHUP)

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.process.kill()
            raise
        return self

    def __exit__(self, failure, *_):
        try:
            if self.process.poll() is None and not failure:
                assert self.stop() == 0
        finally:
            self.process.kill()
            self.process.wait()
            print("".join(self.lines))  # pytest shows it if the test fails.
        assert failure or not any("Traceback" in line for line in self.lines)

    def logged(self, event):
        entries = (json.loads(line) for line in list(self.lines) if line.startswith("{") and event in line)
        return [entry for entry in entries if entry["event"].startswith(event)]

    @property
    def url(self):
        return self.logged("listening")[-1]["url"]

    def worker_pid(self, name="worker-1"):
        return [entry["pid"] for entry in self.logged("worker ready") if entry["worker"] == name][-1]

    def get(self, path):
        """The status and text of an answer, asked with the token."""
        headers = {"Authorization": f"Bearer {(self.data / 'token').read_text().strip()}"} if path != "/healthz" else {}
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with opener.open(urllib.request.Request(self.url + path, headers=headers), timeout=60) as answer:
                return answer.status, answer.read().decode()
        except urllib.error.HTTPError as refusal:
            with refusal:
                return refusal.status, refusal.read().decode()

    def api(self, path):
        return json.loads(self.get(f"/api/v1/{path}")[1])

    def command(self, *arguments):
        return airtally(*arguments, "--config", self.file)

    def plays(self, stream=None):
        return self.command("plays", "--format", "jsonl", *(["--stream", stream] if stream else [])).rows

    def heard_until(self, stream):
        with Journal(self.data, create=False) as journal:
            return journal.air.monitored_until(stream) or 0

    def has_dropped(self, stream):
        """Whether the journal has the last word of a stream that was taken out of the config."""
        with Journal(self.data, create=False) as journal:
            fault = journal.air.last_fault(stream)
        return fault is not None and fault.cause == REMOVED

    def outages(self, stream):
        """Those between the first and the last that was heard of the stream."""
        with Journal(self.data, create=False) as journal:
            spans = journal.air.monitored(stream)
            return journal.air.outages(stream, spans[0].start, spans[-1].end) if spans else []
