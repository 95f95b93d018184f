"""A live stream goes on past a packet that its demuxer refuses."""

import struct

import numpy as np
import pytest

from monitor.audio import read_file
from monitor.base.samples import RATE_HZ
from tests.sources.test_joining import heard
from tests.support.encoding import encode, position_s, sweep


def ogg_pages(data):
    return [b"OggS" + page for page in data.split(b"OggS")[1:]]


def with_an_empty_packet(page):
    count = page[26]
    page = page[:22] + bytes([0, 0, 0, 0, count + 1]) + page[27 : 27 + count] + b"\0" + page[27 + count :]
    checksum = 0
    for byte in page:
        checksum ^= byte << 24
        for _ in range(8):
            checksum = (checksum << 1) ^ (0x104C11DB7 if checksum >> 31 else 0)
    return page[:22] + struct.pack("<I", checksum) + page[26:]


@pytest.mark.parametrize("place", [-1, 3], ids=["at the end of each song, as Liquidsoap sends it", "in mid-song"])
def test_an_empty_opus_packet_loses_nothing_live_or_in_a_file(place, tmp_path):
    data = b""
    for start_s in (0, 4, 8):
        pages = ogg_pages(encode(sweep(4, start_s=start_s), codec="libopus", format="ogg", to_hz=48000))
        pages[place] = with_an_empty_packet(pages[place])
        data += b"".join(pages)
    (tmp_path / "air.opus").write_bytes(data)
    for samples in heard(data, 3000), read_file(tmp_path / "air.opus"):
        assert len(samples) / RATE_HZ == pytest.approx(12, abs=0.3)
        assert [position_s(second) for second in np.array_split(samples, 12)] == pytest.approx(
            np.arange(12) + 0.5, abs=0.3
        )
