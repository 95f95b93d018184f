"""Answers that are not quite HTTP."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.sources.events import SourceDown, SourceTitle
from monitor.sources.heads import with_mended_head
from tests.sources.test_http import raw_server
from tests.support.listening import listen


@pytest.mark.parametrize(
    "head",
    [
        b"icy 200 ok\n",
        b"ICY 200 OK\r\nicy name: Radio\r\nicy-genre : Pop\r\n",
        b"HTTP/1.0 200 OK\r\nicy-description: The best\nof two\r\nlines: and\rmore\r\n",
        b"HTTP/1.0 200 OK\r\nicy-name: Radio\0\0\r\nContent-Length: -1\r\n",
    ],
)
async def test_a_flawed_header_costs_neither_the_audio_nor_the_other_headers(timebase, mp3, head):
    body = mp3[:8000] + b"\2" + b"StreamTitle='News';".ljust(32, b"\0") + mp3[8000:16000]
    async with raw_server(head, b"icy-metaint:8000\r\n\r", b"\n" + body) as url:
        story = await listen(url, timebase, lambda story: story.of(SourceDown))
    assert story.heard_s == pytest.approx(4, abs=0.4)
    assert [title.text for title in story.of(SourceTitle)] == ["News"]


@given(st.binary(max_size=40))
def test_a_sound_answer_stays_as_it_is(body):
    head = b"HTTP/1.1 302 Found\r\nLocation: /a?b=c\r\nContent-Length: 40\r\nX-Caf:\xe9\r\n\r\n"
    assert [with_mended_head(head[:end]) for end in range(len(head))] == [None] * len(head)
    assert with_mended_head(head + body) == head + body
