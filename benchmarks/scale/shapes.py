"""What the commands cost under each method, on inputs of unusual shapes and sizes."""

import argparse
import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmarks.recognition import audio
from benchmarks.recognition.corpus import DEFAULT_CACHE, TRAINING, talk
from benchmarks.recognition.measure import add_references, decode_cpu_s, ffmpeg
from benchmarks.scale.processes import run
from monitor.cli.output import print_rows
from monitor.recognition.fingerprint.registry import METHODS

_SMALL_FILES = 10_000
_MP3 = ("-ar", "22050", "-ac", "1", "-b:a", "32k", "-compression_level", "9")
_TONE = ("-f", "lavfi", "-i", "sine=1000")
_COLUMNS = ("method", "command", "input", "wall s", "CPU s", "ffmpeg CPU s", "peak MB")


def _inputs(bench: Path, folder: Path, cache: Path) -> list[Path]:
    if not folder.exists():
        making = folder.with_name("making")
        shutil.rmtree(making, ignore_errors=True)
        (making / "10000-files").mkdir(parents=True)
        songs = ("-stream_loop", "-1", "-i", bench / "scenes/t2-mp3.mp3")
        ffmpeg(*songs, "-ss", "20", "-t", "10", "-c", "copy", making / "10-seconds.mp3")
        ffmpeg(*songs, "-t", "36000", "-c", "copy", making / "10-hours.mp3")
        cuts = ("-t", str(2 * _SMALL_FILES), "-f", "segment", "-segment_time", "2", "-reset_timestamps", "1")
        unknown = ("-stream_loop", "-1", "-i", bench / "scenes/negatives.flac")
        ffmpeg(*unknown, *cuts, "-ar", "11025", making / "10000-files/%05d.wav")
        audio.write(making / "talk.wav", talk(TRAINING, cache))
        ffmpeg("-stream_loop", "-1", "-i", making / "talk.wav", "-t", "3600", *_MP3, making / "talk.mp3")
        (making / "talk.wav").unlink()
        ffmpeg("-f", "lavfi", "-i", "anullsrc", "-t", "3600", *_MP3, making / "silence.mp3")
        ffmpeg(*_TONE, "-t", "3600", *_MP3, making / "tone.mp3")
        making.rename(folder)
    return sorted(folder.iterdir())


def _commands(method: str, inputs: list[Path], data: Path, scratch: Path) -> Iterator[tuple[str, Path, list]]:
    for path in inputs:
        yield "scan", path, ["scan", path, "--data", data]
        if path.is_file():
            yield "fingerprint", path, ["fingerprint", path, "--method", method, "--format", "csv"]
        shutil.rmtree(scratch, ignore_errors=True)
        yield "add", path, ["add", path, "--data", scratch, "--methods", method]
        if path.is_dir():
            yield "add again", path, ["add", path, "--data", scratch]
            yield "list", path, ["list", "--data", scratch]
            yield "remove", path, ["remove", "00000", "--data", scratch]
            yield "reindex", path, ["reindex", "--data", scratch]
            yield "backup", path, ["backup", scratch.with_name("backup"), "--data", scratch]
            shutil.rmtree(scratch.with_name("backup"))
    shutil.rmtree(scratch)


def _rows(method: str, bench: Path, work: Path, inputs: list[Path]) -> Iterator[dict]:
    data = work / method
    if not data.exists():
        add_references(bench, data, method)
        ffmpeg(*_TONE, "-t", "60", work / "line-up.wav")  # So that the held tone has something to resemble.
        run("add", work / "line-up.wav", "--data", data)
    run("scan", min((bench / "spots").iterdir()), "--data", data)  # Compiles the kernels.
    for command, path, arguments in _commands(method, inputs, data, work / "scratch"):
        spent = run(*arguments)
        yardstick = round(decode_cpu_s(path), 1) if path.is_file() else None
        figures = round(spent.wall_s, 1), round(spent.cpu_s, 1), yardstick, round(spent.peak_mb)
        yield dict(zip(_COLUMNS, (method, command, path.stem, *figures), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scale.shapes", description=__doc__)
    parser.add_argument("bench", type=Path, help="from `python -m benchmarks.recognition build`")
    parser.add_argument("work", type=Path, help="for the inputs and catalogues: 2 GB")
    parser.add_argument("--methods", nargs="+", choices=list(METHODS), default=list(METHODS))
    parser.add_argument("--only", nargs="+", metavar="INPUT")
    parser.add_argument("--cache", type=Path, default=DEFAULT_CACHE)
    arguments = parser.parse_args()
    bench, work = arguments.bench.resolve(), arguments.work.resolve()
    inputs = [
        path
        for path in _inputs(bench, work / "inputs", arguments.cache)
        if path.stem in (arguments.only or [path.stem])
    ]
    rows = (row for method in arguments.methods for row in _rows(method, bench, work, inputs))
    print_rows(rows, _COLUMNS, "table")


if __name__ == "__main__":
    main()
