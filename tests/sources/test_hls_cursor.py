"""When the segments of a playlist without stated times aired, around a pause of the sender."""

import numpy as np
import pytest

from monitor.sources.hls.cursor import PlaylistCursor
from monitor.sources.hls.playlist import parse


class Following:
    """A playlist of four-second segments, of which numbers 0 to 2 aired from second 88 to 100."""

    def __init__(self, marked=None):
        self._cursor, self._marked = PlaylistCursor(believe_dates=True), marked
        self.after_losses = []
        self.reconnect(1)
        assert self.load(1, 99) == {}
        assert self.load(2, 100) == {0: 88, 1: 92, 2: 96}

    def _playlist(self, last):
        entries = ("#EXT-X-DISCONTINUITY\n" * (n == self._marked) + f"#EXTINF:4,\n{n}.ts\n" for n in range(last + 1))
        return parse("".join(entries), None)

    def reconnect(self, last):
        self._cursor.resume(self._playlist(last))
        assert self._cursor.due(self._playlist(last), 0) == []

    def load(self, last, now):
        found = self._cursor.due(self._playlist(last), now)
        for due in found:
            self._cursor.done(due)
        self.after_losses += [due.segment.sequence for due in found if due.loss]
        return {due.segment.sequence: due.start for due in found}


def test_a_segment_that_a_hung_sender_publishes_on_its_return_aired_before_the_pause():
    following = Following(marked=4)
    following.reconnect(2)
    assert following.load(3, 160) == following.load(3, 161) == {}
    assert following.load(4, 164) == {3: 100, 4: 160}
    assert following.load(5, 168) == {5: 164}


@pytest.mark.parametrize("reconnects", [False, True])
def test_so_did_one_that_appears_together_with_the_first_after_the_pause(reconnects):
    following = Following(marked=4)
    if reconnects:
        following.reconnect(2)
    assert following.load(4, 114) == {3: 100, 4: 110}


def test_a_marked_segment_after_a_pause_is_new_at_once():
    following = Following(marked=3)
    following.reconnect(2)
    assert following.load(3, 160) == {3: 156}


def test_after_a_pause_that_is_not_marked_the_second_segment_shows_that_the_first_is_new():
    following = Following()
    following.reconnect(2)
    assert following.load(3, 160) == {}
    following.reconnect(3)
    assert following.load(4, 164) == {3: 156, 4: 160}


def test_a_backlog_keeps_its_times_across_a_splice():
    following = Following(marked=4)
    following.reconnect(4)
    assert following.load(5, 112) == {3: 100, 4: 104, 5: 108}


def test_a_cache_that_thaws_between_two_segments_shifts_no_time():
    following = Following()
    following.reconnect(2)
    assert following.load(5, 115.5) == {}
    assert following.load(6, 116) == {3: 100, 4: 104, 5: 108, 6: 112}


def followed(late_s, marked=None):
    """Segments 3 and on appear this much after their turn. Gives how far each is moved, and those after a loss."""
    following = Following(marked)
    starts = {}
    for number, each_s in enumerate(late_s, 3):
        starts |= following.load(number, 92 + 4 * number + each_s)
    return [starts[number] - 88 - 4 * number for number in sorted(starts)][: len(late_s)], following.after_losses


@pytest.mark.parametrize("marked", [None, 8])
@pytest.mark.parametrize("lost_s", [1.6, 2, 2.9, 5])
def test_a_short_loss_is_on_record_where_it_happened(lost_s, marked):
    moved_s, after_losses = followed([0] * 5 + [lost_s] * 12, marked)
    assert moved_s == pytest.approx([0] * 5 + [lost_s] * 12)
    assert after_losses == [8]


@pytest.mark.parametrize("marked", [None, 8])
@pytest.mark.parametrize("late_s", [[0] * 5 + [2.5, 0, 0], [0] * 5 + [3, 1.6, 0], [2, 0, 2, 0, 0, 2, 2, 0]])
def test_segments_that_are_only_late_are_no_loss(late_s, marked):
    assert followed(late_s, marked) == ([0] * 8, [])


def test_segments_that_turn_out_to_be_earlier_move_back_gradually_so_that_none_is_taken_for_a_replay():
    moved_s, _ = followed([-3] * 20)
    assert moved_s[-1] == pytest.approx(-3)
    assert min(np.diff([0, *moved_s])) > -0.21
