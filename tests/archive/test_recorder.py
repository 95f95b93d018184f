import resource
import shutil
import tempfile
import threading
from functools import cache
from io import BytesIO
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from structlog.testing import capture_logs

from monitor.archive import Archive, recorder
from monitor.archive.format import Reader, block_bytes
from monitor.archive.recorder import Recorder
from monitor.config.archive import ArchiveConfig
from store.errors import AirtallyError
from tests.support.daemon import wait_for
from tests.support.encoding import live_mp3, sweep
from tests.support.recorded import NOON, received, record, tidy

MP3 = live_mp3(sweep(20))
EVENTS = received(MP3)
END = EVENTS[-1].end


def bytes_held(data, stream="radio"):
    return b"".join(
        packet for recorded in Archive(data).recorded_blocks(stream, 0) for packet in recorded.block.packets
    )


def test_the_air_is_kept_byte_for_byte_in_files_that_follow_on_past_midnight(tmp_path):
    midnight = NOON + 12 * 3600
    record(tmp_path, received(MP3, midnight - 9), file_s=4)
    for _ in "growing", "sealed":
        assert bytes_held(tmp_path) == MP3
        assert [recorded.joined for recorded in Archive(tmp_path).recorded_blocks("radio", 0)][1:] == [True] * (
            len(EVENTS) - 1
        )
        assert Archive(tmp_path).holds("radio", midnight, midnight + 0.1)
        assert Archive(tmp_path).hours_held("radio") * 3600 == pytest.approx(END - NOON, abs=0.01)
        tidy(tmp_path)
    files = list(tmp_path.rglob("*.air"))
    assert len(files) >= 4 and len({file.parent for file in files}) == 2


def test_any_name_of_a_stream_has_a_folder_of_its_own_inside_the_archive(tmp_path):
    names = ["..", "../..", "/", "Radio", "radio", "radio ", "ラジオ" * 66, "a\0b"]
    for count, name in enumerate(names, 1):
        record(tmp_path / "data", EVENTS[:count], name)
    assert [len(list(Archive(tmp_path / "data").recorded_blocks(name, 0))) for name in names] == list(range(1, 9))
    assert {len(file.relative_to(tmp_path / "data/air").parts) for file in tmp_path.rglob("*.air")} == {3}


def test_turned_off_it_writes_nothing(tmp_path):
    record(tmp_path, EVENTS, enabled=False)
    assert not list(tmp_path.iterdir())


@cache
def whole_file():
    with tempfile.TemporaryDirectory() as data:
        record(Path(data), EVENTS)
        return next(Path(data).rglob("*.air")).read_bytes()


@settings(derandomize=True, deadline=None, max_examples=200)
@given(share=st.floats(0, 1), tail=st.sampled_from([b"", bytes(5000), b"\xff" * 30, bytes(range(256)) * 20]))
def test_a_file_that_was_cut_off_anywhere_is_good_up_to_there(share, tail):
    air_file = whole_file()
    reader = Reader(BytesIO(air_file[: round(share * len(air_file))] + tail))
    held = b"".join(packet for block in reader.blocks(0, END) for packet in block.packets)
    assert MP3.startswith(held) and len(held) > share * len(MP3) - 9000
    assert bool(held) == bool(reader.span())


@settings(derandomize=True, deadline=None, max_examples=200)
@given(block=st.integers(2, len(EVENTS) - 3), shift=st.integers(-30, 30), page_ends_there=st.booleans())
def test_a_zeroed_page_costs_only_the_blocks_that_it_touches(block, shift, page_ends_there):
    air_file = whole_file()
    blocks = list(Reader(BytesIO(air_file)).blocks(0, END))
    at = air_file.index(block_bytes(blocks[block])) + shift - 4096 * page_ends_there
    damaged = air_file[:at] + bytes(4096) + air_file[at + 4096 :]
    read = list(Reader(BytesIO(damaged)).blocks(0, END))
    assert [each for each in blocks if each in read] == read
    assert all(each in read for each in blocks if block_bytes(each) in damaged)


