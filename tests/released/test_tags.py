"""The tags by which stored and sent structs are told apart.

msgspec takes a tag from the name of its class unless it is given one, so renaming a class can change a format. The
literals here are what released versions have written to spools and say to each other. They must never change.
"""

import zlib

import msgspec
import pytest

from monitor.cluster import protocol
from monitor.cluster.questions import Question
from monitor.pipeline.messages import Message
from monitor.runtime.channel import WorkerCommand
from monitor.web.api.plays import MarkFalse, Reassign, Undo

RUN = {"id": "0123456789ab", "stream": "radio", "start": 10.0}
JOB = {"stream": "radio", "parts": [{"start": 10.0, "end": 20.0, "first_new": 3}]}

MESSAGES = [
    (["Heard", "radio", 10.0, 20.0, 7, -18.0, 0.5], {"start": 10, "end": 20, "searched_below": 7, "lag_s": 0.5}),
    (["Sighted", "radio", RUN, [], 20.0], {"sightings": (), "stopped_at": 20}),
    (["Connected", "radio", 10.0, True], {"at": 10, "greeted": True}),
    (["Down", "radio", "it was stopped", False], {"cause": "it was stopped", "announce": False}),
    (["Silence", "radio", 10.0, True], {"at": 10, "silent": True}),
    (["Titled", "radio", 10.0, "A song"], {"at": 10, "title": "A song"}),
]
"""These are arrays, so the order of their fields belongs to the format too."""

QUESTIONS = [
    {"type": "Hours"},
    {"type": "Inventory"},
    {"type": "Held", "stream": "radio", "start": 10.0, "end": 20.0},
    {"type": "Export", "stream": "radio", "start": 10.0, "end": 20.0},
    {"type": "Search", "job": JOB, "next_number": 7},
]

ORDERS = [
    {"type": "Setup", "config": {"data": "/data"}},
    {"type": "Listen", "stream": {"name": "radio", "url": "http://127.0.0.1/live"}},
    {"type": "Drop", "name": "radio", "cause": "it was removed"},
]

CORRECTIONS = [
    {"action": "mark_false", "reason": "a cover"},
    {"action": "reassign", "reference": "sale", "reason": "the long cut"},
    {"action": "undo", "reason": "a mistake"},
]


def read(literal, kind):
    """Decode what version 1 of the cluster's protocol would send."""
    return protocol.decode(b"\x01" + zlib.compress(msgspec.msgpack.encode(literal)), kind)


def written(item):
    return msgspec.msgpack.decode(zlib.decompress(protocol.encode(item)[1:]))


@pytest.mark.parametrize(("literal", "fields"), MESSAGES, ids=[literal[0] for literal, _ in MESSAGES])
def test_a_message_keeps_its_tag_and_the_order_of_its_fields(literal, fields):
    message = read(literal, Message)
    assert {name: getattr(message, name) for name in fields} == fields
    assert written(message)[: len(literal)] == literal


def test_a_message_is_read_from_its_very_bytes():
    message = msgspec.msgpack.decode(b"\x94\xa4Down\xa5radio\xa4gone\xc3", type=Message)
    assert (message.stream, message.cause, message.announce) == ("radio", "gone", True)


@pytest.mark.parametrize("literal", QUESTIONS, ids=lambda literal: literal["type"])
def test_a_question_keeps_its_tag_and_its_fields(literal):
    assert written(read(literal, Question)).items() >= literal.items()


@pytest.mark.parametrize("literal", ORDERS, ids=lambda literal: literal["type"])
def test_an_order_to_a_worker_keeps_its_tag(literal):
    assert written(read(literal, WorkerCommand))["type"] == literal["type"]


@pytest.mark.parametrize("literal", CORRECTIONS, ids=lambda literal: literal["action"])
def test_a_correction_keeps_its_tag_and_its_fields(literal):
    assert msgspec.to_builtins(msgspec.convert(literal, MarkFalse | Reassign | Undo)).items() >= literal.items()
