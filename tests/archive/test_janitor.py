import asyncio
import shutil
from types import SimpleNamespace

import pytest

from monitor.archive import Archive
from monitor.archive.clips import write_clip
from monitor.archive.janitor import Janitor
from monitor.archive.recorder import Recorder
from monitor.audio import read_file
from monitor.config.archive import ArchiveConfig
from monitor.runtime import disk_watch
from store.errors import AirtallyError
from store.journal import Journal
from store.journal.streams import Retention
from tests.support.daemon import wait_for
from tests.support.encoding import live_mp3, position_s, sweep
from tests.support.recorded import NOON, received, record, tidy

DAY = 86400
MINUTE = live_mp3(sweep(60))


def size_of(data):
    return sum(path.stat().st_size for path in data.rglob("*.air"))


def days_held(data, stream="radio"):
    return [round((start - NOON) / DAY) for start, _ in Archive(data).spans(stream)]


def daily_spot(_stream, start, end):
    """From 20 s to 30 s of each day's minute."""
    noon = NOON + round((start - NOON) / DAY) * DAY
    return [(noon + 20, noon + 30)] if start < noon + 30 and end > noon + 20 else []


def record_days(data, days, stream="radio", **settings):
    for day in days:
        record(data, received(MINUTE, NOON + day * DAY), stream, **settings)


def test_air_is_kept_for_seven_days_and_its_spots_for_ninety(tmp_path):
    record_days(tmp_path, [0, 1], file_s=25)
    tidy(tmp_path, NOON + 6.9 * DAY, daily_spot)
    assert Archive(tmp_path).hours_held("radio") == pytest.approx(2 / 60, rel=0.01)

    tidy(tmp_path, NOON + 7.1 * DAY, daily_spot)
    archive = Archive(tmp_path)
    assert archive.hours_held("radio") == pytest.approx(1 / 60, rel=0.01)
    assert archive.holds("radio", NOON + 20, NOON + 30) and not archive.holds("radio", NOON + 40, NOON + 50)

    tidy(tmp_path, NOON + 89.9 * DAY, daily_spot)
    path = write_clip(tmp_path, "radio", NOON + 20, NOON + 30, tmp_path / "spot")  # It lay in two files.
    clip = read_file(path)
    assert path.suffix == ".mp3" and (position_s(clip[:11025]), len(clip) / 11025) == pytest.approx((20.5, 10), abs=0.2)

    tidy(tmp_path, NOON + 90.1 * DAY, daily_spot)
    assert days_held(tmp_path) == [1]
    tidy(tmp_path, NOON + 91.1 * DAY, daily_spot)
    assert not list(tmp_path.glob("air/**/20*"))


def test_old_air_waits_for_a_journal_that_cannot_be_read_even_if_the_room_is_needed(tmp_path):
    def unreadable(*_):
        raise AirtallyError("locked")

    record_days(tmp_path, [0])
    tidy(tmp_path, NOON + 8 * DAY, unreadable)
    assert days_held(tmp_path) == [0]
    tidy(tmp_path, NOON + 8 * DAY, unreadable, max_gb=1e-6)
    assert days_held(tmp_path) == [0]


def test_over_its_share_of_the_disk_the_oldest_air_of_any_stream_goes_first(tmp_path):
    record_days(tmp_path, [0, 2, 4], "one")
    record_days(tmp_path, [1, 3], "two")
    share = size_of(tmp_path) * 0.7 / shutil.disk_usage(tmp_path).total
    tidy(tmp_path, NOON + 5 * DAY, disk_share=share)
    assert (days_held(tmp_path, "one"), days_held(tmp_path, "two")) == ([2, 4], [3])


def test_when_room_is_short_air_gives_way_to_clips_but_not_entirely(tmp_path):
    record_days(tmp_path, range(12), file_s=15)
    room = size_of(tmp_path) / 4
    for _ in range(2):
        tidy(tmp_path, NOON + 12 * DAY, daily_spot, max_gb=room / 1e9, days=30)
    assert 0.8 * room < size_of(tmp_path) <= room
    held = sorted(set(days_held(tmp_path)))
    assert held == list(range(held[0], 12)) and 2 <= held[0] <= 5
    assert 30 <= Archive(tmp_path).hours_held("radio") * 3600 <= 60


