"""The ledger's promises, under any sequence of the things that can happen to a journal.

A station airs a fixed programme. A model of the recogniser hears stretches of it, with the catalogue of the moment.
"""

import json
import shutil
import tempfile
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from types import SimpleNamespace

from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from monitor.archive.play_mirror import mirror_plays
from monitor.config.archive import ArchiveConfig
from monitor.ledger import AirLog, CorrectionError, Corrections, Ledger, Run
from monitor.pipeline.look_back import Findings, enter
from store.index.records import Reference
from store.intervals import merged, within
from store.journal import Journal
from store.journal.journal import JOURNAL_FILE
from store.journal.records import Monitored
from tests.support.journal import EVERYTHING, sighting

T = 1_780_000_000.0
NOTICED_S = 3

SONG, BALLAD = Reference("song", "music", 120.0, {}), Reference("ballad", "music", 90.0, {})
SALE = Reference("sale", "spot", 30.0, {"advertiser": "Acme"})
LOANS = Reference("loans", "spot", 20.0, {"advertiser": "Bank"})
LOOK_ALIKES = {"sale": replace(SALE, id="next-weeks-sale"), "song": replace(SONG, id="remaster")}
"""These never air, but the recogniser takes them for the real ones when those are not in the catalogue."""
REFERENCES = [SONG, BALLAD, SALE, LOANS, *LOOK_ALIKES.values()]


@dataclass(frozen=True)
class Airing:
    reference: Reference
    parts: tuple
    """The start, the end and the place in the reference of each part between cut-ins."""

    @property
    def start(self):
        return self.parts[0][0]

    @property
    def end(self):
        return self.parts[-1][1]

    def is_on(self, play):
        return self.start < (play.start + play.end) / 2 - T < self.end


PROGRAMME = [
    Airing(SALE, ((10, 40, 0),)),
    Airing(SALE, ((40, 70, 0),)),
    Airing(SONG, ((70, 110, 0), (125, 190, 55))),  # It is talked over.
    Airing(LOANS, ((195, 215, 0),)),
    Airing(BALLAD, ((215, 255, 0), (270, 320, 40))),  # It is held up.
    Airing(SALE, ((325, 340, 0),)),  # It is cut short.
    Airing(LOANS, ((340, 360, 0),)),
    Airing(SONG, ((370, 490, 0),)),
]
END = 500

moments, clock_errors = st.integers(0, END), st.sampled_from([0, -1.2, 1.2])


