import asyncio
import shutil
import time

import numpy as np
import pytest

from monitor.archive.clips import write_clip
from monitor.archive.recorder import Recorder
from monitor.base.samples import RATE_HZ
from monitor.catalogue import Catalogue
from monitor.config import Config
from monitor.config.archive import ArchiveConfig
from monitor.daemon.air_store import air_store_of
from monitor.demo import synth
from monitor.pipeline import look_back
from monitor.pipeline.air_store import LocalAir
from monitor.pipeline.look_back import Job, Unsearched, enter, plan
from monitor.pipeline.new_references import effort_s
from monitor.recognition.recognizer import DEFAULT_THRESHOLD
from monitor.runtime import air_tasks
from monitor.runtime.status import StreamStatus, WorkerStatus
from monitor.sources.events import Audio, SourceDown
from store.index import Index
from store.intervals import within
from store.journal import Journal
from tests.support.cli import airtally, airtally_process
from tests.support.daemon import instant, wait_for
from tests.support.programme import Programme
from tests.support.recorded import NOON, Live, edges_s, received, record, tidy

NEW = synth.spot(7, 15)


@pytest.fixture
def data(tmp_path, catalogue):
    Catalogue(catalogue.copy(tmp_path / "data")).remove(["song-2", "song-3"])
    return tmp_path / "data"


@pytest.fixture(scope="module")
def air(catalogue):
    """The new spot plays from 6 s to 21 s and from 44 s to 59 s."""
    return received(Programme(catalogue, 6, NEW, 4, "spot-1", 9, NEW, 8).mp3)


def monitored(data, events, **settings):
    record(data, events, **settings)
    Live(data).hear(events).stop()


def add(data, samples=NEW, id="new", kind="spot"):
    Catalogue(data).add_samples(samples, id, kind=kind)


def jobs_of(data, until=NOON + 3600, **options):
    with Journal(data) as journal:
        held = within(LocalAir(data, DEFAULT_THRESHOLD).spans("radio"), 0, until)
        return plan(journal, "radio", held, max(Index(data).snapshot().search()), **options)


def rescan(data, jobs=None, **options):
    with Journal(data) as journal:
        jobs = jobs_of(data, **options) if jobs is None else jobs
        return [
            play
            for job in jobs
            for play in enter(journal, LocalAir(data, DEFAULT_THRESHOLD).search(job), Index(data).snapshot())
        ]


def plays(data):
    with Journal(data) as journal:
        return [play for play in journal.plays.overlapping("radio", NOON, NOON + 3600) if play.status != "retracted"]


def story(data):
    return [(p.reference.id, round(p.start - NOON), round(p.end - NOON), p.found_later) for p in plays(data)]


def events(data):
    with Journal(data) as journal:
        return [event.type for event in journal.events.after(0) if event.type.startswith("play.")]


WHOLE_STORY = [("new", 6, 21, True), ("spot-1", 25, 35, False), ("new", 44, 59, True)]


def test_the_command_finds_a_new_spot_at_its_true_times_and_only_once(data, air):
    monitored(data, air, file_s=10)
    add(data)
    first = airtally_process("rescan", "--data", data, "--format", "jsonl")
    assert first.status == 0 and "plays found or amended: 2" in first.stderr
    times = [instant(row[edge]) - NOON for row in first.rows for edge in ("start", "end")]
    assert times == pytest.approx([6, 21, 44, 59], abs=0.3)
    assert all(row["found_later"] and row["complete"] and not row["interrupted"] for row in first.rows)
    raised = events(data)
    assert jobs_of(data, unheard=True) == []
    tidy(data)
    assert rescan(data, again=True) == []
    assert story(data) == WHOLE_STORY and events(data) == raised


@pytest.mark.parametrize("restored", [False, True])
def test_air_is_unsearched_for_a_spot_in_a_catalogue_that_was_made_anew_or_restored(data, air, tmp_path, restored):
    earlier = shutil.copytree(data / "index", tmp_path / "earlier")
    add(data, synth.spot(8, 5), "lost")
    monitored(data, air)
    again = tmp_path / "again"
    shutil.copytree(data, again, ignore=shutil.ignore_patterns("index", "audio"))
    if restored:
        earlier.rename(again / "index")
    add(again)
    rescan(again)
    assert story(again) == WHOLE_STORY and jobs_of(again) == []


@pytest.mark.parametrize("order", [list, reversed])
def test_plays_that_cross_the_ends_of_jobs_are_found_once_in_any_order(data, air, monkeypatch, order):
    monkeypatch.setattr(look_back, "_LONG_JOB_S", 16)
    monitored(data, air, file_s=4)
    add(data)
    jobs = jobs_of(data)
    assert len(jobs) == 5
    rescan(data, order(jobs))
    assert story(data) == WHOLE_STORY and {play.revision for play in plays(data)} == {1}
    assert jobs_of(data) == []


