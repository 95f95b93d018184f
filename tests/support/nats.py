"""Real NATS servers on loopback, and a gate that can cut a client off from them."""

import contextlib
import json
import re
import socket
import subprocess
import threading
import urllib.request

from tests.support.daemon import wait_for
from tests.support.ports import free_port
from tests.support.programs import require


class Nats:
    """`count` servers with JetStream. They do not tell clients of each other unless `advertise` is set."""

    def __init__(self, folder, count=1, *, settings="", advertise=False):
        self._program = require("nats-server")
        self.ports, self._routes, self._monitors = ([free_port() for _ in range(count)] for _ in range(3))
        self.urls = [f"nats://127.0.0.1:{port}" for port in self.ports]
        self.files = [folder / f"nats-{number}.conf" for number in range(count)]
        self.processes = [None] * count
        folder.mkdir(parents=True, exist_ok=True)
        routes = ", ".join(f'"nats://127.0.0.1:{port}"' for port in self._routes)
        for number, file in enumerate(self.files):
            text = f'server_name: "nats-{number}"\nlisten: "127.0.0.1:{self.ports[number]}"\n'
            text += f'http: "127.0.0.1:{self._monitors[number]}"\njetstream {{ store_dir: "{file.with_suffix("")}" }}\n'
            if count > 1:
                text += f'cluster {{ name: test, listen: "127.0.0.1:{self._routes[number]}", routes: [{routes}]\n'
                text += f"no_advertise: {not advertise} }}\n"
            file.write_text(text + settings)

    def __enter__(self):
        try:
            for number in range(len(self.files)):
                self.start(number)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for number, process in enumerate(self.processes):
            if process:
                self.kill(number)

    def use(self, text, files):
        """Replace the servers' config by one for machines nats-1 to nats-3, with the paths of `files(number)`."""
        for number, file in enumerate(self.files):
            own = text.replace("0.0.0.0:4222", f"127.0.0.1:{self.ports[number]}")
            own = own.replace("0.0.0.0:6222", f"127.0.0.1:{self._routes[number]}")
            own = re.sub(r"nats-(\d)\.example\.org:6222", lambda m: f"127.0.0.1:{self._routes[int(m[1]) - 1]}", own)
            for name, path in {"/var/lib/nats": file.with_suffix(""), **files(number)}.items():
                own = own.replace(name, str(path))
            assert "0.0.0.0" not in own
            assert "example.org" not in own
            file.write_text(own)

    def start(self, number):
        log = self.files[number].with_suffix(".log")
        process = self.processes[number] = subprocess.Popen([self._program, "-c", self.files[number], "-l", log])
        wait_for(lambda: process.poll() is not None or _answers(self.ports[number]))
        assert process.poll() is None, log.read_text()

    def kill(self, number):
        self.processes[number].kill()
        self.processes[number].wait()

    def streams(self):
        """What the running servers say of the streams that they lead, by name."""
        found = {}
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        for number, port in enumerate(self._monitors):
            with (
                contextlib.suppress(OSError),
                opener.open(f"http://127.0.0.1:{port}/jsz?consumers=1", timeout=30) as page,
            ):
                for account in json.load(page).get("account_details", ()):
                    for stream in account.get("stream_detail", ()):
                        if len(self.ports) == 1 or stream.get("cluster", {}).get("leader") == f"nats-{number}":
                            found[stream["name"]] = stream
        return found


def _answers(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Gate:
    """Passes connections on to the first of `ports` that answers.

    While it is not `open`, nothing passes and nobody is told, as with a pulled cable. What was on its way comes late.
    """

    def __init__(self, ports):
        self._ports = ports
        self.open = threading.Event()
        self.open.set()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"nats://127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self.open.set()
        with self._listener, contextlib.suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=(self._listener.accept()[0],), daemon=True).start()

    def _serve(self, near):
        with near:
            self.open.wait()
            for port in self._ports:
                with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)) as far:
                    back = threading.Thread(target=self._copy, args=(far, near), daemon=True)
                    back.start()
                    self._copy(near, far)
                    back.join()
                    return

    def _copy(self, source, target):
        with contextlib.suppress(OSError):
            target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while (data := source.recv(1 << 16)) and self.open.wait():
                target.sendall(data)
        self.open.wait()
        with contextlib.suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)