class Monitoring(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.data = Path(tempfile.mkdtemp())
        self.catalogue = {reference.id: reference for reference in (SONG, BALLAD, SALE)}
        self.now, self.air, self.runs = 0, [], map("run-{}".format, count())
        self.received, self.delivered_ids, self.rightly_named = {}, set(), {}
        self.open_journal()

    def open_journal(self):
        self.journal = Journal(self.data)
        self.journal.database.execute("PRAGMA synchronous = OFF")
        self.journal.streams.declare("radio", "UTC")
        self.ledger = Ledger(self.journal, clock=lambda: self.now)
        self.delivered = 0
        for reference in REFERENCES:
            self.set_in_catalogue(reference, reference.id in self.catalogue)
        mirror_plays(self.journal, self.data, ArchiveConfig())

    def teardown(self):
        self.journal.close()
        shutil.rmtree(self.data)

    def find(self, id):
        """As the catalogue's snapshot does."""
        return SimpleNamespace(origin=SimpleNamespace(audio_digest=id)) if id in self.catalogue else None

    def set_in_catalogue(self, reference, present):
        if present:
            self.catalogue[reference.id] = reference
            self.journal.names.occupy(reference, reference.id)
        else:
            self.catalogue.pop(reference.id, None)
            self.journal.names.vacate(reference.id, reference.id)

    def recognise(self, start, end, error_s):
        for number, (airing, part) in enumerate((each, part) for each in PROGRAMME for part in each.parts):
            low, high, id = max(start, part[0]), min(end, part[1]), airing.reference.id
            reference = self.catalogue.get(id) or (id in LOOK_ALIKES and self.catalogue.get(LOOK_ALIKES[id].id))
            if reference and high - low >= NOTICED_S:
                times = T + low + error_s, T + high + error_s
                yield sighting(reference, *times, offset=part[2] + low - part[0], number=number)

    def plays(self):
        return self.journal.plays.overlapping("radio", T - 10, T + END + 10)

    def counted(self):
        return [play for play in self.plays() if play.status == "final"]

    @precondition(lambda self: self.now < END)
    @rule(
        seconds=st.integers(5, 250),
        error_s=clock_errors,
        then=st.sampled_from(["reconnect", "stop", "kill"]),
        outage_s=st.sampled_from([0, 2, 12, 45]),
        twice=st.booleans(),
    )
    def listen(self, seconds, error_s, then, outage_s, twice):
        start, end = self.now, self.now + seconds
        run = Run(next(self.runs), "radio", T + start + error_s)
        AirLog(self.journal).heard("radio", run.start, run.start + seconds, EVERYTHING)
        for heard in self.recognise(start, end, error_s):
            self.now = heard.start_s - T
            self.ledger.settle()
            begun = sighting(heard.reference, heard.start_s, heard.start_s + 2, offset=heard.reference_start_s)
            sounding = heard.end_s >= run.start + seconds - 0.01
            last = replace(heard, state="ongoing" if sounding and then == "kill" else "ended")
            for told in [replace(begun, state="started", number=heard.number), last] * (1 + twice):
                self.now = max(self.now, told.end_s - T)
                self.ledger.observe(run, [told], stopped_at=heard.end_s if sounding and told is last else None)
        self.air, self.now = merged([*self.air, (start, end)]), end + outage_s
        if then != "reconnect":
            self.ledger.settle(everything=then == "stop")
            self.ledger.recover(T + self.now)
        self.ledger.settle()

    def search(self, stretches, error_s):
        """Enter what is heard in some air, and then once more, which must change nothing."""
        for again in False, True:
            before = self.journal.events.last_number()
            for start, end in stretches:
                run = Run(next(self.runs), "radio", T + start + error_s)
                searched = Monitored(run.start, T + end + error_s, EVERYTHING)
                enter(self.journal, [Findings(run, tuple(self.recognise(start, end, error_s)), searched)], self)
            assert not again or self.journal.events.after(before) == []
        kept = [play for play in self.plays() if play.status != "retracted"]
        on_record = [play for play in kept if play.status != "false" or not play.manual]
        for airing in PROGRAMME:
            if airing.reference.id in self.catalogue and any(
                a <= airing.start and airing.end <= b for a, b in stretches
            ):
                assert any(map(airing.is_on, on_record)), f"{airing} was searched for, and is not on record"

    @precondition(lambda self: self.air)
    @rule(backwards=st.booleans())
    def look_back(self, backwards):
        self.search(self.air[::-1] if backwards else self.air, 0)

    @precondition(lambda self: self.now)
    @rule(start=moments, seconds=st.integers(10, END), error_s=clock_errors)
    def record_a_loggers_file(self, start, seconds, error_s):
        stretches = within([(start, start + seconds)], 0, self.now)
        self.search(stretches, error_s)
        self.air = merged([*self.air, *stretches])

    @rule(reference=st.sampled_from(REFERENCES))
    def add_or_remove(self, reference):
        self.set_in_catalogue(reference, reference.id not in self.catalogue)

    @rule(reference=st.sampled_from([SALE, SONG]))
    def replace_by_next_weeks(self, reference):
        self.set_in_catalogue(reference, False)
        self.set_in_catalogue(LOOK_ALIKES[reference.id], True)

    @precondition(lambda self: self.plays())
    @rule(data=st.data(), how=st.sampled_from(["mark_false", "reassign", "undo"]))
    def correct(self, data, how):
        play = data.draw(st.sampled_from(self.plays()))
        other = [LOOK_ALIKES.get(play.reference.id, play.reference)] if how == "reassign" else []
        with suppress(CorrectionError):
            getattr(Corrections(self.journal), how)(play.id, *other, "heard by ear")
            self.rightly_named.pop(play.id, None)

    @precondition(lambda self: self.now > PROGRAMME[0].end)
    @rule(data=st.data(), error_s=st.sampled_from([0, 2]))
    def enter_by_ear(self, data, error_s):
        airing = data.draw(st.sampled_from([airing for airing in PROGRAMME if airing.end < self.now]))
        with suppress(CorrectionError):
            times = T + airing.start + error_s, T + airing.end + error_s
            Corrections(self.journal).enter("radio", airing.reference, *times, "heard by ear")

    @rule()
    def back_up(self):
        shutil.rmtree(self.data / "backup", ignore_errors=True)
        (self.data / "backup").mkdir()
        self.journal.back_up(self.data / "backup")

    @precondition(lambda self: (self.data / "backup").exists())
    @rule()
    def restore(self):
        self.ledger.settle(everything=True)
        self.promises_hold()
        billed = self.counted()
        self.journal.close()
        shutil.copy(self.data / "backup" / JOURNAL_FILE, self.data)
        self.open_journal()
        self.ledger.recover(T + self.now)
        assert self.counted() == billed

    def deliver(self):
        """To a receiver that bills as docs/webhooks.md says."""
        for event in self.journal.events.after(self.delivered):
            self.delivered = event.number
            if event.id not in self.delivered_ids and event.type in ("play.ended", "play.amended"):
                self.delivered_ids.add(event.id)
                play = json.loads(event.body)["data"]
                if play["revision"] > self.received.get(play["id"], {"revision": 0})["revision"]:
                    self.received[play["id"]] = play
        mirror_plays(self.journal, self.data, ArchiveConfig())

    @invariant()
    def promises_hold(self):
        self.deliver()
        counted = self.counted()
        for airing in PROGRAMME:
            plays = [(play.reference.id, play.start - T, play.end - T) for play in counted if airing.is_on(play)]
            assert len(plays) <= 1, f"an airing counts twice: {plays}"
        for play in counted:
            (airing,) = (airing for airing in PROGRAMME if airing.is_on(play))
            assert airing.start - 3 <= play.start - T and play.end - T <= airing.end + 3, "two airings were joined"
            assert self.rightly_named.get(play.id, play.reference) == play.reference, "a billed play was renamed"
            if play.reference == airing.reference:
                self.rightly_named[play.id] = play.reference
        billed = {id: play["reference"] for id, play in self.received.items() if play["status"] == "final"}
        assert billed == {play.id: play.reference.id for play in counted}


TestMonitoring = Monitoring.TestCase
# Shrinking a failure would take minutes.
TestMonitoring.settings = settings(max_examples=30, stateful_step_count=30, phases=[Phase.generate])
