"""From bytes of any known format to the containers that they hold, one after another."""

from collections.abc import Iterator, Mapping

from av.container import InputContainer

from monitor.audio import ogg
from monitor.audio.containers import Readable, open_bytes
from monitor.audio.errors import AudioError, CutOffError


def open_links(reader: Readable, head: bytes, options: Mapping[str, str] | None = None) -> Iterator[InputContainer]:
    """Open each link of chained Ogg in turn, or else the one container. `head` is how the bytes will begin."""
    if not head.startswith(ogg.MAGIC):
        with open_bytes(reader, options) as container:
            yield container
        return
    chain, opened, failure = ogg.OggChain(reader), False, None
    while True:
        try:
            container = open_bytes(chain, options)
        except AudioError as error:
            failure = error
        else:
            opened = True
            with container:
                yield container
        if not chain.next_link():
            break
    if chain.cut_off:
        raise CutOffError("it is cut off in the middle of an Ogg page")
    if failure and not opened:
        raise failure
