"""From bytes of any known format to the containers that they hold, one after another."""

from collections.abc import Iterator, Mapping

from av.audio.stream import AudioStream
from av.container import InputContainer

from monitor.audio import mpegts, ogg
from monitor.audio.containers import Readable, choose_track, open_bytes
from monitor.audio.errors import AudioError, CutOffError


def open_links(
    reader: Readable, head: bytes, options: Mapping[str, str] | None = None, format_name: str | None = None
) -> Iterator[InputContainer]:
    """Open each link of chained Ogg in turn, or else the one container. `head` is how the bytes will begin."""
    if not head.startswith(ogg.MAGIC):
        with open_bytes(reader, head, options, format_name) as container:
            yield container
        return
    chain, opened = ogg.OggChain(reader), False
    while True:
        try:
            container = open_bytes(chain, head, options)
        except AudioError:
            pass  # The next link may be sound.
        else:
            opened = True
            with container:
                yield container
        if not chain.next_link():
            break
    if chain.cut_off:
        raise CutOffError("it is cut off in the middle of an Ogg page")
    if not opened:
        raise AudioError(
            "its Ogg headers are damaged or irregular; a more lenient program, such as sox, may convert it"
        )


def main_tracks(reader: Readable, head: bytes) -> Iterator[tuple[InputContainer, AudioStream]]:
    """Each link of a file, with its main audio track."""
    if mpegts.is_transport_stream(head):
        yield from _following_a_programme(mpegts.TransportChain(reader), head)
    else:
        for container in open_links(reader, head):
            yield container, choose_track(container)


def _following_a_programme(chain: mpegts.TransportChain, head: bytes) -> Iterator[tuple[InputContainer, AudioStream]]:
    """When a transport stream's tracks change, its audio stays in the same programme and language where it can."""
    pid: int | None = None
    programme: int | None = None
    language: str | None = None
    while True:
        try:
            with open_bytes(chain, head, format_name="mpegts") as container:
                programmes = chain.programmes()
                own = programmes.get(programme) if programme is not None else None
                tracks = [track for track in container.streams.audio if own is None or track.id in own]
                tracks.sort(key=lambda track: (track.language != language, track.id != pid))
                if pid is None or tracks:
                    track = choose_track(container, None if pid is None else tracks[0])
                    pid, language = track.id, track.language
                    programme = next((number for number, pids in programmes.items() if pid in pids), None)
                    yield container, track
        except AudioError:  # This link has no audio that can be read, but the next one may.
            if chain.next_link():
                continue
            if pid is None:
                raise
        if not chain.next_link():
            return
