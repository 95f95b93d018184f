"""Fetching and decrypting HLS segments."""

import asyncio
from http import HTTPStatus

from cryptography.hazmat.primitives import padding
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from yarl import URL

from monitor.sources.client import Client, locate, read_all
from monitor.sources.demuxer import id3_bytes
from monitor.sources.hls.playlist import MediaSegment, Resource
from monitor.sources.transport import Attempt, SourceError

_MOST_SEGMENT_BYTES = 64 << 20
_MOST_KEY_BYTES = 1024
_RETRY_S = 1


class Downloader:
    def __init__(self, attempt: Attempt, client: Client) -> None:
        self._attempt, self._client = attempt, client
        self._key: tuple[str, bytes] | None = None
        self._header: tuple[Resource, bytes] | None = None

    async def segment(self, base: URL, segment: MediaSegment, within_s: float) -> bytes:
        """The bytes for the demuxer. A playlist can be ahead of its segments, so failures are retried for a while."""
        timebase, failure = self._attempt.timebase, SourceError("it does not arrive in time")
        try:
            async with asyncio.timeout(within_s / timebase.speed):
                while True:
                    try:
                        return await self._with_header(base, segment)
                    except SourceError as error:
                        failure, self._key = error, None
                    await timebase.sleep(_RETRY_S)
        except TimeoutError:
            raise failure from None

    async def _with_header(self, base: URL, segment: MediaSegment) -> bytes:
        data = await self._fetch(base, segment.media)
        while size := id3_bytes(data):  # Packed audio starts each segment with its timestamp.
            data = data[size:]
        if segment.header is None:
            return data
        if self._header is None or self._header[0] != segment.header or segment.discontinuous:
            self._header = segment.header, await self._fetch(base, segment.header, maybe_clear=True)
        return self._header[1] + data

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