@pytest.fixture
def disk(tmp_path, monkeypatch):
    """A disk of 1 TB. `free` is what it would have free without the archive."""
    disk, real = SimpleNamespace(free=10**11), shutil.disk_usage(tmp_path)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: real._replace(total=10**12, free=disk.free - size_of(tmp_path)))
    return disk


@pytest.mark.parametrize("free_gb", [0.001, 0.9, 1.5])
def test_nothing_is_deleted_when_another_program_fills_the_disk(tmp_path, disk, free_gb):
    record_days(tmp_path, [-10, 0, 1])
    running = Janitor(tmp_path, ArchiveConfig(), daily_spot)
    running.tidy(NOON + 2 * DAY)
    disk.free = free_gb * 1e9
    for janitor in running, Janitor(tmp_path, ArchiveConfig(), daily_spot):
        janitor.tidy(NOON + 2 * DAY)
        assert days_held(tmp_path) == [-10, 0, 1]


def test_on_a_tight_disk_new_air_takes_the_place_of_the_oldest(tmp_path, disk):
    record_days(tmp_path, range(3))
    janitor = Janitor(tmp_path, ArchiveConfig(), lambda *_: [])
    janitor.tidy(NOON + 3 * DAY)
    disk.free = 1.5e9
    for day in 3, 4:
        record_days(tmp_path, [day])
        janitor.tidy(NOON + 5 * DAY)
    assert days_held(tmp_path) == [2, 3, 4]


async def test_the_alarm_lasts_for_as_long_as_recording_is_paused(tmp_path, disk, monkeypatch):
    monkeypatch.setattr(disk_watch, "_POLL_S", 0.01)
    watch, disk.free = disk_watch.DiskWatch(tmp_path, ArchiveConfig()), 0.9e9
    watching = asyncio.create_task(watch.run())
    trouble = await asyncio.to_thread(wait_for, lambda: watch.trouble)
    assert trouble == f"air is not being recorded: the disk of {tmp_path}/air is nearly full"
    disk.free = 1.1e9
    await asyncio.to_thread(wait_for, lambda: not watch.trouble)
    watching.cancel()


def test_a_file_that_is_being_written_and_the_users_own_files_are_left_alone(tmp_path):
    recorder, events = Recorder(tmp_path, ArchiveConfig()), received(MINUTE)
    recorder.take("radio", events[0])
    wait_for(lambda: Archive(tmp_path).hours_held("radio"))
    (growing,) = tmp_path.rglob("*.air")
    notes = [folder / "notes.txt" for folder in growing.parents[:3]]
    for path in notes:
        path.write_text("mine")
    (tmp_path / "air/lost+found").symlink_to("lost+found")  # No more to be listed than the real one.
    tidy(tmp_path, NOON + 100 * DAY, max_gb=1e-9)
    assert growing.exists() and Archive(tmp_path).is_recording("radio", events[0].end)
    recorder.close()
    tidy(tmp_path, NOON + 100 * DAY)
    assert not size_of(tmp_path) and all(path.exists() for path in notes)


def test_air_on_hold_outlasts_its_expiry_and_a_full_budget_until_it_is_released(tmp_path):
    record_days(tmp_path, [0, 1])
    record_days(tmp_path, [1], "other")
    with Journal(tmp_path) as journal:
        journal.streams.ensure("radio")
        (hold,) = journal.holds.place("radio", [(NOON + DAY + 10, NOON + DAY + 20)], "a dispute", "ann")
        tidy(tmp_path, NOON + 100 * DAY, max_gb=1e-6)
        assert (days_held(tmp_path), days_held(tmp_path, "other")) == ([1], [])
        journal.holds.release([hold.number], "ann")
    tidy(tmp_path, NOON + 100 * DAY)
    assert days_held(tmp_path) == []


def test_a_stream_can_have_its_own_retention(tmp_path):
    with Journal(tmp_path) as journal:
        journal.streams.declare("long", None, retention=Retention(air_days=30))
        journal.streams.declare("short", None, retention=Retention(air_days=1, clip_days=0))
    for stream in "long", "short", "usual":
        record_days(tmp_path, [0, 8], stream)
    tidy(tmp_path, NOON + 10 * DAY, daily_spot)
    held = {
        name: [end - start > 50 for start, end in Archive(tmp_path).spans(name)] for name in ("long", "short", "usual")
    }
    assert held == {"long": [True, True], "short": [], "usual": [False, True]}  # Only a clip is shorter than 50 s.
