"""How audio is compressed, as a source receives it and the archive stores it."""

import msgspec


class Codec(msgspec.Struct, frozen=True):
    """What a decoder must know beforehand. Its fields are part of the format of recorded air."""

    name: str
    rate_hz: int
    channel_count: int
    extradata: bytes | None
