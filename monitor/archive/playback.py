"""Decoders for recorded packets."""

import av

from monitor.base.codec import Codec
from store.errors import AirtallyError


def decoder_for(codec: Codec) -> av.AudioCodecContext:
    try:
        context = av.Codec(codec.name, "r").create("audio")
    except ValueError:
        raise AirtallyError(f"the air was recorded as {codec.name}, which this FFmpeg cannot decode") from None
    context.sample_rate, context.layout, context.extradata = codec.rate_hz, layout_of(codec), codec.extradata
    context.thread_count = 1
    return context


def layout_of(codec: Codec) -> av.AudioLayout:
    return av.AudioLayout(f"{codec.channel_count}c")
