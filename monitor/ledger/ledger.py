"""A play's life.

| status | what happens | becomes | event |
|---|---|---|---|
| none | a sighting that joins no play | open | `play.started` |
| open | a sighting joins it, goes on, or is cut by a gap | open | |
| open | the piece that reaches furthest ends | final | `play.ended` |
| open | no news for `HOLD_S`, or the daemon stops | final, interrupted unless heard to its end | `play.ended` |
| open | its only piece is retracted, or proves part of another play | retracted | `play.retracted` |
| final | a finished sighting adds to it, or names a better version | final | `play.amended` |
| final | it proves part of another play, or its sighting is retracted late | retracted | `play.amended` |

The ledger keeps nothing in memory. So a call that failed can be made again, a call made twice changes nothing, and
other processes can write to the same journal.
"""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import reduce
from itertools import combinations
from math import inf

from monitor.ledger.joining import (
    CLOCK_ERROR_S,
    EDGE_S,
    HOLD_S,
    PlayPair,
    all_copies,
    as_part_of,
    is_better_version,
    joined,
    lacks_its_end,
    overlap_s,
    same_recording,
    spans,
)
from monitor.ledger.naming import is_just_after_connecting
from monitor.ledger.play_writer import PlayWriter
from monitor.ledger.rules import Ruling, same_airing
from monitor.recognition.sighting import Sighting
from store.index import Snapshot
from store.journal import Journal
from store.journal.records import Monitored, Piece, Play


@dataclass(frozen=True, slots=True)
class Run:
    """The life of one recogniser: audio of one stream without a gap."""

    id: str
    """Unique among all runs, and short, since plays store it: `secrets.token_hex(6)`."""
    stream: str
    start: float
    """The instant of its first sample."""


