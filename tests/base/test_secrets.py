import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.base.secrets import Url
from store.redaction import redact


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("http://radio.example:8000", "http://radio.example:8000"),
        ("no address here: a=b", "no address here: a=b"),
        ("https://a.example/ok/Xk3_9fQ-a7Lm2_Zp8Rt-4Vb1nD", "https://a.example/~HASH"),
        ("rtsp://joe:p@ss@cam.example/1", "rtsp://cam.example/~HASH"),
        ("rtsp://joe:12/34@cam.example/1", "rtsp://***/~HASH"),
        ("https://a.example?s3cret#s3", "https://a.example/~HASH"),
        ("https://a.example/x?mail=joe@b.example&key=s3", "https://a.example/~HASH"),
        ("http://[::1]:80/x", "http://[::1]:80/~HASH"),
        (
            "404, url='http://a.example/?k=s3', http://u:p@b/: gone",
            "404, url='http://a.example/~HASH', http://b/: gone",
        ),
    ],
)
def test_a_url_shows_only_its_scheme_its_host_and_a_hash(text, shown):
    assert re.sub("~[0-9a-f]{8}", "~HASH", redact(text)) == shown
    assert redact(redact(text)) == redact(text)


def test_the_hash_tells_urls_apart_and_says_nothing_of_the_password():
    assert len({redact(f"http://host/{tail}") for tail in ("a", "b", "a?1", "a?2")}) == 4
    assert redact("http://joe:one@host/a") == redact("http://joe:two@host/a")


@given(st.text("ab1 !$'()*+,;:@=\"", max_size=8))
def test_no_password_or_parameter_shows_whatever_it_holds(odd):
    secret = f"QQ{odd}ZZ"
    for url in f"http://joe:{secret}@host/live", f"http://host/live?key={secret}", f"http://host/{secret}/live":
        assert not {"Q", "Z"} & set(f"{Url(url)} {Url(url)!r}")
