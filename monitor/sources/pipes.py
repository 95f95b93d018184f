"""Audio from a named pipe, which another program on this machine writes, such as a radio tuner's."""

import fcntl
import os
import stat
import struct
from contextlib import suppress
from dataclasses import dataclass
from io import FileIO
from pathlib import Path

from monitor.config.streams import RawAudio
from monitor.sources.feed import Feed
from monitor.sources.transport import STALLED, Attempt, Pieces, SourceError

_BUFFER_BYTES = 1 << 20  # Linux allows this without privileges. It holds 5 s of 16-bit stereo at 48 kHz.
_DEFAULT_BUFFER_BYTES = 1 << 16
_WAVE_PCM, _WAVE_FLOAT = 1, 3
_NO_WRITER = "no program is writing to the pipe"


@dataclass(slots=True)
class _Pipe:
    """It stays open from one attempt to the next, because its writer would be killed by SIGPIPE if it closed."""

    file: FileIO
    written_bytes: int = 0
    """How much has been read from the present writer, which tells where the next frame starts."""


async def pipe_pieces(attempt: Attempt) -> Pieces:
    assert attempt.stream.pipe is not None
    pipe, raw = _open(attempt, attempt.stream.pipe), attempt.stream.raw
    attempt.symptom = _NO_WRITER
    head, skipped = (_wav_header(raw), -pipe.written_bytes % raw.frame_bytes) if raw else (b"", 0)
    with Feed(attempt) as feed:
        while (data := pipe.file.read(_BUFFER_BYTES)) != b"" or not pipe.written_bytes:
            if data != b"" and attempt.symptom == _NO_WRITER:
                attempt.symptom = STALLED
            if data:
                pipe.written_bytes += len(data)
                async for block in feed.blocks(head + data[skipped:]):
                    yield block
                head, skipped = b"", max(0, skipped - len(data))
            if len(data or b"") == _DEFAULT_BUFFER_BYTES:  # The pipe could not be enlarged, so its writer is waiting.
                await attempt.timebase.sleep(0.01)
            else:
                await attempt.next_poll()
        pipe.written_bytes = 0
        async for block in feed.drain():
            yield block
    raise SourceError(_NO_WRITER)


def _open(attempt: Attempt, path: Path) -> _Pipe:
    """The pipe of the last attempt, unless another has been made under its name since."""
    known: _Pipe | None = attempt.memory.pop("pipe", None)
    try:
        if not stat.S_ISFIFO((status := path.stat()).st_mode):
            raise SourceError(f"{path} is not a named pipe; make one with mkfifo")
        if known and os.path.samestat(status, os.fstat(known.file.fileno())):
            pipe, known = known, None
        else:
            pipe = _Pipe(attempt.lasting.enter_context(_locked(path)))
    except OSError as error:
        raise SourceError(f"cannot read the pipe {path}: {error.strerror}") from None
    finally:
        if known:
            known.file.close()
    attempt.memory["pipe"] = pipe
    return pipe


def _locked(path: Path) -> FileIO:
    """Two readers would each get a part of the audio, so the second is refused."""
    file = FileIO(os.open(path, os.O_RDONLY | os.O_NONBLOCK))
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        raise SourceError(f"the pipe {path} is in use by another stream or by a running daemon") from None
    with suppress(AttributeError, OSError):  # Only Linux can enlarge a pipe.
        fcntl.fcntl(file, fcntl.F_SETPIPE_SZ, _BUFFER_BYTES)
    return file


def _wav_header(raw: RawAudio) -> bytes:
    """With this before them, raw samples take the same path as any other stream."""
    kind, endless = _WAVE_FLOAT if raw.format.startswith("f") else _WAVE_PCM, 0xFFFFFFFF
    shape = raw.channel_count, raw.rate_hz, raw.rate_hz * raw.frame_bytes, raw.frame_bytes, raw.sample_bits
    return struct.pack("<4sI8sIHHIIHH4sI", b"RIFF", endless, b"WAVEfmt ", 16, kind, *shape, b"data", endless)