class Ledger:
    def __init__(
        self,
        journal: Journal,
        *,
        hold_s: float = HOLD_S,
        clock: Callable[[], float] = time.monotonic,
        in_recording: bool = False,
        catalogue: Snapshot | None = None,
    ) -> None:
        """With `in_recording`, times are seconds into a recording, and events show them so.

        `catalogue` is what a look-back searched for. Without it, only the journal tells which references were removed.
        """
        self._catalogue = catalogue
        self._journal = journal
        self._plays = journal.plays
        self._hold_s = hold_s
        self._clock = clock
        self._writer = PlayWriter(journal, in_recording=in_recording)

    def observe(self, run: Run, sightings: Iterable[Sighting], *, stopped_at: float | None = None) -> None:
        """Take in placed sightings. For those from `finish()` at a gap, `stopped_at` is where the audio stopped."""
        with self._journal.transaction():
            self._journal.streams.ensure(run.stream)
            for sighting in sightings:
                heard = self._heard(run, sighting)
                if sighting.state == "retracted":
                    self._retract(heard)
                elif sighting.state != "ended":
                    self._take(Piece(heard, "sounding", run.start))
                elif stopped_at is not None and stopped_at - heard.end <= CLOCK_ERROR_S and lacks_its_end(heard):
                    self._take(Piece(heard, "cut", run.start))
                else:
                    self._take(Piece(heard, "ended", run.start))

    def look_back(self, run: Run, sightings: Iterable[Sighting], span: Monitored) -> None:
        """Take in the placed sightings of recorded air, and put on record that `span` was searched."""
        with self._journal.transaction():
            self._journal.streams.ensure(run.stream)
            self._journal.air.add_monitored(run.stream, span)
            for sighting in sightings:
                if sighting.state == "ended":
                    heard = replace(self._heard(run, sighting), found_later=True)
                    self._take(Piece(heard, "ended", run.start))
                    if heard.reference.kind == "spot":
                        self._mark_its_bed(heard)
                    elif heard.within:
                        self._mark_as_within(heard)

    def settle(self, *, everything: bool = False) -> None:
        """End the plays that have waited long enough. Call it about once a second."""
        now = inf if everything else self._clock()
        if self._plays.overdue(now):
            with self._journal.transaction():
                for id in self._plays.overdue(now):
                    self._end(self._plays.pieces(id))

    def recover(self, now: float) -> None:
        """At the daemon's start: plays left open wait once more, unless they must have ended long before `now`."""
        with self._journal.transaction():
            for play in self._plays.open():
                pieces = self._plays.pieces(play.id)
                if now > play.end + play.reference.duration_s - play.reference_end + HOLD_S:
                    self._end(pieces)
                else:
                    for piece in pieces:
                        self._plays.save_piece(piece, self._clock() + self._hold_s)

    def _heard(self, run: Run, sighting: Sighting) -> Play:
        start = round(float(sighting.start_s), 3)
        return Play(
            id="",
            stream=run.stream,
            reference=sighting.reference,
            status="open",
            start=start,
            end=round(float(sighting.end_s), 3),
            alerted_at=round(float(sighting.alerted_at_s), 3),
            reference_start=round(float(sighting.reference_start_s), 3),
            reference_end=round(float(sighting.reference_end_s), 3),
            coverage=round(float(sighting.coverage), 4),
            complete=sighting.complete,
            speed=round(float(sighting.speed), 4),
            pitch=round(float(sighting.pitch), 4),
            confidence=round(float(sighting.confidence), 6),
            within=sighting.within,
            copies=sighting.copies,
            overlapped=sighting.overlapped,
            at_connect=sighting.reference.kind == "spot" and is_just_after_connecting(self._journal, run.stream, start),
            run=run.id,
            sighting=sighting.number,
        )

    def _take(self, piece: Piece) -> None:
        """Give a piece to the play that it belongs to, or begin a play with it."""
        heard = piece.heard
        if not (earlier := self._plays.piece(heard.run, heard.sighting)):
            matches = self._matches(piece)
        elif matches := self._late_matches(earlier, piece):
            self._retract(heard)
        else:
            if earlier.state == "sounding" or piece.state != "sounding":
                self._continue(earlier.heard.id, piece)
            return
        if waiting := next((play for play in matches if play.status == "open"), None):
            self._continue(waiting.id, piece)
        elif not matches:
            id = self._writer.new_id(heard)
            self._writer.announce("play.started", replace(heard, id=id, interrupted=self._joined_late(piece)))
            self._continue(id, piece)
        elif piece.state != "sounding":
            self._improve(matches, piece)

    def _matches(self, piece: Piece) -> list[Play]:
        heard = piece.heard
        reach_s = heard.reference.duration_s + HOLD_S
        nearby = self._plays.overlapping(heard.stream, heard.start - reach_s, heard.end + reach_s, akin_to=heard)
        matches = [play for play in nearby if self._verdict(play, piece)]
        if heard.found_later:  # What is on record just as it was heard again says nothing new about its neighbours.
            for play in matches:
                if play.status == "final" and same_recording(play, heard) and spans(play, heard) and spans(heard, play):
                    return [play]
        return matches

    def _late_matches(self, earlier: Piece, piece: Piece) -> list[Play]:
        """The plays that a piece proves to be part of as it ends, though it began as a play of its own."""
        if piece.state == "sounding" or len(self._plays.pieces(earlier.heard.id)) > 1:
            return []
        return [play for play in self._matches(piece) if play.id != earlier.heard.id]

    def _verdict(self, play: Play, piece: Piece) -> Ruling:
        """Whether a piece belongs to a play."""
        heard, waiting = piece.heard, play.status == "open"
        sources = [other.heard for other in self._plays.pieces(play.id)] if waiting else [play]
        own_sightings = {source.sighting for source in sources if source.run == heard.run}
        if heard.sighting in own_sightings:
            return Ruling(True, "it is the same sighting")
        if play.status == "retracted" or (play.manual and play.status == "false"):
            return Ruling(False, "that play was taken back, and says nothing about the air")
        pair = PlayPair(play, heard, one_recogniser=bool(own_sightings), weighed=self._was_weighed(play))
        if pair.aligned and not same_recording(play, heard):  # Only then does it matter, and it costs queries.
            pair = replace(pair, outage_between=self._is_outage(play.stream, pair.first.end, pair.second.start))
        if play.corrected:  # What the operator corrected is still what a recogniser hears there.
            for earlier in self._plays.amendments(play.id):
                if verdict := same_airing(replace(pair, known=earlier.before)):
                    return verdict
        unfinished = waiting or (play.interrupted and lacks_its_end(play))
        resumes = unfinished and not heard.found_later and piece.run_start > play.start - CLOCK_ERROR_S
        return same_airing(replace(pair, resumed_at=piece.run_start) if resumes else pair)

    def _is_outage(self, stream: str, start: float, end: float) -> bool:
        """Whether a stretch of time went unmonitored, but for the error of a clock at each end."""
        error_s = min(CLOCK_ERROR_S, (end - start) / 2)
        return not self._journal.air.monitored(stream, start + error_s, end - error_s)

    def _was_weighed(self, play: Play) -> bool:
        """Whether the recording that a play names was among those searched for."""
        ids = play.copies if play.recording else (play.reference.id, *play.copies)
        if self._catalogue is None:
            return not all(map(self._journal.names.is_vacant, ids))
        return any(map(self._catalogue.find, ids))

    def _is_renamed(self, known: Play, heard: Play) -> bool:
        """Whether the very audio that a play was billed for has left its id, and is now heard under another."""
        digest = known.recording or self._journal.names.vacated_by(known.reference.id)
        if not digest or self._catalogue is None or known.reference.kind != heard.reference.kind:
            return False
        entries = filter(None, map(self._catalogue.find, (heard.reference.id, *heard.copies)))
        return any(entry.origin.audio_digest == digest for entry in entries)

    def _continue(self, id: str, piece: Piece) -> None:
        self._plays.save_piece(replace(piece, heard=replace(piece.heard, id=id)), self._clock() + self._hold_s)
        self._review(self._plays.pieces(id))

    def _review(self, pieces: list[Piece]) -> None:
        """End an open play if its last piece has ended, or else store how far it has come."""
        play = self._sum(pieces)
        live = [piece for piece in pieces if not piece.heard.found_later]
        if any(piece.state == "ended" and piece.heard.end >= play.end - CLOCK_ERROR_S for piece in live) or not live:
            self._end(pieces)
        else:
            self._plays.save(play)

    def _retract(self, heard: Play) -> None:
        if piece := self._plays.piece(heard.run, heard.sighting):
            self._plays.drop_piece(heard.run, heard.sighting)
            if others := self._plays.pieces(piece.heard.id):
                self._review(others)
            else:
                self._writer.announce("play.retracted", replace(heard, id=piece.heard.id, status="retracted"))
            return
        # Its play may have been ended meanwhile, because no news of it came.
        for play in self._plays.overlapping(heard.stream, heard.start, heard.end):
            own = (play.run, play.sighting) == (heard.run, heard.sighting)
            if own and play.status == "final" and play.revision == 1 and spans(heard, play):
                self._writer.amend(play, replace(play, status="retracted"), "improved", "it turned out to be none")

    def _end(self, pieces: list[Piece]) -> None:
        play = self._sum(pieces)
        whole = any(piece.state == "ended" and spans(piece.heard, play) for piece in pieces)
        relayed = any(whole or overlap_s(a.heard, b.heard) > CLOCK_ERROR_S for a, b in combinations(pieces, 2))
        interrupted = play.interrupted or not whole
        # It was heard to its end, and only the message that says so was lost.
        if len(pieces) == 1 and not (play.interrupted or whole or lacks_its_end(play)):
            interrupted = self._touches_an_outage(play)
        if play.found_later or relayed:  # Two machines' pieces may be cut, and yet together lack nothing.
            interrupted = self._touches_an_outage(play)
        self._plays.drop_pieces(play.id)
        self._journal.streams.count_ended_play(play.stream)
        self._writer.announce("play.ended", replace(play, status="final", interrupted=interrupted))

    def _sum(self, pieces: list[Piece]) -> Play:
        """The play that these pieces make together."""
        play = reduce(joined, (piece.heard for piece in pieces))
        last = max(pieces, key=lambda piece: piece.heard.end).heard
        return replace(
            play,
            alerted_at=min(piece.heard.alerted_at for piece in pieces),
            found_later=all(piece.heard.found_later for piece in pieces),
            interrupted=self._joined_late(pieces[0]) or any(piece.state == "cut" for piece in pieces),
            run=last.run,
            sighting=last.sighting,
        )

    def _improve(self, matches: list[Play], piece: Piece) -> None:
        """Amend the final plays that a finished sighting belongs to, if it knows more than they do."""
        if any(play.corrected or play.status != "final" for play in matches):
            return
        known, *others = matches
        heard = as_part_of(piece.heard, known) or piece.heard
        if self._is_renamed(known, heard):
            heard = replace(heard, copies=(*heard.copies, known.reference.id))
        joined_because = self._verdict(known, piece).reason
        pair = PlayPair(known, heard, weighed=self._was_weighed(known))
        if same_recording(known, heard):
            mended = known.interrupted and not heard.found_later and not self._touches_an_outage(known)
            if not others and not mended and spans(known, heard) and (known.complete or not heard.complete):
                if (copies := all_copies(known, heard)) != known.copies:
                    known = self._writer.amend(known, replace(known, copies=copies), "improved", "it has another copy")
                if heard.overlapped and not known.overlapped:
                    reason = "another spot aired on top of it"
                    self._writer.amend(known, replace(known, overlapped=True), "improved", reason)
                return
            better, reason = reduce(joined, [heard, *others], known), f"more of it was heard: {joined_because}"
        elif as_part_of(known, heard) and not spans(heard, known):
            better, reason = joined(known, heard), f"it goes on as {heard.reference.id}"
        elif pair.both("music") and not pair.shares_air:
            # A reference that has left the catalogue could not compete for the rest, so it keeps its play.
            rest = heard if pair.weighed else replace(heard, reference=known.reference, copies=known.copies)
            better, reason = reduce(joined, [rest, *others], known), f"more of it was heard: {joined_because}"
        elif is_better_version(pair):
            better = replace(heard, status="final", alerted_at=known.alerted_at)
            reason = f"{heard.reference.id} fits the air better than {known.reference.id}"
        else:
            return
        interrupted = (piece.state == "cut" and lacks_its_end(better)) or self._touches_an_outage(better)
        self._writer.amend(known, replace(better, interrupted=interrupted), "improved", reason)
        for other in others:
            self._writer.amend(other, replace(other, status="retracted"), "improved", f"it is part of {known.id}")

    def _mark_its_bed(self, spot: Play) -> None:
        """Amend the music that was billed before its spot was known, to be within that spot."""
        for play in self._plays.overlapping(spot.stream, spot.start, spot.end):
            billed = play.status == "final" and play.reference.kind == "music" and not play.corrected
            if billed and (play.within is None or play.within_music) and spans(spot, play):
                reason = f"it is the music of {spot.reference.id}"
                self._writer.amend(play, replace(play, within=spot.reference.id), "improved", reason)

    def _mark_as_within(self, song: Play) -> None:
        """Amend a song that was billed before the mix that holds it was known, to be within that mix."""
        for play in self._plays.overlapping(song.stream, song.start, song.end):
            billed = play.status == "final" and not play.corrected and same_recording(play, song)
            if billed and play.within is None and spans(song, play):
                self._writer.amend(play, replace(play, within=song.within), "improved", f"it is part of {song.within}")

    def _joined_late(self, piece: Piece) -> bool:
        """Whether it was already sounding when the audio came back after an outage."""
        heard = piece.heard
        if heard.found_later or heard.reference_start <= EDGE_S or heard.start - piece.run_start > CLOCK_ERROR_S:
            return False
        first = self._journal.air.first_on_record(heard.stream)
        return first is not None and first < piece.run_start - EDGE_S

    def _touches_an_outage(self, play: Play) -> bool:
        start = play.start - (CLOCK_ERROR_S if play.reference_start > EDGE_S else -EDGE_S)
        end = play.end + (CLOCK_ERROR_S if lacks_its_end(play) else -EDGE_S)
        return bool(self._journal.air.outages(play.stream, start, end))
