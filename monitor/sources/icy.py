"""SHOUTcast's and Icecast's now-playing titles, which they weave into the audio."""

import re
from collections.abc import Iterator

# Nothing is escaped, so a title ends only at a "';" that another field or the end follows.
_TITLE = re.compile(r"StreamTitle='(.*?)'(?:;(?=\w+=)|;?\s*$)", re.DOTALL)


class IcySplitter:
    """After every `interval` bytes of audio come a length and up to 4,080 bytes of metadata. 0 means never."""

    def __init__(self, interval: int, encoding: str) -> None:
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
            if title := _TITLE.search(data[at + 1 : end].decode(self._encoding, "replace").rstrip("\0")):
                yield b"".join(audio)
                yield title[1]
                audio = []
            at, self._audio_left = end, self._interval
        self._partial = data[at:]
        yield b"".join(audio)