def test_a_search_of_the_words_counts_for_little_work_and_one_that_decodes_for_all_its_air(data, monkeypatch):
    add(data)
    snapshot, hours_s = Index(data).snapshot(), 1000 * 3600
    for_one, for_all = ([Job("radio", (Unsearched(0, hours_s, first),))] for first in (snapshot.next_number - 1, -1))
    assert 0 < effort_s(snapshot, for_one) < 1800 and effort_s(snapshot, for_all) == hours_s
    monkeypatch.setattr("monitor.pipeline.new_references._LONGEST_QUERY_S", 100)
    assert effort_s(snapshot, for_one) == hours_s


def test_times_are_those_of_the_air_although_the_senders_clock_is_off(data, air):
    def slow(at):
        return NOON + (at - NOON) * 1.03

    monitored(data, [Audio(slow(a.start), slow(a.end), a.samples, a.original, slow(a.original_start)) for a in air])
    add(data)
    last = rescan(data)[-1]
    assert (last.start, last.end) == pytest.approx((slow(NOON + 44), slow(NOON + 59)), abs=0.4, rel=0)
    assert edges_s(write_clip(data, "radio", last.start, last.end, data / "clip"), NEW) == pytest.approx(
        (0, 0), abs=0.4
    )


def test_a_better_version_amends_the_play_that_was_billed(data, air):
    add(data, NEW[: 8 * RATE_HZ], "cut-down")
    monitored(data, air)
    billed = [play.id for play in plays(data) if play.reference.id == "cut-down"]
    add(data)
    changed = rescan(data)
    assert [(play.id, play.reference.id, play.revision) for play in changed] == [(id, "new", 2) for id in billed]
    assert story(data) == WHOLE_STORY and events(data).count("play.amended") == 2


@pytest.mark.parametrize("kind", ["spot", "music"])
def test_a_removed_references_plays_do_not_pass_to_its_successor(data, air, kind):
    add(data, kind=kind)
    monitored(data, air)
    billed = plays(data)
    Catalogue(data).remove(["new"])
    next_weeks = NEW.copy()
    next_weeks[7 * RATE_HZ : round(7.08 * RATE_HZ)] = synth.spot(8, 15)[7 * RATE_HZ : round(7.08 * RATE_HZ)]
    add(data, next_weeks, "next-week", kind)
    assert any(found.sightings for job in jobs_of(data) for found in LocalAir(data, DEFAULT_THRESHOLD).search(job))
    assert rescan(data) == [] and plays(data) == billed


def test_a_removed_cut_down_gives_way_to_the_whole_spot_that_is_on_its_air(data, air):
    add(data, NEW[: 8 * RATE_HZ], "cut-down")
    monitored(data, air)
    Catalogue(data).remove(["cut-down"])
    add(data)
    rescan(data)
    assert story(data) == WHOLE_STORY


def test_a_worse_version_changes_nothing(data, air):
    add(data)
    monitored(data, air)
    add(data, NEW[: 8 * RATE_HZ], "cut-down")
    assert rescan(data) == [] and jobs_of(data) == []
    assert [play.reference.id for play in plays(data)] == ["new", "spot-1", "new"]


def test_a_second_copy_of_a_spot_is_credited_with_the_plays_of_the_first(data, air, catalogue):
    monitored(data, air)
    add(data, catalogue.audio["spot-1"] * 0.8, "again")
    assert Catalogue(data).index.snapshot().find("again").holder is not None
    rescan(data)
    assert [(play.reference.id, play.copies) for play in plays(data)] == [("spot-1", ("again",))]


def test_new_music_under_a_known_spot_is_within_it(data, catalogue):
    add(data, spot := synth.spot(8, 15, bed=9), "with-bed")
    monitored(data, received(Programme(catalogue, 3, spot, 3).mp3))
    add(data, synth.song(9, 40), "bed", "music")
    assert [(play.reference.id, play.within) for play in rescan(data)] == [("bed", "with-bed")]


