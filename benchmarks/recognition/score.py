"""Score the scans of a benchmark with `airtally evaluate`."""

import csv
import json
import subprocess
from pathlib import Path
from typing import Any

from benchmarks.recognition.measure import AIRTALLY, recordings
from monitor.evaluation.truth import COLUMNS


def write_truth(scenes: list[Path], path: Path) -> Path:
    with path.open("w", newline="") as file:
        sheet = csv.writer(file)
        sheet.writerow(COLUMNS)
        for scene in scenes:
            for play in json.loads(scene.with_suffix(".json").read_text())["plays"]:
                begin, start, end = play.get("reference_start"), play["start"], play["end"]
                passage = ("", "") if begin is None else (begin, begin + end - start)
                sheet.writerow([play["reference"], scene.stem, *passage, start, end])
    return path


def score(bench: Path, results: Path, data: Path) -> list[dict[str, Any]]:
    """The figures of each scene that has a RESULTS/<scene>.jsonl, then of all. RESULTS/errors.csv lists the errors."""
    scenes = [scene for scene in recordings(bench) if (results / f"{scene.stem}.jsonl").exists()]
    truth = write_truth(scenes, results / "truth.csv")
    options = ["--truth", truth, "--scans", results, "--errors", results / "errors.csv", "--data", data]
    printed = subprocess.run(
        [*AIRTALLY, "evaluate", *scenes, *options, "--format", "jsonl"], stdout=subprocess.PIPE, check=True
    )
    return [row for row in map(json.loads, printed.stdout.splitlines()) if row["type"] in ("recording", "total")]
