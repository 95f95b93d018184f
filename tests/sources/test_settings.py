import msgspec
import pytest

from tests.support.listening import stream_config

URL = "http://127.0.0.1/live"


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({}, "either url or device"),
        ({"url": URL, "device": "hw:1"}, "either url or device"),
        ({"url": "srt://127.0.0.1:9000"}, "cannot listen to srt://"),
        ({"url": URL, "fallback_urls": ["file://localhost/a.mp3"]}, "cannot listen to file://"),
        ({"url": URL, "channels": [1]}, "applies to a device"),
        ({"device": "hw:1", "track": 2}, "apply to a url"),
        ({"url": "rtsp://127.0.0.1/a", "programme": 2}, "applies to MPEG-TS"),
        ({"url": URL, "pipe": "tuner"}, "either url or device or pipe"),
        ({"url": URL, "raw": {"rate_hz": 48000}}, "applies to a pipe"),
        ({"url": URL, "sdp_file": "a.sdp"}, "applies to an rtp"),
        ({"url": URL, "password": "hunter2"}, "needs a username"),
        ({"url": URL, "headers": {"X-Key": "hunter2\r\nHost: b"}}, "line break"),
        ({"url": URL, "headers": {"X-Key: hunter2": ""}}, "one word"),
        ({"url": URL, "title_encoding": "hex"}, "unknown title_encoding"),
        ({"url": URL, "timezone": "Paris"}, "unknown timezone"),
    ],
)
def test_settings_that_cannot_work_are_refused_without_their_secrets(settings, cause):
    with pytest.raises(msgspec.ValidationError, match=cause) as refusal:
        stream_config(**settings)
    assert "hunter2" not in str(refusal.value)


def test_a_stream_prints_without_its_secrets():
    stream = stream_config(f"{URL}?key=hunter2", username="ann", password="hunter2", headers={"X-Key": "hunter2"})
    assert "hunter2" not in repr(stream)
