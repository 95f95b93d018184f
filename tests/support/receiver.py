"""A webhook receiver on loopback that checks every signature with the standard's own library."""

import base64
import json
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from standardwebhooks import Webhook

SECRET = "whsec_" + base64.b64encode(b"a key that only the tests use...").decode()


@dataclass(frozen=True)
class Attempt:
    path: str
    id: str
    event: dict
    status: int
    at: float


class Receiver:
    """Any path is an endpoint. `answers[path]` is a function from an event to a status, or to (status, headers)."""

    def __init__(self, port=0):
        self.attempts = []
        self.answers = {}
        self.secret = SECRET
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                Webhook(receiver.secret).verify(body, dict(self.headers))
                path, event = self.path.partition("?")[0], json.loads(body)
                answer = receiver.answers.get(path, lambda _: 204)(event)
                status, headers = answer if isinstance(answer, tuple) else (answer, {})
                receiver.attempts.append(Attempt(path, self.headers["webhook-id"], event, status, time.time()))
                self.send_response(status)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()

            def log_message(self, *_):
                pass

        class Server(ThreadingHTTPServer):
            request_queue_size = 128

        self._server = Server(("127.0.0.1", port), Handler)
        self.port = self._server.server_port

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def url(self, path="/hook"):
        return f"http://127.0.0.1:{self.port}{path}"

    def section(self, path="/hook", **settings):
        """A `[[webhook]]` table for this receiver."""
        return {"url": self.url(path), "secret": self.secret, "retry_s": 0.1, **settings}

    def events(self, type=None, path="/hook", **data):
        """The accepted events, each id once, in order of arrival, whose `data` holds the given values."""
        accepted = {a.id: a.event for a in list(self.attempts) if a.path == path and a.status < 300}
        return [e for e in accepted.values() if type in (None, e["type"]) and data.items() <= e["data"].items()]
