import math

from hypothesis import given
from hypothesis import strategies as st

from monitor.ledger import Run
from monitor.pipeline.messages import Down, Heard, Sighted, SilenceChanged
from monitor.recognition.sighting import Sighting
from monitor.runtime.intake import UNSTORABLE, enter
from monitor.runtime.message_buffer import UNWRITABLE, MessageBuffer
from store.index.records import Reference
from store.journal import Journal

BEGAN = 1_800_000_000.0
SONG = Reference("song", "music", 600, {})


def heard(stream, second):
    return Heard(stream, BEGAN + second, BEGAN + second + 1, 1, -20, 0)


def sighted(stream, state, second):
    sighting = Sighting(0, state, SONG, BEGAN, BEGAN + second, BEGAN + 1, 0, second, second / 600, False, 1, 1, 0.99)
    return Sighted(stream, Run(stream, stream, BEGAN), (sighting,))


def recorded(messages):
    with Journal(None) as journal:
        enter(journal, messages)
        air = {name: (journal.air.monitored(name), journal.air.silences(name, 0, 2 * BEGAN)) for name in "ab"}
        return air, list(journal.plays.where("1")), [(event.type, event.stream) for event in journal.events.after(0)]


@given(st.lists(st.tuples(st.sampled_from("ab"), st.sampled_from(["go", "go", "go", "lose", "down", "quiet", "loud"]))))
def test_what_waited_in_the_backlog_enters_the_journal_as_if_it_had_not(steps):
    messages, seconds = [heard("a", 0), heard("b", 0), sighted("a", "started", 1), sighted("b", "started", 1)], {}
    for stream, step in steps:
        second = seconds[stream] = seconds.get(stream, 0) + 1
        if step == "down":
            messages.append(Down(stream, "it dropped"))
        elif step != "lose":
            last = (
                sighted(stream, "ongoing", second + 1)
                if step == "go"
                else SilenceChanged(stream, BEGAN + second, step == "quiet")
            )
            messages += [heard(stream, second), last]
    backlog = MessageBuffer()
    backlog.extend(messages)
    assert recorded(backlog) == recorded(messages)


def test_a_long_play_takes_no_more_room_than_a_short_one():
    backlog = MessageBuffer()
    backlog.extend([heard("a", 0), sighted("a", "started", 1)])
    for second in range(1, 500):
        backlog.extend([heard("a", second), sighted("a", "ongoing", second + 1)])
    assert len(list(backlog)) == 3


def test_what_does_not_fit_becomes_an_outage():
    backlog = MessageBuffer(most=3)
    for second in range(100):
        backlog.extend([heard("a", second), SilenceChanged("a", BEGAN + second, second % 2 == 0)])
    assert len(list(backlog)) == 4
    with Journal(None) as journal:
        enter(journal, [*backlog, heard("a", 100)])
        (outage,) = journal.air.outages("a", BEGAN, BEGAN + 101)
    assert (outage.start, outage.end, outage.cause) == (BEGAN + 2, BEGAN + 100, UNWRITABLE)


def test_a_message_that_can_never_be_stored_does_not_hold_up_the_others():
    good = [heard("a", 0), sighted("a", "started", 1)]
    assert recorded([heard("b", math.nan), *good, sighted("b", "started", math.nan)]) == recorded(good)


def test_a_play_that_sqlite_refuses_blocks_nothing_and_its_air_becomes_an_outage():
    with Journal(None) as journal:
        journal.database.execute("CREATE TRIGGER broken BEFORE INSERT ON plays BEGIN SELECT json('{'); END")
        enter(journal, [heard("a", 0), heard("a", 1), sighted("a", "started", 2), heard("a", 2), heard("b", 0)])
        (outage,) = journal.air.outages("a", BEGAN, BEGAN + 3)
        assert (outage.start, outage.end, outage.cause) == (BEGAN, BEGAN + 2, UNSTORABLE)
        assert journal.air.monitored_until("b") == BEGAN + 1
