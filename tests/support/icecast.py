"""A real Icecast on a free port of loopback, and a source client for it."""

import base64
import os
import signal
import socket
import subprocess
import tempfile
import threading
import time
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import ProxyHandler, Request, build_opener

from tests.support.daemon import wait_for
from tests.support.ports import free_port
from tests.support.programs import require

_AUTHORIZATION = "Basic " + base64.b64encode(b"source:test").decode()
_TICK_S = 0.05
_CONFIG = """<icecast>
  <limits><clients>2000</clients><sources>20</sources><burst-size>{burst_bytes}</burst-size>
    <queue-size>4000000</queue-size><source-timeout>60</source-timeout></limits>
  <authentication><source-password>test</source-password>
    <admin-user>source</admin-user><admin-password>test</admin-password></authentication>
  <hostname>127.0.0.1</hostname>
  <listen-socket><port>{port}</port><bind-address>127.0.0.1</bind-address></listen-socket>
  <paths><logdir>{folder}</logdir><webroot>{folder}</webroot><adminroot>{folder}</adminroot></paths>
  <logging><accesslog>-</accesslog><errorlog>-</errorlog></logging>
</icecast>"""


class Icecast:
    """A context manager. `stop` and `start` make an outage, on the same port."""

    def __init__(self, burst_bytes=65535):
        self._program = require("icecast2", "icecast")
        self._burst_bytes = burst_bytes
        self.port = free_port()

    def __enter__(self):
        self._folder = tempfile.TemporaryDirectory()
        Path(self._folder.name).chmod(0o755)
        self._config = Path(self._folder.name, "icecast.xml")
        self._config.write_text(_CONFIG.format(port=self.port, folder=self._folder.name, burst_bytes=self._burst_bytes))
        self._config.chmod(0o644)
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        self._folder.cleanup()

    def start(self):
        self._launch()
        wait_for(self._serving)

    def _launch(self):
        account = {"user": 65534, "group": 65534} if os.geteuid() == 0 else {}  # Icecast refuses to run as root.
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self._process = subprocess.Popen([self._program, "-c", self._config], cwd=self._folder.name, **quiet, **account)

    def _serving(self):
        """Icecast 2.4.4 listens before it starts its threads, and now and then one of those crashes as it starts."""
        if self._process.poll() == -signal.SIGSEGV:
            self._launch()
        assert self._process.poll() is None, f"Icecast has ended with status {self._process.returncode}"
        try:
            return b"<server_id>" in self._ask("/admin/stats")
        except OSError:
            return False

    def _ask(self, path):
        request = Request(self.url(path), headers={"Authorization": _AUTHORIZATION})
        with build_opener(ProxyHandler({})).open(request, timeout=60) as answer:
            return answer.read()

    def stop(self):
        self._process.kill()
        self._process.wait()

    def url(self, mount):
        return f"http://127.0.0.1:{self.port}{mount}"

    def send(self, mount, data, duration_s, content_type="audio/mpeg", clock=time.time):
        """Start streaming `data` evenly over `duration_s`. The mount closes at its end, or with Icecast."""
        wait_for(self._serving)
        connection = socket.create_connection(("127.0.0.1", self.port), timeout=60)
        connection.sendall(
            f"PUT {mount} HTTP/1.0\r\nAuthorization: {_AUTHORIZATION}\r\nContent-Type: {content_type}\r\n\r\n".encode()
        )
        assert b" 200 " in connection.recv(4096)
        sender = Sender(connection, data, len(data) / duration_s, clock)
        sender.start()
        return sender

    def set_title(self, mount, text):
        query = urlencode({"mount": mount, "mode": "updinfo", "song": text, "charset": "UTF-8"})
        self._ask(f"/admin/metadata?{query}")


class Sender(threading.Thread):
    """`started_at` is the Unix time of the audio's second 0. `stop` closes the mount."""

    def __init__(self, connection, data, bytes_per_s, clock):
        super().__init__(daemon=True)
        self._connection, self._data, self._bytes_per_s, self._clock = connection, data, bytes_per_s, clock
        self._stopping = threading.Event()
        self.started_at = clock()

    def run(self):
        sent = 0
        with self._connection:
            while sent < len(self._data) and not self._stopping.wait(_TICK_S):
                due = int((self._clock() - self.started_at) * self._bytes_per_s)
                try:
                    self._connection.sendall(self._data[sent:due])
                except OSError:
                    return
                sent = due

    def cut_to(self, data):
        """Send `data` in place of the rest. Gives the time at which that airs."""
        position_s = self._clock() - self.started_at + 1
        self._data = self._data[: int(position_s * self._bytes_per_s)] + data
        return self.started_at + position_s

    def stop(self):
        self._stopping.set()
        self.join()
