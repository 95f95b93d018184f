"""Cutting chained Ogg into its links. FFmpeg cannot follow a chain whose codec, rate or channels change."""

from monitor.audio.containers import Readable

MAGIC = b"OggS"
_FIRST_PAGE = MAGIC + b"\x00\x02"
_HEADER_BYTES = 27
_READ_BYTES = 1 << 15


class OggChain:
    """Reads like a file that ends with the current link."""

    def __init__(self, source: Readable) -> None:
        self._source = source
        self._buffer = b""
        self._page_end = 0  # Where the next page starts in the buffer. All before it may be read.
        self._past_first_pages = False
        self._link_ended = False
        self.cut_off = False
        """Whether the source ended inside a page."""

    def read(self, size: int, /) -> bytes:
        while not self._page_end and not self._link_ended:
            self._pass_pages()
            if not self._page_end and not self._link_ended:
                more = self._source.read(_READ_BYTES)
                if not more:
                    self.cut_off = self._buffer.startswith(MAGIC)
                    return b""
                self._buffer += more
        size = min(size, self._page_end)
        data, self._buffer = self._buffer[:size], self._buffer[size:]
        self._page_end -= size
        return data

    def next_link(self) -> bool:
        """Go on to the next link, if there is one."""
        while self.read(_READ_BYTES):
            pass
        found, self._link_ended, self._past_first_pages = self._link_ended, False, False
        return found

    def _pass_pages(self) -> None:
        """Move `_page_end` over the complete pages of this link, and over any damage between them."""
        buffer = self._buffer
        while (table := self._page_end + _HEADER_BYTES) <= len(buffer):
            if not buffer.startswith(MAGIC, self._page_end):
                found = buffer.find(MAGIC, self._page_end)
                self._page_end = found if found >= 0 else len(buffer) - len(MAGIC)
                continue
            first = buffer.startswith(_FIRST_PAGE, self._page_end)
            if first and self._past_first_pages:
                self._link_ended = True
                return
            body = table + buffer[table - 1]
            end = body + sum(buffer[table:body])
            if (intruder := buffer.find(_FIRST_PAGE, self._page_end + 1, end)) >= 0:
                end = intruder  # The sender broke off in mid-page, and another took over.
            elif end > len(buffer):
                return
            self._past_first_pages |= not first
            self._page_end = end
