"""Changes of speed, tempo and pitch."""

import av
import numpy as np
import soxr

from monitor.base.samples import RATE_HZ, Samples


def at_speed(samples: Samples, speed: float) -> Samples:
    """Faster and higher, as a tape would be."""
    changed: Samples = soxr.resample(samples, speed, 1)
    return changed


def at_tempo(samples: Samples, tempo: float) -> Samples:
    """Faster at the same pitch, by cutting and overlapping pieces."""
    graph = av.filter.Graph()
    source = graph.add_abuffer(format="flt", sample_rate=RATE_HZ, layout="mono")
    graph.link_nodes(source, graph.add("atempo", str(tempo)), graph.add("abuffersink")).configure()
    frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples[None]), "flt", "mono")
    frame.sample_rate, frame.pts = RATE_HZ, 0
    graph.push(frame)
    graph.push(None)
    parts = []
    while True:
        try:
            parts.append(graph.pull().to_ndarray()[0])
        except av.EOFError:
            return np.concatenate(parts, dtype=np.float32)
