"""`airtally add`: files and folders into the catalogue."""

import argparse
import sys
from collections import Counter
from pathlib import Path

from monitor.base.processes import cores
from monitor.catalogue import Catalogue, Source
from monitor.catalogue.finding import Found, find_recordings, printable
from monitor.catalogue.methods import choose_models
from monitor.catalogue.sheet import MetadataSheet
from monitor.cli.encoding import add_encoding_option
from monitor.cli.methods import add_method_options
from monitor.cli.progress import showing_progress
from monitor.config import load_config
from monitor.recognition.fingerprint.registry import DEFAULT_METHODS
from store.errors import AirtallyError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", type=Path, nargs="+", metavar="PATH", help="a recording, or a folder of them")
    parser.add_argument("--kind", choices=["music", "spot"], help="default: spot if it has an advertiser or Ad-ID")
    parser.add_argument("--metadata", type=Path, metavar="FILE", help="a sheet with a file or ISRC column")
    add_encoding_option(parser, "a CSV sheet, and of old tags")
    parser.add_argument("--replace", action="store_true", help="put other audio under an id that is taken")
    add_method_options(parser, f"{','.join(DEFAULT_METHODS)}. They apply when the catalogue is created")


def run(arguments: argparse.Namespace) -> int:
    catalogue = Catalogue(load_config(arguments.config, arguments.data).data, arguments.methods, arguments.model)
    _warn_of_unused_methods(catalogue, arguments.methods, arguments.model)
    found = find_recordings(arguments.paths, avoid=[catalogue.data_dir])
    sheet = MetadataSheet(arguments.metadata, found.recordings, arguments.encoding) if arguments.metadata else None
    for note in sheet.notes if sheet else ():
        _tell(note)
    _tell_of(found)
    sources = [
        Source(each.path, printable(each.path), each.id, arguments.kind, encoding=arguments.encoding)
        for each in found.recordings
    ]
    counts = Counter(added=0, failed=len(found.errors))
    with showing_progress() as progress:
        for outcome in catalogue.add(
            sources,
            sheet=sheet,
            replace=arguments.replace,
            workers=cores(),
            progress=lambda done: progress("adding", done, len(sources)),
        ):
            if isinstance(outcome, AirtallyError):
                counts["failed"] += 1
                _tell(str(outcome))
            else:
                counts[outcome.change] += 1
                for note in outcome.warnings:
                    _tell(f"warning: {outcome.reference.id} {note}")
    for line in sheet.unmatched() if sheet else ():
        _tell(f"warning: {line}")
    if counts.total() > counts["failed"]:
        print(", ".join(f"{count:,} {change}" for change, count in sorted(counts.items()) if count))
    return 1 if counts["failed"] else 0


def _tell(line: str) -> None:
    print(f"airtally: {line}", file=sys.stderr)


def _tell_of(found: Found) -> None:
    for error in found.errors:
        _tell(str(error))
    if found.skipped:
        example = printable(found.skipped[0])
        _tell(f"warning: skipped {len(found.skipped):,} without the suffix of an audio file, such as {example}")


def _warn_of_unused_methods(catalogue: Catalogue, methods: list[str], model_files: list[Path]) -> None:
    if methods or model_files:
        wanted, models = choose_models(methods, model_files), catalogue.models()
        if wanted.keys() != models.keys() or (model_files and wanted != models):
            _tell(f"warning: the catalogue keeps its methods ({','.join(models)}) and models: reindex changes them")
