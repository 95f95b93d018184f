"""What servers put into HLS playlists beside the segments."""

from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.sources.hls.playlist import Rendition, parse
from monitor.sources.hls.rewind import recent_part

NOON = datetime(2026, 3, 1, 12, tzinfo=UTC).timestamp()
PLAIN = [
    "#EXTM3U",
    "#EXT-X-MEDIA-SEQUENCE:7",
    "#EXT-X-PROGRAM-DATE-TIME:2026-03-01T12:00:00Z",
    *("#EXTINF:2.0,", "7.ts", "#EXTINF:2.0,", "8.ts"),
]
ASIDES = [
    '#EXT-X-PART:DURATION=0.5,URI="part.mp4",INDEPENDENT=YES',
    '#EXT-X-PRELOAD-HINT:TYPE=PART,URI="next.mp4"',
    "#EXT-X-TARGETDURATION:2.000",
    "#EXT-X-VERSION:3.0",
    "#EXT-X-BITRATE:128.5",
    '#EXT-X-DATERANGE:ID="break",DURATION="30"',
    "#EXT-X-DISCONTINUITY-SEQUENCE:",
    "#EXT-X-KEYFRAMES:2",
    "#EXT-X-GAPLESS",
    "#EXT-X-PROGRAM-DATE-TIME:0000-00-00 00:00:00",
    "#EXT-X-I-FRAME-STREAM-INF:BANDWIDTH=1",
    "# a remark\u2028in two lines",
    "",
]


def segments(lines, line_end="\n"):
    return [
        (each.sequence, each.media.uri, each.duration_s, each.aired_at, each.discontinuous, each.absent)
        for each in parse(line_end.join(lines), None).segments
    ]


EXPECTED = [(7, "7.ts", 2, NOON, False, False), (8, "8.ts", 2, NOON + 2, False, False)]


def test_the_parts_of_low_latency_hls_neither_count_as_segments_nor_shift_their_times():
    parts = [f'#EXT-X-PART:DURATION=0.5,URI="part{number}.mp4"' for number in range(4)]
    assert segments([*PLAIN[:3], *parts, *PLAIN[3:5], *parts, *PLAIN[5:], *parts[:3]]) == EXPECTED


@given(
    st.lists(st.tuples(st.integers(1, len(PLAIN)), st.sampled_from(ASIDES)), max_size=6),
    st.sampled_from(["\n", "\r\n", "\r", " \n  "]),
)
def test_tags_that_are_not_needed_change_nothing(asides, line_end):
    lines = list(PLAIN)
    for place, aside in sorted(asides, reverse=True):
        lines.insert(place, aside)
    assert segments(lines, line_end) == EXPECTED


@pytest.mark.parametrize("text", ["2", " 2.0,", '2.0 tvg-name="One, Two",', "2.0,Caf\x85 del Mar\u2028live"])
def test_only_the_duration_of_a_segments_line_counts(text):
    assert segments([line.replace("2.0,", text) for line in PLAIN]) == EXPECTED


@pytest.mark.parametrize(
    "text", ["2026-03-01t12:00:00z", " 2026-03-01T13:00:00.000+0100", "2026-03-01 12:00:00.000000000"]
)
def test_a_time_is_read_in_any_spelling(text):
    assert segments([line.replace("2026-03-01T12:00:00Z", text) for line in PLAIN]) == EXPECTED


def test_a_segment_whose_address_is_not_written_yet_is_left_for_the_next_load():
    assert segments([*PLAIN, "#EXTINF:2.0,"]) == EXPECTED


@pytest.mark.parametrize("aside", ASIDES)
def test_a_master_playlist_is_read_past_the_same_tags(aside):
    master = parse(f"#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=64000\n{aside}\nlow.m3u8", None)
    assert master.renditions == [Rendition("low.m3u8", None)]


TAGS = [
    "#EXT-X-PROGRAM-DATE-TIME:2026-03-01T12:00:{:02}Z",
    '#EXT-X-KEY:METHOD=AES-128,URI="{}.key"',
    "#EXT-X-KEY:METHOD=NONE",
    '#EXT-X-MAP:URI="{}.mp4"',
    "#EXT-X-DISCONTINUITY",
    "#EXT-X-GAP",
]


@given(
    st.lists(st.tuples(st.integers(0, 239), st.sampled_from(TAGS)), max_size=8),
    st.none() | st.integers(990, 1130),
    st.sampled_from(["\n", "\r\n"]),
)
def test_the_recent_part_of_a_long_playlist_says_the_same_of_the_segments_that_are_wanted(tags, wanted, line_end):
    lines = [line for number in range(120) for line in (f"#EXTINF:{2 + number % 3 / 4},", f"{number}.ts")]
    for place, tag in sorted(tags, reverse=True):
        lines.insert(place, tag.format(place % 60))
    text = line_end.join(["#EXTM3U", "#EXT-X-MEDIA-SEQUENCE:1000", *lines])
    whole, recent = (parse(each, None).segments for each in (text, recent_part(text, wanted)))
    needed = min(120, max(3, 1120 - (wanted or 1120)))
    assert recent[-needed:] == whole[-needed:]
    assert len(recent) <= needed + 32
