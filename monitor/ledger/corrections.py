"""An operator's corrections. Each is journalled with its time and reason, raises `play.amended`, and can be undone."""

import time
from dataclasses import replace

from monitor.ledger.joining import CLOCK_ERROR_S, HOLD_S, PlayPair, same_recording
from monitor.ledger.play_writer import PlayWriter
from monitor.recognition.sighting import is_complete
from store.errors import AirtallyError
from store.index.records import Reference
from store.journal import Journal
from store.journal.records import UNNAMED_AUTHOR, Action, Amendment, Play

_LONGEST_ENTRY_S = 6 * 3600
_SLOWEST = 1.1  # No station slows a recording down by more than this.


class CorrectionError(AirtallyError):
    """The correction makes no sense for this play."""


class UnknownPlayError(CorrectionError):
    """No play has this id."""


class Corrections:
    def __init__(self, journal: Journal, author: str = UNNAMED_AUTHOR) -> None:
        self._journal = journal
        self._writer = PlayWriter(journal, author=author)

    def mark_false(self, id: str, reason: str) -> Play:
        with self._journal.transaction():
            play = self._final(id)
            return self._amend(play, replace(play, status="false", corrected=True), "marked_false", reason)

    def reassign(self, id: str, reference: Reference, reason: str) -> Play:
        with self._journal.transaction():
            play = self._final(id)
            if play.reference.id == reference.id:
                raise CorrectionError(f"play {id} is already of {reference.id}")
            heard = _by_ear(play.stream, reference, play.start, play.end)
            after = replace(
                play,
                reference=reference,
                reference_start=heard.reference_start,
                reference_end=heard.reference_end,
                coverage=heard.coverage,
                complete=heard.complete,
                at_connect=play.at_connect and reference.kind == "spot",
                overlapped=play.overlapped and reference.kind == "spot",
                within=play.within if reference.kind == "music" else None,
                copies=(),
                corrected=True,
            )
            self._refuse_a_double(after)
            return self._amend(play, after, "reassigned", reason)

    def enter(self, stream: str, reference: Reference, start: float, end: float, reason: str) -> Play:
        """Add a play that was heard by ear."""
        if not 0 < end - start <= _LONGEST_ENTRY_S:
            raise CorrectionError(f"a play must end after it starts, and within {_LONGEST_ENTRY_S // 3600} hours")
        cut_in_s = HOLD_S if reference.kind == "music" else 0
        if end - start > _SLOWEST * reference.duration_s + cut_in_s + 2 * CLOCK_ERROR_S:
            raise CorrectionError(
                f"{reference.id} lasts {reference.duration_s:.0f} s, so one airing cannot last {end - start:,.0f} s"
            )
        if start <= 0 or end > time.time():
            raise CorrectionError("a play must lie in the past, and after 1970")
        with self._journal.transaction():
            if stream not in self._journal.streams.zones():
                raise CorrectionError(f"no stream is named {stream!r}")
            play = _by_ear(stream, reference, round(start, 3), round(end, 3))
            self._refuse_a_double(play)
            absent = replace(play, id=self._writer.new_id(play), status="false", corrected=False, revision=0)
            return self._amend(absent, play, "entered", reason)

    def undo(self, id: str, reason: str) -> Play:
        """Take back the latest correction that is still in force."""
        with self._journal.transaction():
            play = self._get(id)
            in_force = self.in_force(id)
            if not in_force:
                raise CorrectionError(f"play {id} has no correction to undo")
            if in_force[-1].before.status == "final":
                self._refuse_a_double(in_force[-1].before)
            self._journal.plays.mark_undone(in_force[-1])
            return self._amend(play, in_force[-1].before, "undone", reason)

    def in_force(self, id: str) -> list[Amendment]:
        """The corrections of a play that can be undone, oldest first."""
        history = self._journal.plays.amendments(id)
        return [
            entry for entry in history if entry.action not in ("undone", "improved", "renamed") and not entry.undone
        ]

    def _amend(self, before: Play, after: Play, action: Action, reason: str) -> Play:
        if not reason.strip():
            raise CorrectionError("a correction needs a reason")
        if after.manual and after.status == "false":  # A look-back may have left the real airing out in its favour.
            self._journal.air.mark_unsearched(after.stream, after.start - HOLD_S, after.end + HOLD_S)
        return self._writer.amend(before, after, action, reason.strip())

    def _get(self, id: str) -> Play:
        if play := self._journal.plays.get(id):
            return play
        raise UnknownPlayError(f"no play has the id {id!r}")

    def _final(self, id: str) -> Play:
        play = self._get(id)
        if play.status != "final":
            raise CorrectionError(f"play {id} is {play.status}, and only a final play can be corrected")
        return play

    def _refuse_a_double(self, play: Play) -> None:
        for other in self._journal.plays.overlapping(play.stream, play.start, play.end):
            if other.id == play.id or other.status not in ("open", "final"):
                continue
            pair = PlayPair(other, play)
            if same_recording(play, other) and pair.shares_air:
                copy = "" if other.reference.id == play.reference.id else f" of its copy {other.reference.id}"
                raise CorrectionError(
                    f"{play.reference.id} is already on record at that time, as play {other.id}{copy}"
                )
            versions = pair.may_be_versions and pair.shares_air
            if versions or (pair.both("spot") and pair.same_air):
                raise CorrectionError(f"that air is billed as {other.reference.id}: correct play {other.id} instead")


def _by_ear(stream: str, reference: Reference, start: float, end: float) -> Play:
    heard_s = min(end - start, reference.duration_s)
    return Play(
        id="",
        stream=stream,
        reference=reference,
        status="final",
        start=start,
        end=end,
        alerted_at=round(time.time(), 3),
        reference_start=0.0,
        reference_end=round(heard_s, 3),
        coverage=round(heard_s / reference.duration_s, 4),
        complete=is_complete(reference.duration_s - heard_s, reference.duration_s),
        manual=True,
        corrected=True,
    )
