"""How audio is compressed, as a source receives it and the archive stores it."""

import msgspec

_REPLAYABLE = {"aac", "aac_latm", "ac3", "adpcm_g722", "alac", "eac3", "flac", "mp1", "mp2", "mp3", "opus", "vorbis"}


class Codec(msgspec.Struct, frozen=True):
    """What a decoder must know beforehand. Its fields are part of the format of recorded air."""

    name: str
    rate_hz: int
    channel_count: int
    extradata: bytes | None

    @property
    def replayable(self) -> bool:
        """Whether these fields are enough. Others, such as WMA, also need figures from their container."""
        return self.name in _REPLAYABLE or self.name.startswith("pcm_")
