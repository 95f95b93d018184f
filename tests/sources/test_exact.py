"""Addresses, redirections and cookies go back to a server byte for byte, since it may have signed them."""

import asyncio
import string
from contextlib import asynccontextmanager

import msgspec
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from monitor.base.addresses import exact_url
from monitor.base.secrets import typed
from monitor.config.webhooks import WebhookConfig
from monitor.delivery.sender import Sender
from monitor.sources.client import Client, locate
from monitor.sources.timebase import Timebase
from monitor.sources.transport import Attempt
from tests.support.listening import stream_config
from tests.support.receiver import SECRET

ESCAPES = ["%2f", "%2F", "%20", "%7e", "%41", "%3D", "%2B", "%25", "%e9", "%C3%A9", "%2e%2e", "%zz", "%"]
pieces = st.sampled_from([*ESCAPES, *"aZ09-._~!$&'()*+,;=:@[]{}|^"])
names = st.lists(pieces, max_size=5).map("".join).filter(lambda name: name not in (".", ".."))
folders = st.lists(names, max_size=3).map(lambda parts: "/x" + "".join(f"/{part}" for part in parts) + "/")
queries = st.just("") | st.lists(pieces | st.sampled_from("/?"), max_size=8).map(lambda parts: "?" + "".join(parts))
files = st.tuples(names, queries).map(lambda parts: "_" + "".join(parts))  # So that a colon makes no scheme.
bare_values = st.text(sorted(set(string.punctuation + "aZ09é") - set(';"')), max_size=20)
values = bare_values | bare_values.map('"{}"'.format)


@asynccontextmanager
async def recording(*answers):
    """A server that gives these heads in turn, and then 200. Yields its origin and each request's target and cookie."""
    requests, left = [], list(answers)

    async def answer(reader, writer):
        first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().split("\r\n")
        headers = dict(line.split(": ", 1) for line in lines if line)
        await reader.readexactly(int(headers.get("Content-Length", 0)))
        requests.append((first.split(" ")[1], headers.get("Cookie")))
        head = f"HTTP/1.1 {left.pop(0) if left else '200 OK'}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"
        writer.write(head.replace("ORIGIN", origin).encode(errors="surrogateescape"))
        writer.close()

    async with await asyncio.start_server(answer, "127.0.0.1", 0) as server:
        origin = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        yield origin, requests


async def fetched(target, answers, references=(), **options):
    """The requests for a playlist and for what it refers to."""
    async with recording(*answers) as (origin, requests):
        stream = stream_config(origin + target, **options)
        async with Client(Attempt(stream, stream.url, Timebase())) as client:
            playlist = await client.document(client.url)
            for reference in references:
                await client.document(locate(playlist.url, reference))
    return requests


@settings(max_examples=50)
@given(folders, files, folders, files, files, files, st.sampled_from(["", "ORIGIN"]))
@example("/Radio%20One/", "a.m3u8?", "/acl=%2f*//", "b?sig=a%2Fb%3d", "c%7e.m3u8", "d.ts?e=%2B", "")
async def test_any_address_redirection_and_segment_is_requested_as_written(
    home, first, away, second, third, last, origin
):
    answers = [f"302 Found\r\nLocation: {origin}{away}{second}", f"307 Again\r\nLocation: {third}"]
    requests = await fetched(home + first, answers, [last, home + last])
    assert [target for target, _ in requests] == [home + first, away + second, away + third, away + last, home + last]


@settings(max_examples=50)
@given(values, folders.filter(lambda folder: ";" not in folder), st.booleans())
@example("exp=1~acl=/*~hmac=a/b==", "/Radio%20One/", True)
async def test_any_cookie_is_returned_as_it_was_set_beside_the_configured_ones(value, folder, scoped):
    answer = f"302 Found\r\nLocation: b\r\nSet-Cookie: token={value}" + f"; Path={folder}" * scoped
    requests = await fetched(folder + "a", [answer], ["c", "/y"], headers={"Cookie": "mine=a/b=; token=old"})
    given_, returned = "mine=a/b=; token=old", f"mine=a/b=; token={value}"
    assert [cookie for _, cookie in requests] == [given_, returned, returned, given_]


@given(folders, files)
async def test_a_webhooks_address_is_requested_as_written(folder, file):
    async with recording() as (origin, requests):
        config = msgspec.convert({"url": origin + folder + file, "secret": SECRET}, WebhookConfig, dec_hook=typed)
        async with Sender(config) as sender:
            assert await sender.send("1", b"{}") is None
    assert requests == [(folder + file, None)]


async def test_only_what_http_cannot_carry_is_escaped():
    requests = await fetched("/Café One/a%2fb", ["302 Found\r\nLocation: caf\udce9 %7e?q=%2f é"])
    assert [target for target, _ in requests] == [
        "/Caf%C3%A9%20One/a%2fb",
        "/Caf%C3%A9%20One/caf%E9%20%7e?q=%2f%20%C3%A9",
    ]


@pytest.mark.parametrize(
    ("reference", "meant"),
    [
        ("../d/./e", "https://u:p@a.example/b%2f/d/e"),
        ("?r#s", "https://u:p@a.example/b%2f/c/list?r"),
        ("", "https://u:p@a.example/b%2f/c/list?q"),
        ("//Bücher.example:81", "https://xn--bcher-kva.example:81"),
        ("HTTP://[::1]:81/a/../b", "http://[::1]:81/a/../b"),
    ],
)
def test_a_reference_is_resolved_against_its_base(reference, meant):
    assert str(exact_url(reference, exact_url("https://u:p@a.example/b%2f/c/list?q"))) == meant
