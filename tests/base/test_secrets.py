import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.base.secrets import Url, redact


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("http://radio.example:8000/jazz-128k.mp3", None),
        ("https://radio.example/hls/radio_one_london_96000/master.m3u8", None),
        ("no address here: a=b", None),
        ("rtsp://joe:p@ss@cam.example/1", "rtsp://***@cam.example/1"),
        ("https://a.example/x?token=s3&b=2#s3", "https://a.example/x?token=***&b=***"),
        ("https://a.example/x?s3cret", "https://a.example/x?***"),
        ("https://a.example/x?sig=ab/cd;ef=&b=2", "https://a.example/x?sig=***&b=***"),
        ("https://a.example/x?mail=joe@b.example&key=s3", "https://***"),
        ("https://a.example/exp=1~hmac=ab/live.m3u8", "https://a.example/exp=***/live.m3u8"),
        ("https://a.example/hooks/T01/aBcDeFgHiJkLmNoPqRsT", "https://a.example/hooks/T01/***"),
        ("https://a.example/123e4567-e89b-12d3-a456-426614174000", "https://a.example/***"),
        (
            "404, url='http://a.example/?k=s3', http://u:p@b/: gone",
            "404, url='http://a.example/?k=***', http://***@b/: gone",
        ),
    ],
)
def test_urls_lose_their_secrets_and_nothing_else(text, shown):
    assert redact(text) == (shown or text)
    assert redact(redact(text)) == redact(text)


@given(st.text("ab1 !$'()*+,;:@=\"", max_size=8))
def test_no_password_or_parameter_shows_whatever_it_holds(odd):
    secret = f"QQ{odd}ZZ"
    for url in f"http://joe:{secret}@host/live", f"http://host/live?key={secret}":
        assert not {"Q", "Z"} & set(f"{Url(url)} {Url(url)!r}")
