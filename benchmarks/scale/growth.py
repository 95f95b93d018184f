"""Making the catalogue, growing it, and what that costs."""

import shutil
from pathlib import Path

from benchmarks.recognition.corpus import TRAINING
from benchmarks.recognition.distractors import write_distractors
from benchmarks.recognition.measure import decode_cpu_s, ffmpeg
from benchmarks.scale.processes import run
from monitor.catalogue import Catalogue

Figures = dict[str, float]

_BATCH_HOURS = 20
_DISTRACTOR = "distractor-"


def first_add(bench: Path, data: Path) -> Figures:
    """Add the benchmark's own references, after a trial elsewhere that compiles the kernels."""
    files = sorted((bench / "catalog").iterdir())
    run("add", *files[:2], "--data", data.with_name("trial"))
    shutil.rmtree(data.with_name("trial"))
    spent = run("add", bench / "catalog", "--data", data)
    run("add", bench / "spots", "--kind", "spot", "--data", data)
    return {"add: wall time over ffmpeg's": spent.wall_s / sum(map(decode_cpu_s, files)), "add: peak MB": spent.peak_mb}


def grow(data: Path, hours: int, cache: Path) -> Figures:
    """Add distractors until the catalogue has this many hours of them. Neither their files nor their copies stay."""
    catalogue, batch = Catalogue(data), data.with_name("distractors")
    peaks_mb = []
    while (have := int(sum(r.duration_s for r in catalogue.page(_DISTRACTOR, limit=None).references) / 3599.9)) < hours:
        shutil.rmtree(batch, ignore_errors=True)
        write_distractors(TRAINING, cache, batch, have, min(_BATCH_HOURS, hours - have))
        spent = run("add", batch, "--data", data)
        print(f"distractors from hour {have}: {spent.wall_s:.0f} s, {spent.peak_mb:.0f} MB", flush=True)
        peaks_mb.append(spent.peak_mb)
        for file in batch.iterdir():
            catalogue.copy_path(file.stem).unlink()
        shutil.rmtree(batch)
    return {"add: peak MB": max(peaks_mb)} if peaks_mb else {}


def index_size(data: Path) -> Figures:
    index = Catalogue(data).index
    snapshot = index.snapshot()
    size = sum(file.stat().st_size for file in index.folder.rglob("*") if file.suffix in (".mdb", ".sparse"))
    return {
        "hours of references": snapshot.duration_s / 3600,
        "index: bytes a second": size / snapshot.duration_s,
        "index: segments": len(snapshot.manifest.parts),
    }


def add_one(bench: Path, data: Path) -> Figures:
    """Add three minutes of audio that the catalogue lacks, and remove them again."""
    one = data.with_name("one-more.mp3")
    ffmpeg("-i", bench / "scenes/negatives.flac", "-t", "180", "-ar", "44100", "-ac", "2", "-b:a", "192k", one)
    spent = run("add", one, "--data", data)
    run("remove", one.stem, "--data", data)
    one.unlink()
    return {"add of one reference: s": spent.wall_s, "add of one reference: CPU s": spent.cpu_s}