def test_a_file_whose_first_page_is_zeroed_is_read_with_the_head_of_its_neighbour(tmp_path):
    record(tmp_path, EVENTS, file_s=10)
    with max(tmp_path.rglob("*.air")).open("r+b") as file:
        file.write(bytes(4096))
    tidy(tmp_path)
    assert [recorded.block.end for recorded in Archive(tmp_path).recorded_blocks("radio", 0)][-2:] == [
        EVENTS[-2].end,
        END,
    ]
    assert len(list(Archive(tmp_path).recorded_blocks("radio", 0))) == len(EVENTS) - 1


def test_a_torn_file_is_sealed_with_what_it_holds_and_a_damaged_block_is_a_gap(tmp_path):
    record(tmp_path, EVENTS)
    (file,) = tmp_path.rglob("*.air")
    content = bytearray(file.read_bytes()[:-100])
    content[content.index(EVENTS[5].original.packets[3])] ^= 1
    file.write_bytes(content)
    listed_before = Archive(tmp_path)
    assert listed_before.spans("radio") == [(NOON, EVENTS[-2].end)]
    tidy(tmp_path)
    assert not file.exists()
    blocks = list(listed_before.recorded_blocks("radio", 0))
    assert [recorded.block.start for recorded in blocks if not recorded.joined] == [NOON, EVENTS[6].start]


def test_a_file_from_a_later_release_is_named_and_not_taken_for_rubbish(tmp_path):
    record(tmp_path, EVENTS)
    (file,) = tmp_path.rglob("*.air")
    file.write_bytes(whole_file().replace(b"airtally air\x01", b"airtally air\x02"))
    tidy(tmp_path)
    with pytest.raises(AirtallyError, match=f"{file.name}: written by a newer airtally"):
        bytes_held(tmp_path)


def take(tape, events):
    for event in events:
        tape.take("radio", event)


def test_a_full_disk_costs_the_air_of_that_time_and_no_more(tmp_path, monkeypatch):
    monkeypatch.setattr(recorder, "_WRITE_EVERY_S", 0.01)
    tape, room = Recorder(tmp_path, ArchiveConfig()), resource.getrlimit(resource.RLIMIT_FSIZE)
    with capture_logs() as logs:
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, room[1]))
        try:
            take(tape, EVENTS[:3])
            wait_for(lambda: logs)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, room)
        take(tape, EVENTS[3:])
        tape.close()
    assert logs[0]["event"].startswith("air is not being recorded")
    assert Archive(tmp_path).spans("radio") == [(NOON, EVENTS[1].end), (pytest.approx(EVENTS[3].start, abs=1e-3), END)]


def test_it_stops_short_of_the_room_that_the_journal_needs(tmp_path):
    with capture_logs() as logs:
        record(tmp_path, EVENTS, min_free_gb=3 * shutil.disk_usage(tmp_path).free / 1e9)
    assert not bytes_held(tmp_path) and [log["cause"] for log in logs] == [f"the disk of {tmp_path}/air is nearly full"]


def test_a_disk_that_hangs_holds_up_no_stream_and_takes_bounded_memory(tmp_path, monkeypatch):
    back, usage = threading.Event(), shutil.disk_usage
    monkeypatch.setattr(shutil, "disk_usage", lambda path: back.wait(60) and usage(path))
    monkeypatch.setattr(recorder, "_MOST_WAITING_BYTES", len(MP3) // 2)
    tape = Recorder(tmp_path, ArchiveConfig())
    take(tape, EVENTS)
    assert not bytes_held(tmp_path)
    back.set()
    tape.close()
    assert MP3.startswith(held := bytes_held(tmp_path)) and len(held) == pytest.approx(len(MP3) / 2, rel=0.15)
