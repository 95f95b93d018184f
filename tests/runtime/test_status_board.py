import pytest

from monitor.pipeline.messages import CHANGED, Down, Heard, Titled
from monitor.runtime.status_board import StatusBoard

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
