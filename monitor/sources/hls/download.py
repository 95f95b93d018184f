"""Fetching and decrypting HLS segments."""

import asyncio
from contextlib import suppress
from http import HTTPStatus

from cryptography.hazmat.primitives import padding
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from yarl import URL

from monitor.sources.client import Client, StatusError, locate, read_all
from monitor.sources.hls.loading import PlaylistLoader
from monitor.sources.hls.playlist import MediaSegment, Resource
from monitor.sources.transport import Attempt, SourceError

_MOST_SEGMENT_BYTES = 64 << 20
_MOST_KEY_BYTES = 1024
_RETRY_S = 1
_EXPIRED = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN, HTTPStatus.GONE)


class Downloader:
    def __init__(self, attempt: Attempt, client: Client, loader: PlaylistLoader) -> None:
        self._attempt, self._client, self._loader = attempt, client, loader
        self._key: tuple[str, bytes] | None = None
        self._header: tuple[Resource, bytes] | None = None

    async def segment(self, segment: MediaSegment, within_s: float) -> tuple[bytes, bytes]:
        """Its header, which may be empty, and its own bytes.

        A playlist can be ahead of its segments, so failures are retried for a while. The first one that looks like an
        expired token has the playlist renewed.
        """
        timebase, failure, renewed = self._attempt.timebase, SourceError("it does not arrive in time"), False
        try:
            async with asyncio.timeout(within_s / timebase.speed):
                while True:
                    base, segment = self._loader.latest(segment)
                    try:
                        return await self._with_header(base, segment)
                    except SourceError as error:
                        failure, self._key = error, None
                    if isinstance(failure, StatusError) and failure.status in _EXPIRED and not renewed:
                        renewed = True
                        with suppress(SourceError):
                            await self._loader.renew()
                    else:
                        await timebase.sleep(_RETRY_S)
        except TimeoutError:
            raise failure from None

    async def _with_header(self, base: URL, segment: MediaSegment) -> tuple[bytes, bytes]:
        data = await self._fetch(base, segment.media)
        if segment.header is None:
            return b"", data
        if self._header is None or self._header[0] != segment.header or segment.discontinuous:
            self._header = segment.header, await self._fetch(base, segment.header, maybe_clear=True)
        return self._header[1], data

    async def _fetch(self, base: URL, resource: Resource, maybe_clear: bool = False) -> bytes:
        wanted = resource.byte_range
        headers = {"Range": f"bytes={wanted.start}-{wanted.stop - 1}"} if wanted else {}
        async with self._client.get(locate(base, resource.uri), headers) as response:
            data = await read_all(response, _MOST_SEGMENT_BYTES, "it")
            if wanted and response.status != HTTPStatus.PARTIAL_CONTENT:
                data = data[wanted.start : wanted.stop]
        # A header is encrypted only if its tag follows the key's, and the parser does not keep their order.
        if resource.key_uri is None or (maybe_clear and data[4:8] == b"ftyp"):
            return data
        if self._key is None or self._key[0] != resource.key_uri:
            async with self._client.get(locate(base, resource.key_uri)) as response:
                self._key = resource.key_uri, await read_all(response, _MOST_KEY_BYTES, "its key")
        return _decrypt(data, self._key[1], resource.iv)


def _decrypt(data: bytes, key: bytes, iv: bytes) -> bytes:
    try:
        decryptor, unpadder = Cipher(algorithms.AES128(key), modes.CBC(iv)).decryptor(), padding.PKCS7(128).unpadder()
        return unpadder.update(decryptor.update(data) + decryptor.finalize()) + unpadder.finalize()
    except ValueError:
        raise SourceError("its key does not decrypt it") from None
