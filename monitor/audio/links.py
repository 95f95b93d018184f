"""From bytes of any known format to the containers that they hold, one after another."""

from collections.abc import Iterator, Mapping

from av.container import InputContainer

from monitor.audio import ogg
from monitor.audio.containers import Readable, open_bytes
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
