"""SHOUTcast's and Icecast's now-playing titles, which they weave into the audio."""

import html
import re
from collections.abc import Iterator

from ftfy import guess_bytes

# Nothing is escaped, so a title ends only at a "';" that another field or the end follows.
_TITLE = re.compile(rb"StreamTitle='(.*?)'(?:;(?=\w+=)|;?\s*$)", re.DOTALL)
_REFERENCE = re.compile(r"&#\d{1,7};")  # How Icecast writes a letter that Latin-1 lacks.


class IcySplitter:
    """After every `interval` bytes of audio come a length and up to 4,080 bytes of metadata. 0 means never."""

    def __init__(self, interval: int, encoding: str | None) -> None:
        self._interval, self._encoding = interval, encoding
        self._audio_left = interval
        self._partial = b""

    def split(self, data: bytes) -> Iterator[bytes | str]:
        """The audio as bytes and the titles as text, in their order."""
        if not self._interval:
            yield data
            return
        data, at, audio = self._partial + data, 0, []
        while True:
            audio.append(data[at : at + self._audio_left])
            at += len(audio[-1])
            self._audio_left -= len(audio[-1])
            if at == len(data) or (end := at + 1 + 16 * data[at]) > len(data):
                break
            if (title := self._title(data[at + 1 : end])) is not None:
                yield b"".join(audio)
                yield title
                audio = []
            at, self._audio_left = end, self._interval
        self._partial = data[at:]
        yield b"".join(audio)

    def _title(self, metadata: bytes) -> str | None:
        """The protocol names no encoding. Icecast recodes titles to Latin-1, and other servers pass UTF-8 on."""
        if not (found := _TITLE.search(metadata.rstrip(b"\0"))):
            return None
        raw = b" " + found[1]  # The space keeps its first letters from being taken for a byte order mark.
        text = raw.decode(self._encoding, "replace") if self._encoding else guess_bytes(raw)[0]
        return _REFERENCE.sub(lambda reference: html.unescape(reference[0]), text[1:])
