"""Both enter the recordings as air, in a temporary data folder.

python -m benchmarks.discovery cost SPOT RECORDING… [--hours H] [--streams N]    # a recording should hold the spot
python -m benchmarks.discovery recall SPOTS RECORDING…                           # a folder of spots
"""

import argparse
import resource
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from benchmarks.discovery.simulated import SimulatedAir
from benchmarks.recognition.measure import AIRTALLY, decode_cpu_s, timed
from monitor.archive.words import WordFiles, frame_at
from monitor.audio import read_file
from monitor.catalogue import Catalogue
from monitor.config import Config
from monitor.demo import synth
from monitor.discovery.rounds import catch_up
from monitor.pipeline.air_store import LocalAir
from monitor.pipeline.look_back import Job, NewReferences, Unsearched
from monitor.recognition.sighting import DEFAULT_THRESHOLD
from monitor.repeats.model import word_model_in
from monitor.repeats.recordings import sought
from monitor.runtime.air_tasks import ALL_AIR_EVERY_S
from store.intervals import seconds
from store.journal import Journal

_ROUND_S = 60


def _entered(data: Path, recordings: list[Path]) -> LocalAir:
    began = datetime.fromtimestamp(int(time.time()) - 6 * 3600, UTC).isoformat()
    for recording in recordings:
        timed(*AIRTALLY, "scan", recording, "--record", "--stream", recording.stem, "--start", began, "--data", data)
    return LocalAir(data, DEFAULT_THRESHOLD)


def _cost(data: Path, spot: Path, recordings: list[Path], hours: float, streams: int) -> None:
    Catalogue(data).add_samples(synth.spot(1, 10), "any")
    air, model, config = _entered(data, recordings), word_model_in(data).digest, Config(data=data)
    spans = {recording.stem: air.spans(recording.stem)[0] for recording in recordings}
    decoding_s, real_s = sum(map(decode_cpu_s, recordings)), seconds(spans.values())
    real = [WordFiles(data, stream, model).read(*map(frame_at, span)) for stream, span in spans.items()]
    simulated, end = SimulatedAir(data, np.concatenate(real)), time.time() - 3600
    for number in range(streams):
        simulated.add(f"simulated-{number}", end - hours * 3600 / streams, end, compared=True)
    print(f"{hours:g} simulated hours and {real_s / 3600:.1f} real ones, which ffmpeg decodes in {decoding_s:.1f} s")

    for only in [f"--stream={stream}" for stream in spans], []:
        cpu_s, printed = timed(*AIRTALLY, "find", spot, *only, "--format", "jsonl", "--data", data)
        print(f"find in {'the real' if only else 'all'} air: {cpu_s:.1f} s for {len(printed.splitlines())} airings")
    cpu_s, printed = timed(*AIRTALLY, "discover", "--format", "jsonl", "--data", data)
    print(f"discover: {cpu_s:.1f} s for {len(printed.splitlines())}, {cpu_s / decoding_s:.2f} times the decoding")
    rounds_s, count = [], round(ALL_AIR_EVERY_S / _ROUND_S)
    for step in range(2 * count):
        for number in range(streams):
            simulated.add(f"simulated-{number}", end + step * _ROUND_S, end + (step + 1) * _ROUND_S, compared=False)
        began_s = time.process_time()
        catch_up(config, air, recent_only=bool((step + 1) % count))
        rounds_s.append(time.process_time() - began_s)
    ratio = float(np.mean(rounds_s[count:])) / (decoding_s * streams * _ROUND_S / real_s)
    spent = ", ".join(f"{cpu_s:.2f}" for cpu_s in rounds_s[count:])
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"the daemon's rounds: {spent} s, {ratio:.2f} times the decoding, in at most {peak_mb:.0f} MB")
    Catalogue(data).add_file(spot, kind="spot")
    cpu_s, printed = timed(*AIRTALLY, "rescan", "--format", "jsonl", "--data", data)
    print(f"rescan: {cpu_s:.1f} s for {len(printed.splitlines())} plays")


def _recall(data: Path, spots: Path, recordings: list[Path]) -> None:
    """Each spot is looked back for alone. The plays to find are those of `scan`."""
    timed(*AIRTALLY, "add", spots, "--kind", "spot", "--data", data)
    air, catalogue, model = _entered(data, recordings), Catalogue(data), word_model_in(data)
    for stream in (recording.stem for recording in recordings):
        span, found = air.spans(stream)[0], 0
        with Journal(data) as journal:
            plays = [play for play in journal.plays.overlapping(stream, *span) if play.status == "final"]
        for id in {play.reference.id for play in plays}:
            new = NewReferences(sought(model, [("spot", read_file(catalogue.copy_path(id)))]), 0)
            findings = air.search_for(Job(stream, (Unsearched(*span, 0),)), new)
            starts = [each.start_s for found in findings for each in found.sightings if each.reference.id == id]
            found += sum(
                any(abs(start - play.start) < 1 for start in starts) for play in plays if play.reference.id == id
            )
        print(f"{stream}: {found} of {len(plays)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["cost", "recall"])
    parser.add_argument("spots", type=lambda text: Path(text).resolve())
    parser.add_argument("recordings", type=lambda text: Path(text).resolve(), nargs="+")
    parser.add_argument("--hours", type=float, default=1000)
    parser.add_argument("--streams", type=int, default=6, help="among which the simulated hours are shared")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if arguments.what == "cost":
            _cost(Path(folder), arguments.spots, arguments.recordings, arguments.hours, arguments.streams)
        else:
            _recall(Path(folder), arguments.spots, arguments.recordings)


main()
