"""`airtally reindex`: a new index from the catalogue's own copies."""

import argparse
from functools import partial

from monitor.base.processes import cores
from monitor.catalogue import Catalogue
from monitor.cli.methods import add_method_options
from monitor.cli.progress import showing_progress
from monitor.config import load_config


def configure(parser: argparse.ArgumentParser) -> None:
    add_method_options(parser, "those that the catalogue has")


def run(arguments: argparse.Namespace) -> int:
    catalogue = Catalogue(load_config(arguments.config, arguments.data).data, arguments.methods, arguments.model)
    with showing_progress() as progress:
        catalogue.reindex(cores(), partial(progress, "reindexing"))
    snapshot = catalogue.index.snapshot()
    print(f"{len(snapshot):,} reindexed with {','.join(snapshot.models)}")
    return 0
