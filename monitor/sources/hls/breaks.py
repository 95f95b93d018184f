"""Working out which stretches of an HLS stream its interstitials replace."""

import asyncio

import msgspec
from yarl import URL

from monitor.sources.client import Client, locate
from monitor.sources.hls.interstitials import Interstitial
from monitor.sources.hls.loading import read_playlist
from monitor.sources.hls.playlist import MasterPlaylist, MediaSegment
from monitor.sources.transport import Attempt, SourceError

_LONGEST_S = 3600  # A break that has no stated length, and began this long ago, is over.
_ASSUMED_S = 120  # The length of a usual commercial break, for one whose length cannot be found out.


class _Asset(msgspec.Struct, rename="upper"):
    duration: float


class _AssetList(msgspec.Struct, rename="upper"):
    assets: list[_Asset]


class Breaks:
    """Remembers each interstitial, since its tag may leave the playlist before it is over."""

    def __init__(self, attempt: Attempt, client: Client) -> None:
        self._attempt, self._client = attempt, client
        self._ends: dict[float, float] = {}
        """The end of each break, under its start."""

    async def during(self, segment: MediaSegment, listed: list[Interstitial], base: URL) -> list[tuple[float, float]]:
        """The start and end of the breaks around this segment, in seconds from its start."""
        if (at := segment.aired_at) is None:
            return []
        begun = [each for each in listed if each.start < at + segment.duration_s]
        self._ends |= {each.start: each.start + each.duration_s for each in begun if each.duration_s}
        latest = max(begun, key=lambda each: each.start, default=None)
        if latest and latest.start not in self._ends and latest.start > at - _LONGEST_S:
            self._ends[latest.start] = latest.start + await self._duration_s(latest, base)
        self._ends = {start: end for start, end in self._ends.items() if end > at - _LONGEST_S}
        return [(start - at, end - at) for start, end in self._ends.items() if end > at - segment.duration_s]

    async def _duration_s(self, interstitial: Interstitial, base: URL) -> float:
        try:
            async with asyncio.timeout(self._attempt.stream.timeout_s / 4 / self._attempt.timebase.speed):
                return min(await self._assets_s(locate(base, interstitial.asset_uri)), _LONGEST_S)
        except (SourceError, TimeoutError, msgspec.DecodeError, UnicodeError):
            return _ASSUMED_S

    async def _assets_s(self, url: URL) -> float:
        document = await self._client.document(url)
        if document.text.lstrip().startswith("{"):
            return sum(asset.duration for asset in msgspec.json.decode(document.text, type=_AssetList).assets)
        playlist = await read_playlist(document)
        if isinstance(playlist, MasterPlaylist):
            variant = await self._client.document(locate(document.url, playlist.renditions[0].uri))
            playlist = await read_playlist(variant, master=playlist)
        if isinstance(playlist, MasterPlaylist) or not playlist.ended:
            return _ASSUMED_S
        return sum(segment.duration_s for segment in playlist.segments)
