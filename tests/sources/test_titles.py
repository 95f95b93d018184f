"""The text of now-playing titles, for which the protocol names no encoding."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.sources.icy import IcySplitter


def titles(metadata, encoding=None):
    data = b"a\x10" + metadata.ljust(256, b"\0")
    return [part for part in IcySplitter(1, encoding).split(data) if isinstance(part, str)]


@pytest.mark.parametrize(
    ("sent", "encoding", "meant"),
    [
        ("Café 東京 한".encode(), None, "Café 東京 한"),
        ("Café \u2019til".encode("cp1252"), None, "Café \u2019til"),
        ("Café 東京".encode("latin-1", "xmlcharrefreplace"), None, "Café 東京"),
        (b"Rock&reggae &amp; R&B", None, "Rock&reggae &amp; R&B"),
        ("Звезда".encode("cp1251"), "cp1251", "Звезда"),
        (b"", None, ""),
    ],
)
def test_a_title_is_read_as_it_was_meant(sent, encoding, meant):
    assert titles(b"StreamTitle='" + sent + b"';StreamUrl='caf\xe9';", encoding) == [meant]


@given(
    st.lists(st.sampled_from([b"\xff\xfe", b"\xed\xa0\x80", b"\xc0\x80", b"&#55296;", b"&#9999999;", b"\x81", b"a"]))
)
def test_any_bytes_give_a_title_that_can_be_stored(parts):
    sent = b"".join(parts[:10])
    (title,) = titles(sent + b"StreamTitle='" + sent + b"';")
    assert title.encode().decode() == title