@pytest.mark.parametrize("job_s", [50, 3600])
def test_songs_that_were_billed_are_put_within_a_mix_that_is_added_later(data, catalogue, monkeypatch, job_s):
    monkeypatch.setattr(look_back, "_LONG_JOB_S", job_s)
    one, two = synth.song(21, 40), synth.song(22, 40)
    add(data, one, "one", "music")
    add(data, two, "two", "music")
    monitored(data, received(Programme(catalogue, 3, one, two, 20, one, 12).mp3))
    first, second, alone = (play.id for play in plays(data))
    add(data, np.concatenate([one, two]), "mix", "music")
    (mix,) = (play.id for play in rescan(data) if play.found_later)
    told = {play.id: (play.reference.id, play.within, play.within_music, play.revision) for play in plays(data)}
    assert told == {
        mix: ("mix", None, False, 1),
        first: ("one", "mix", True, 2),
        second: ("two", "mix", True, 2),
        alone: ("one", None, False, 1),
    }
    assert rescan(data, again=True) == []


def test_a_play_across_an_outage_is_one_interrupted_play(data, air):
    monitored(
        data, [*(a for a in air if a.end < NOON + 12), SourceDown(0, "gone"), *(a for a in air if a.start > NOON + 14)]
    )
    add(data)
    rescan(data)
    assert story(data) == WHOLE_STORY
    assert [play.interrupted for play in plays(data)] == [True, False, False]


@pytest.mark.parametrize(("added_s", "rescanned_s"), [(52, 52), (52, 57), (47, 58), (58, 58), (56, 62)])
def test_a_play_that_is_on_the_air_during_the_look_back_is_one_whole_play(data, air, added_s, rescanned_s):
    recorder, live = Recorder(data, ArchiveConfig()), Live(data)

    def broadcast(start_s, end_s):
        heard = [audio for audio in air if start_s <= audio.start - NOON < end_s]
        for audio in heard:
            recorder.take("radio", audio)
        live.hear(heard)
        wait_for(lambda: not heard or LocalAir(data, 1).spans("radio")[-1:] == [(NOON, heard[-1].end)])

    broadcast(0, added_s)
    add(data)
    live.reload()
    broadcast(added_s, rescanned_s)
    rescan(data, until=NOON + rescanned_s - look_back.FRESH_S)
    broadcast(rescanned_s, 99)
    live.stop()
    recorder.close()
    rescan(data)
    assert [told[:3] for told in story(data)] == [told[:3] for told in WHOLE_STORY]
    assert all(play.complete and not play.interrupted for play in plays(data))
    assert events(data).count("play.ended") == 3 and jobs_of(data) == []


def test_the_command_restores_air_that_the_journal_has_lost_but_not_the_last_seconds(data, catalogue, monkeypatch):
    monkeypatch.setattr("os.nice", lambda _: 0)
    record(data, received(Programme(catalogue, 3, "spot-1", 6, "spot-2", 1).mp3))
    (config := data / "config.toml").write_text('[[stream]]\nname = "radio"\nurl = "http://127.0.0.1/"')
    monkeypatch.setattr(time, "time", lambda: NOON + 23)
    assert airtally("rescan", "--config", config, "--data", data, "--to", "2026-05-30").status == 0 and not plays(data)
    assert airtally("rescan", "--config", config, "--data", data).status == 0
    assert story(data) == [("spot-1", 3, 13, True)]
    with Journal(data) as journal:
        assert journal.air.monitored_until("radio") == pytest.approx(NOON + 18, abs=0.05, rel=0)


def test_the_command_is_done_at_once_where_there_is_nothing_to_search(data, tmp_path, monkeypatch):
    monkeypatch.setattr("os.nice", lambda _: 0)
    empty, no_air = airtally("rescan", "--data", tmp_path / "new"), airtally("rescan", "--data", data)
    assert (empty.status, no_air.status) == (0, 0) and not (tmp_path / "new").exists()
    assert "the catalogue is empty" in empty.stderr and "no recorded air" in no_air.stderr


async def test_the_daemon_looks_back_only_while_live_monitoring_has_time_to_spare(data, air, monkeypatch):
    monkeypatch.setattr(air_tasks, "_SETTLE_S", 0)
    monkeypatch.setattr(air_tasks, "_POLL_S", 0.001)
    monitored(data, air)
    add(data)
    strains, written = [(0.95, 0)] * 20 + [(0.3, 20)] * 20, asyncio.Event()

    class Strained:
        config, nodes = Config(data=data), staticmethod(list)
        air = air_store_of(config)

        def workers(self):
            self.load, self.lag_s = strains.pop() if strains else (0.3, 0.5)
            return [WorkerStatus("worker-1", 1, self.load)]

        def streams(self):
            return [StreamStatus("radio", "up", NOON, lag_s=self.lag_s)]

        async def write(self, change):
            written.set()
            with Journal(data) as journal:
                return change(journal)

    task = asyncio.create_task(air_tasks.LookBack(Strained()).run())
    await asyncio.wait_for(written.wait(), 200)
    task.cancel()
    await asyncio.gather(task, return_exceptions=True)
    assert not strains and story(data) == WHOLE_STORY
