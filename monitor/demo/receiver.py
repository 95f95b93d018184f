"""The demo's webhook receiver. It checks each signature as any receiver should, and says what arrived."""

import base64
import hmac
import secrets
import time
from collections.abc import Callable

import msgspec
from aiohttp import web

_FRESH_S = 300


class Receiver:
    def __init__(self, say: Callable[[str], None]) -> None:
        self._say = say
        self._key = secrets.token_bytes(32)
        self.secret = f"whsec_{base64.b64encode(self._key).decode()}"

    async def receive(self, request: web.Request) -> web.Response:
        body = await request.read()
        id, sent_at, signatures = (
            request.headers.get(f"webhook-{name}", "") for name in ("id", "timestamp", "signature")
        )
        expected = b"v1," + base64.b64encode(hmac.digest(self._key, f"{id}.{sent_at}.".encode() + body, "sha256"))
        is_signed = any(hmac.compare_digest(given, expected) for given in signatures.encode().split())
        if not is_signed or abs(time.time() - int(sent_at)) > _FRESH_S:
            return web.Response(status=401)
        event = msgspec.json.decode(body)
        data = event["data"]
        about = f"{data['reference']:<13} {data['title'] or ''}" if "reference" in data else ""
        if event["type"] == "discovery.found":
            about = f"{data['seconds']:.0f} s that are not in the catalogue: see Discover in the dashboard"
        stream = data.get("stream") or data["airings"][-1]["stream"]
        self._say(f"{time.strftime('%H:%M:%S')}  {event['type']:<16} {stream:<12} {about}".rstrip())
        return web.Response(status=204)
