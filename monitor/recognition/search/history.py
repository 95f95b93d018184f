"""What a stream held in the last seconds, in every form that matching needs."""

from collections.abc import Sequence

import numpy as np
import soxr
from numpy.typing import NDArray

from monitor.base.ring_buffer import RingBuffer
from monitor.base.samples import TICK_SAMPLES
from monitor.recognition.fingerprint import waveform
from monitor.recognition.fingerprint.block import Block
from monitor.recognition.fingerprint.method import WARP_MEMORY_SAMPLES, Method
from monitor.recognition.search.scoring import PACKED_WEIGHTS, PackedWeights, pack_weights

MEMORY_SAMPLES = 80 * TICK_SAMPLES
"""How far back a play that was found late can still get its start: 30 s."""
WAVEFORM_MEMORY_SAMPLES = 168 * TICK_SAMPLES
"""One of many versions of a spot may show only in its last seconds, so spots of a minute are traced from there."""
SOUND_MEMORY_SAMPLES = 17 * TICK_SAMPLES
SPECTRA_HOPS = MEMORY_SAMPLES // waveform.HOP_SAMPLES
PROBED_TICKS = 3
"""The most that one lookup can cover."""


class MethodHistory:
    """One method's frames of one stream. Frame `i` is centred on sample `i * hop_samples`."""

    def __init__(self, method: Method, start_sample: int) -> None:
        self.method = method
        self._start = start_sample // method.hop_samples
        self._extractor = method.extractor()
        self._packed = RingBuffer(
            PACKED_WEIGHTS, (), MEMORY_SAMPLES // method.hop_samples, self._start - method.lag_frames
        )
        self._probes: RingBuffer[np.int32] | None = None

    def feed(self, block: Block) -> None:
        frames = self._extractor.feed(block)
        block.words[self.method.name] = frames.words
        count, width = frames.probes.shape
        keep = PROBED_TICKS * TICK_SAMPLES // self.method.hop_samples
        self._probes = self._probes or RingBuffer(np.int32, (width,), keep, self._packed.end)
        self._probes.grow(count)[:] = frames.probes
        pack_weights(frames, self._packed.grow(count))

    def probes(self, first: int, end: int) -> NDArray[np.int32]:
        assert self._probes
        return self._probes.read(first, end)

    def packed(self, first: int, end: int, pitch: float = 1.0) -> PackedWeights:
        return self._packed.read(first, end) if pitch == 1.0 else self.warped(first, end, pitch)[0]

    def warped(self, first: int, end: int, pitch: float) -> tuple[PackedWeights, NDArray[np.int32]]:
        frames = self._extractor.warped(pitch, first - self._start, end - first)
        return pack_weights(frames), frames.probes


class StreamHistory:
    """It is fed whole blocks, and read a tick at a time: nothing may be read of what came after `now`."""

    def __init__(self, methods: Sequence[Method]) -> None:
        self.now = 0
        """In samples."""
        self.ended = False
        self.listen_with(methods)
        self._whitener = waveform.Whitener()
        keep, start = WAVEFORM_MEMORY_SAMPLES // waveform.HOP_SAMPLES, -waveform.LAG_HOPS
        self._planes = RingBuffer(np.uint64, (waveform.PLANES, waveform.HOP_WORDS), keep, start)
        self._levels = RingBuffer(np.uint8, (waveform.BANDS,), keep, start)
        self._spectra = RingBuffer(np.uint8, (waveform.SPECTRUM_BINS,), SPECTRA_HOPS + waveform.LAG_HOPS, start)
        self._sound = RingBuffer(np.float32, (), SOUND_MEMORY_SAMPLES)

    def listen_with(self, methods: Sequence[Method]) -> None:
        """Between blocks only."""
        self.method_histories = [MethodHistory(method, self.now) for method in methods]
        self.lag_samples = max((method.lag_samples for method in methods), default=0)

    def feed(self, block: Block) -> None:
        for method_history in self.method_histories:
            method_history.feed(block)
        hops = len(block) // waveform.HOP_SAMPLES
        rows = self._planes.grow(hops), self._levels.grow(hops), self._spectra.grow(hops)
        self._whitener.feed(block, waveform.StreamWaveform(*rows))
        self._sound.grow(len(block))[:] = block.samples

    @property
    def waveform_end(self) -> int:
        """The number of hops whose waveform is known."""
        return self.now // waveform.HOP_SAMPLES - waveform.LAG_HOPS

    @property
    def words_range(self) -> range:
        """The hops of the waveform's length for which all methods have frames, under any warp."""
        end = (self.now - self.lag_samples) // waveform.HOP_SAMPLES
        return range(end - (WARP_MEMORY_SAMPLES - self.lag_samples) // waveform.HOP_SAMPLES, end)

    def planes(self, first_hop: int, end_hop: int) -> NDArray[np.uint64]:
        return self._planes.read(first_hop, end_hop)

    def levels_db(self, first_hop: int, end_hop: int) -> NDArray[np.uint8]:
        return self._levels.read(first_hop, end_hop)

    def spectra(self, first_hop: int, end_hop: int) -> NDArray[np.uint8]:
        """Those of these hops that are still remembered, which are the last."""
        return self._spectra.read(min(max(first_hop, self.waveform_end - SPECTRA_HOPS), end_hop), end_hop)

    def restored(self, first_hop: int, end_hop: int, pitch: float) -> NDArray[np.uint64]:
        """The planes of these hops, played as much slower or faster as undoes `pitch`."""
        if pitch == 1.0:
            return self.planes(first_hop, end_hop)
        sound = self._sound.read(first_hop * waveform.HOP_SAMPLES, end_hop * waveform.HOP_SAMPLES)
        return waveform.planes_of(soxr.resample(sound, 1, pitch, "QQ"))
