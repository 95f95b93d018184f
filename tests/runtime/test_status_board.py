import pytest

from monitor.ledger import Run
from monitor.pipeline.messages import CHANGED, Down, Heard, Sighted, Titled
from monitor.runtime.status_board import StatusBoard
from store.index.records import Reference
from tests.support.journal import sighting

HEARD = Heard("radio", 0, 1, 0, -20, 0)


@pytest.fixture
def board():
    board = StatusBoard()
    board.set_streams(["radio"])
    board.take([HEARD, Titled("radio", 0, "Breakfast")])
    return board


@pytest.mark.parametrize(("cause", "title"), [("it dropped", "Breakfast"), (CHANGED, None)])
def test_a_title_outlasts_an_outage_but_not_a_change_of_settings(board, cause, title):
    board.set_streams(["radio", "another"])
    board.take([Down("radio", cause), HEARD])
    assert board.streams["radio"].title == title


def test_a_removed_stream_leaves_no_title_to_the_next_of_its_name(board):
    board.set_streams([])
    board.set_streams(["radio"])
    board.take([HEARD])
    assert board.streams["radio"].title is None


def test_an_outage_counts_from_the_last_audio_whatever_its_causes_and_restarts(board):
    board.take([Down("radio", "a gap", announce=False), Down("radio", "it dropped"), Down("radio", "HTTP 404")])
    assert (board.streams["radio"].since, board.streams["radio"].cause) == (HEARD.end, "HTTP 404")
    restarted = StatusBoard()
    restarted.set_streams(["radio"], {"radio": HEARD.end})
    restarted.take([Down("radio", "HTTP 404")])
    assert restarted.streams["radio"].since == HEARD.end


def sighted(state):
    return Sighted("radio", Run("run", "radio", 0), (sighting(Reference("song", "music", 90, {}), 1, 9, state=state),))


@pytest.mark.parametrize(
    "ending", [sighted("ended"), sighted("retracted"), Down("radio", "it dropped"), Heard("radio", 1, 60, 0, -20, 0)]
)
def test_a_sighting_sounds_until_it_ends_or_nothing_more_is_told_of_it(board, ending):
    board.take([sighted("started"), Heard("radio", 1, 12, 0, -20, 0)])
    assert [each.reference.id for each in board.streams["radio"].sounding.values()] == ["song"]
    board.take([ending])
    assert not board.streams["radio"].sounding
