"""Making the plan from the hub's config, and a node's streams from the plan."""

import contextlib
import hashlib
from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from monitor.cluster.protocol import Plan, Settings, Timing
from monitor.config import Config
from monitor.config.streams import StreamConfig


def make_plan(config: Config, timing: Timing, streams: Iterable[StreamConfig]) -> Plan:
    """A file that the hub cannot read is left for the node to find under the same path."""
    by_name = {stream.name: stream for stream in streams}
    paused = tuple(name for name, stream in by_name.items() if stream.paused)
    by_name = {name: stream for name, stream in by_name.items() if not stream.paused}
    files = {}
    for path in sorted({path for stream in by_name.values() for path in _files(stream).values()}):
        with contextlib.suppress(OSError):
            files[str(path)] = path.read_bytes()
    return Plan(timing, Settings(config.threshold, config.archive), by_name, files, paused=paused)


def localised(plan: Plan, folder: Path) -> Plan:
    """Write the plan's files into a folder, and have its streams name them there."""
    places = {Path(path): folder / hashlib.sha256(data).hexdigest()[:16] for path, data in plan.files.items()}
    for place, data in zip(places.values(), plan.files.values(), strict=True):
        if not place.exists() or place.read_bytes() != data:
            folder.mkdir(exist_ok=True)
            place.write_bytes(data)
    streams = {
        name: replace(stream, **{key: places.get(path, path) for key, path in _files(stream).items()})
        for name, stream in plan.streams.items()
        if _files(stream)
    }
    return replace(plan, streams=plan.streams | streams)


def _files(stream: StreamConfig) -> dict[str, Path]:
    return {key: path for key, path in (("ca_file", stream.ca_file), ("sdp_file", stream.sdp_file)) if path}
