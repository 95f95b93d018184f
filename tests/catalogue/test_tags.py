import io
import struct
import wave

import pytest

from monitor.audio import read_tags
from monitor.base.samples import RATE_HZ
from monitor.catalogue import Catalogue
from monitor.catalogue.metadata import from_tags
from monitor.demo import synth
from tests.support.cli import airtally


def chunk(name, content):
    return struct.pack("<4sI", name, len(content)) + content + b"\0" * (len(content) % 2)


def info(title):
    return chunk(b"LIST", b"INFO" + chunk(b"INAM", title + b"\0"))


def cart(*fields):
    return chunk(b"cart", (b"0101" + b"".join(field.ljust(64, b"\0") for field in fields)).ljust(2048, b"\0"))


@pytest.fixture
def wav(tmp_path):
    def save(before=b"", after=b""):
        with wave.open(plain := io.BytesIO(), "wb") as file:
            file.setparams((1, 2, RATE_HZ, 0, "NONE", ""))
            file.writeframes((synth.song(1, 3) * 20000).astype("<i2").tobytes())
        form, audio = plain.getvalue()[8:36], plain.getvalue()[36:]
        (path := tmp_path / "spot.wav").write_bytes(chunk(b"RIFF", form + before + audio + after))
        return path

    return save


@pytest.mark.parametrize(("title", "encoding"), [("Café Müller", "cp1252"), ("Сбербанк", "cp1251"), ("Zoë", "utf-8")])
def test_old_tags_keep_their_letters(wav, title, encoding):
    assert read_tags(wav(info(title.encode(encoding))))["title"] == title


@pytest.mark.parametrize("where", ["before", "after"])
def test_a_cart_chunk_names_a_spot(wav, tmp_path, where):
    path = wav(**{where: chunk(b"odd ", b"1") + cart(b"Coffee", b"", b"40117", "Café Müller".encode("cp1252"))})
    reference = Catalogue(tmp_path / "data").add_file(path).reference
    assert (reference.kind, reference.metadata) == (
        "spot",
        {"title": "Coffee", "cart": "40117", "advertiser": "Café Müller"},
    )


@pytest.mark.parametrize(
    ("dates", "expected"),
    [
        (b"2026-03-0100:00:002026/03/31", {"valid_from": "2026-03-01", "valid_to": "2026-03-31"}),
        (b"1900-01-0100:00:009999-12-31", {}),
        (b"2026-03-3100:00:002026-03-01", {}),
    ],
)
def test_a_cart_chunks_dates_are_the_valid_days_unless_they_mean_none(wav, dates, expected):
    assert from_tags(read_tags(wav(cart(*[b""] * 7, dates)))) == expected


def test_a_guessed_encoding_is_named_and_can_be_overruled_later(wav, tmp_path):
    add = ("add", wav(info("Café Müller".encode("mac-roman"))), "--data", tmp_path / "data")
    assert "spot has old tags, which were read as Windows-125" in airtally(*add).stderr
    assert airtally(*add, "--encoding", "mac-roman").stderr == airtally(*add).stderr == ""
    assert Catalogue(tmp_path / "data").get("spot").metadata == {"title": "Café Müller"}
    unknown = airtally(*add, "--encoding", "klingon")
    assert (unknown.status, "there is no encoding 'klingon'" in unknown.stderr) == (2, True)
