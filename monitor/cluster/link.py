"""The connection to NATS. Whatever uses it starts afresh with each new one, so nothing is half restored."""

import asyncio
import contextlib
import math
import random
import ssl
import time
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Any
from urllib.parse import unquote, urlsplit

import nats.errors
import structlog
from nats.aio.client import Client
from nats.js.errors import NoStreamResponseError, ServiceUnavailableError

from monitor.base.secrets import Secret
from monitor.base.task_groups import ungrouped
from monitor.cluster.protocol import MOST_BYTES
from monitor.config.cluster import ClusterConfig
from store.errors import AirtallyError, UsageError

log = structlog.get_logger()

FAILURES = (nats.errors.Error, OSError, AirtallyError)
"""What may go wrong with NATS or the disk, and work the next time."""

_CONNECT_S = 4
_PING_S = 2  # The third ping that goes unanswered ends the connection.
_RETRY_S = 0.5
_WATCH_S = 0.1
_CLOSE_S = 2


class RefusedError(AirtallyError):
    """Trying again will not help."""


def explain(error: BaseException) -> str:
    if isinstance(error, TimeoutError):
        return "no answer"
    if isinstance(error, ServiceUnavailableError | NoStreamResponseError) and not getattr(error, "description", None):
        return "JetStream does not answer: it is not enabled, or most of its servers are down"
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted: {error.verify_message}"
    return (getattr(error, "description", None) or str(error) or type(error).__name__).removeprefix("nats: ")


async def until(condition: Callable[[], object], most_s: float = math.inf) -> None:
    """Poll a condition for which there is no event to wait on, for at most `most_s`."""
    deadline = time.monotonic() + most_s
    while not condition() and time.monotonic() < deadline:  # noqa: ASYNC110
        await asyncio.sleep(_WATCH_S)


class Link:
    """Raises `UsageError` for credentials or certificates that cannot be read."""

    def __init__(self, config: ClusterConfig, name: str) -> None:
        if not config.servers:
            raise UsageError('[cluster] needs servers, as in servers = ["nats://127.0.0.1:4222"]')
        self._addresses = {urlsplit(server.reveal()).netloc.rpartition("@")[2] for server in config.servers}
        self._options = {"name": name, "tls": _tls(config), **_credentials(config)}
        self.trouble: str | None = "connecting to NATS"

    async def keep(self, session: Callable[[Client], Coroutine[Any, Any, None]]) -> None:
        """Run `session` on one connection after another, for ever. Only a refusal of the very first is raised."""
        worked = False
        while True:
            try:
                with ungrouped():
                    await self._run(session)
                worked = True
            except FAILURES as error:
                if isinstance(error, RefusedError) and not worked:
                    raise
                self._complain(explain(error))
                await asyncio.sleep(_RETRY_S)

    async def _run(self, session: Callable[[Client], Coroutine[Any, Any, None]]) -> None:
        async with self.connection() as client, asyncio.TaskGroup() as tasks:
            self.trouble = None
            log.info("connected to NATS", server=client.connected_url and client.connected_url.netloc)
            running = tasks.create_task(session(client))
            await until(lambda: client.is_closed)  # Its callback would first wait for a dead socket to drain.
            running.cancel()
            self._complain("the connection to NATS was lost")

    @contextlib.asynccontextmanager
    async def connection(self) -> AsyncIterator[Client]:
        """A connection to any one of the servers. The addresses that it advertises are kept for the next time."""
        client = await self._connect()
        try:
            if client.max_payload < MOST_BYTES:
                raise RefusedError(f"NATS has a max_payload of {client.max_payload} bytes, and airtally needs 1MB")
            yield client
        finally:
            self._addresses.update(server.netloc for server in client.discovered_servers)
            await _close(client)

    async def _connect(self) -> Client:
        failures: dict[str, BaseException] = {}
        for address in random.sample(sorted(self._addresses), len(self._addresses)):
            client = Client()
            try:
                async with asyncio.timeout(_CONNECT_S):
                    await client.connect(
                        f"nats://{address}",
                        error_cb=_first_failure(client),
                        allow_reconnect=False,
                        connect_timeout=_CONNECT_S,
                        ping_interval=_PING_S,
                        **self._options,
                    )
                return client
            except (*FAILURES, _GivenUpError) as error:
                failures[address] = error.__cause__ if isinstance(error, _GivenUpError) and error.__cause__ else error
                await _close(client)
        causes = "; ".join(f"{address}: {explain(error)}" for address, error in sorted(failures.items()))
        refused = all(map(_is_refusal, failures.values()))
        raise (RefusedError if refused else AirtallyError)(f"cannot connect to NATS at {causes}")

    def _complain(self, trouble: str) -> None:
        if trouble != self.trouble:
            log.warning("cut off from NATS", cause=trouble)
        self.trouble = trouble


class _GivenUpError(Exception):
    pass


def _first_failure(client: Client) -> Callable[[Exception], Coroutine[Any, Any, None]]:
    """The client tries an address that does not answer again and again, unless its callback raises."""

    async def failed(error: Exception) -> None:
        if client.is_connected:
            log.warning("NATS reports an error", cause=explain(error))
        elif not client.is_closed:
            raise _GivenUpError from error

    return failed


def _is_refusal(error: BaseException) -> bool:
    wrong_kind = isinstance(error, ssl.SSLCertVerificationError | nats.errors.SecureConnWantedError)
    return wrong_kind or "authorization violation" in str(error).lower()


async def _close(client: Client) -> None:
    with contextlib.suppress(*FAILURES):
        async with asyncio.timeout(_CLOSE_S):
            await client.close()


def _credentials(config: ClusterConfig) -> dict[str, Any]:
    """The section's credentials, or else those in a server's address. They are used for every server."""
    try:
        password = Secret.read(config.password_file) if config.password_file else config.password
    except ValueError as error:
        raise UsageError(f"[cluster] password_file: {error}") from None
    if password:
        return {"user": config.username, "password": password.reveal()}
    for parts in (urlsplit(server.reveal()) for server in config.servers):
        if parts.username and parts.password is not None:
            return {"user": unquote(parts.username), "password": unquote(parts.password)}
        if parts.username:
            return {"token": unquote(parts.username)}
    return {}


def _tls(config: ClusterConfig) -> ssl.SSLContext | None:
    """With a context, the client refuses a server that does not encrypt."""
    if not (config.ca_file or config.cert_file or any(server.scheme == "tls" for server in config.servers)):
        return None
    files = str(config.ca_file)
    try:
        context = ssl.create_default_context(cafile=config.ca_file)
        if config.cert_file:
            files = f"{config.cert_file} with its key"
            context.load_cert_chain(config.cert_file, config.key_file, password="")
    except OSError as error:
        cause = (
            "it is not PEM, or the key is locked or another's" if isinstance(error, ssl.SSLError) else error.strerror
        )
        raise UsageError(f"[cluster] cannot use {files}: {cause}") from None
    return context
