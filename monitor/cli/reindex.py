"""`airtally reindex`: a new index from the catalogue's own copies."""

import argparse
import sys
from functools import partial

from monitor.base.processes import cores
from monitor.catalogue import Catalogue
from monitor.cli.methods import add_method_options
from monitor.cli.progress import showing_progress
from monitor.config import load_config


def configure(parser: argparse.ArgumentParser) -> None:
    add_method_options(parser, "those that the catalogue has")
    parser.add_argument(
        "--shipped-decision", action="store_true", help="drop your own decision model, and use this release's"
    )


def run(arguments: argparse.Namespace) -> int:
    catalogue = Catalogue(load_config(arguments.config, arguments.data).data, arguments.methods, arguments.model)
    with showing_progress() as progress:
        notes = catalogue.reindex(cores(), partial(progress, "reindexing"), shipped_decision=arguments.shipped_decision)
    for reference_id, lines in notes.items():
        for line in lines:
            print(f"airtally: warning: {reference_id} {line}", file=sys.stderr)
    snapshot = catalogue.index.snapshot()
    print(f"{len(snapshot):,} reindexed with {','.join(snapshot.models)}")
    return 0
