"""`airtally add`: files and folders into the catalogue."""

import argparse
import sys
from collections import Counter
from datetime import date, datetime
from pathlib import Path

from monitor.base.instants import parse_moment
from monitor.base.processes import cores
from monitor.catalogue import Catalogue, Source
from monitor.catalogue.finding import Found, find_recordings, printable
from monitor.catalogue.methods import choose_models, split_models
from monitor.catalogue.sheet import MetadataSheet
from monitor.cli.author import add_author_option, chosen_author
from monitor.cli.edit import add_since_option
from monitor.cli.encoding import add_encoding_option
from monitor.cli.methods import add_method_options
from monitor.cli.progress import showing_progress
from monitor.config import load_config
from monitor.recognition.fingerprint.registry import DEFAULT_METHODS
from store.errors import AirtallyError, UsageError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", type=Path, nargs="*", metavar="PATH", help="a recording, or a folder of them")
    parser.add_argument("--kind", choices=["music", "spot"], help="default: spot if it has an advertiser or Ad-ID")
    parser.add_argument("--metadata", type=Path, metavar="FILE", help="a sheet; without a PATH, it edits the catalogue")
    add_encoding_option(parser, "a CSV sheet, and of old tags")
    parser.add_argument("--replace", action="store_true", help="put other audio under an id that is taken")
    add_since_option(parser)
    add_author_option(parser)
    add_method_options(parser, f"{','.join(DEFAULT_METHODS)}. They apply when the catalogue is created")


def run(arguments: argparse.Namespace) -> int:
    data = load_config(arguments.config, arguments.data).data
    catalogue = Catalogue(data, arguments.methods, arguments.model, author=chosen_author(arguments))
    since = parse_moment(arguments.since) if arguments.since else None
    if not arguments.paths:
        return _apply_sheet(catalogue, arguments, since)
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
    counts, amended_plays = Counter(added=0, failed=len(found.errors)), 0
    with showing_progress() as progress:
        for outcome in catalogue.add(
            sources,
            sheet=sheet,
            replace=arguments.replace,
            since=since,
            workers=cores(),
            progress=lambda done: progress("adding", done, len(sources)),
        ):
            if isinstance(outcome, AirtallyError):
                counts["failed"] += 1
                _tell(str(outcome))
            else:
                counts[outcome.change] += 1
                amended_plays += outcome.amended_plays
                for note in outcome.warnings:
                    _tell(f"warning: {outcome.reference.id} {note}")
    for line in sheet.unmatched() if sheet else ():
        _tell(f"warning: {line}")
    return _sum_up(counts, amended_plays)


def _apply_sheet(catalogue: Catalogue, arguments: argparse.Namespace, since: date | datetime | None) -> int:
    if not arguments.metadata:
        raise UsageError("give a PATH to add, or --metadata to apply a sheet to the catalogue")
    if arguments.kind or arguments.replace or arguments.methods or arguments.model:
        raise UsageError("--kind, --replace, --methods and --model need a PATH")
    applied = catalogue.apply_sheet(arguments.metadata, since=since, encoding=arguments.encoding)
    for line in (*applied.errors, *(f"warning: {note}" for note in applied.notes)):
        _tell(line)
    counts = Counter(updated=applied.updated, unchanged=applied.unchanged, failed=len(applied.errors))
    return _sum_up(counts, applied.amended_plays)


def _sum_up(counts: Counter[str], amended_plays: int) -> int:
    """Print the counts, and return the exit status."""
    if counts.total() > counts["failed"]:
        changes = ", ".join(f"{count:,} {change}" for change, count in sorted(counts.items()) if count)
        print(f"{changes}; past plays amended: {amended_plays:,}" if amended_plays else changes)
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
    model_files, _ = split_models(model_files)
    if methods or model_files:
        wanted, models = choose_models(methods, model_files), catalogue.models()
        if wanted.keys() != models.keys() or (model_files and wanted != models):
            _tell(f"warning: the catalogue keeps its methods ({','.join(models)}) and models: reindex changes them")
