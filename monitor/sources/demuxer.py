"""Splitting the bytes of a live stream into packets, as they arrive.

FFmpeg pulls its input, so it runs in a greenlet, which is suspended whenever it has read all that was fed. With a
thread for each stream, every feed would wait twice for the scheduler, and that takes milliseconds on a busy machine.
"""

import re

import av
from greenlet import getcurrent, greenlet

from monitor.audio.containers import packets_of
from monitor.audio.errors import AudioError
from monitor.audio.links import open_links
from monitor.sources import id3
from monitor.sources.framing import JOINABLE_FORMATS, first_frame
from monitor.sources.tracks import LIVE_OPTIONS, AudioTrack, PacketRun, TrackChoice
from monitor.sources.transport import RUBBISH, SourceError

_MOST_HEAD_BYTES = 8 << 20
_MOST_SOUGHT_BYTES = 32 << 10  # This holds a chain of the largest frames.
# These are sent from their start, and may hold chains of frames: Ogg, FLAC, WAV, FLV, NSV, WebM, ASF, MPEG-PS and MP4.
_CONTAINER = re.compile(rb"OggS|fLaC|RIFF|FLV\x01|NSV[fs]|\x1aE\xdf\xa3|0&\xb2u|\0\0\x01\xba|(?s:....)(ftyp|moov)")


class Demuxer:
    """Must be closed, and used from one thread."""

    def __init__(self, choice: TrackChoice) -> None:
        self._choice = choice
        self._unread = memoryview(b"")
        self._head: bytearray | None = bytearray()
        self._runs: list[PacketRun] = []
        self._closed = False
        self.failure: str | None = None
        """Why it has stopped, if it has. An exception would keep FFmpeg's buffers alive in a cycle."""
        self.joinable = False
        """Whether the format is one that can be joined at any byte."""
        self._feeder = getcurrent()
        self._worker = greenlet(self._work)
        self._worker.switch()

    @property
    def opened(self) -> bool:
        return self._head is None

    def feed(self, data: bytes) -> list[PacketRun]:
        """The packets that these bytes complete."""
        return self._turn(data) if data else []

    def close(self) -> list[PacketRun]:
        """The packets that were held back."""
        return self._turn(b"")

    def read(self, size: int, /) -> bytes:
        """FFmpeg calls this in the greenlet, which is suspended here until more bytes are fed."""
        if not self._unread:
            self._unread = memoryview(self._more())
        data, self._unread = bytes(self._unread[:size]), self._unread[size:]
        return data

    def _turn(self, data: bytes) -> list[PacketRun]:
        if not self._worker.dead:
            self._worker.switch(data)
        runs, self._runs = self._runs, [PacketRun(run.track) for run in self._runs[-1:]]
        return runs

    def _more(self) -> bytes:
        if self._closed:
            return b""
        data: bytes = self._feeder.switch()
        self._closed = not data
        if self._head is not None and len(self._head) < _MOST_HEAD_BYTES:
            self._head += data
        return data

    def _work(self) -> None:
        try:
            format_name, head = self._join(self._skip_tags())
            self._unread = memoryview(head)
            for container in open_links(self, head, LIVE_OPTIONS, format_name):
                self.joinable = container.format.name in JOINABLE_FORMATS
                track, self._head = AudioTrack(container, self._choice, bytes(self._head or b"")), None
                self._runs.append(PacketRun(track))
                for packet in packets_of(container, track.stream):
                    self._runs[-1].packets.append(packet)
            self.failure = "the stream ended"
        except (av.FFmpegError, AudioError):
            self.failure = RUBBISH
        except SourceError as error:
            self.failure = str(error)

    def _skip_tags(self) -> bytes:
        """Pass over ID3 tags, whose pictures would hide the format, and give the bytes that follow."""
        head, skip = b"", 0
        while more := self._more():
            head, skip = head + more[skip:], max(0, skip - len(more))
            while size := id3.tag_bytes(head):
                head, skip = head[size:], max(0, size - len(head))
            if len(head) >= id3.HEADER_BYTES:
                break
        return head

    def _join(self, head: bytes) -> tuple[str | None, bytes]:
        """The format and the bytes from the first whole frame on. Any other format is left to FFmpeg's probe."""
        while not _CONTAINER.match(head):
            if found := first_frame(head[:_MOST_SOUGHT_BYTES]):
                return found[0], head[found[1] :]
            if len(head) >= _MOST_SOUGHT_BYTES or not (more := self._more()):
                break
            head += more
        return None, head
