"""`airtally hold`: keep recorded air past its expiry, release it, and list the holds."""

import argparse
import sys

from monitor.catalogue.finding import printable
from monitor.cli.author import add_author_option, chosen_author
from monitor.cli.data import data_to_read
from monitor.cli.entering import journal_for_deciding
from monitor.cli.filters import add_air_options, chosen_air
from monitor.cli.output import add_format_option, print_rows
from monitor.config import load_config
from monitor.queries import Filter
from monitor.queries.billing import HoldData, chosen_holds, hold_data, place_holds
from monitor.reports.wording import hold_shortfall
from store.errors import AirtallyError, UsageError
from store.journal import Journal
from store.journal.holds import Hold


def configure(parser: argparse.ArgumentParser) -> None:
    add_air_options(parser)
    release = "release the holds with these ids, or those within --stream, --from and --to, or else the only hold"
    parser.add_argument("--release", nargs="*", metavar="ID", help=release)
    parser.add_argument("--reason", default="", type=printable, metavar="TEXT", help="it stays in the journal")
    add_author_option(parser)
    add_format_option(parser)


def run(arguments: argparse.Namespace) -> int:
    filter = chosen_air(arguments)
    placing = arguments.release is None and bool(filter.start or filter.end or arguments.reason)
    listing = arguments.release is None and not placing
    with Journal(data_to_read(arguments), create=False) if listing else journal_for_deciding(arguments) as journal:
        if listing:
            holds = chosen_holds(journal, filter)
        elif placing:
            holds = place_holds(journal, filter, arguments.reason, chosen_author(arguments))
        else:
            holds = _to_release(journal, filter, arguments.release)
            journal.holds.release([hold.number for hold in holds], chosen_author(arguments))
        print_rows([hold_data(journal, hold) for hold in holds], tuple(HoldData.__annotations__), arguments.format)
    if placing:
        _tell_of_missing_air(arguments, holds)
    return 0


def _to_release(journal: Journal, filter: Filter, ids: list[str]) -> list[Hold]:
    """Released air may be dropped within seconds, so nothing is released that the user did not clearly name."""
    holds = chosen_holds(journal, filter)
    if ids:
        by_id = {str(hold.number): hold for hold in holds}
        if unknown := [id for id in ids if id not in by_id]:
            raise AirtallyError(f"no hold in force has the id {unknown[0]!r}")
        return [by_id[id] for id in dict.fromkeys(ids)]
    if not holds:
        raise AirtallyError("no hold in force lies within these streams and times")
    if len(holds) > 1 and not (filter.streams or filter.start or filter.end):
        raise UsageError(f"there are {len(holds):,} holds: give their ids, or --stream, --from or --to")
    return holds


def _tell_of_missing_air(arguments: argparse.Namespace, holds: list[Hold]) -> None:
    from monitor.daemon.air_store import air_store_of  # Listing needs neither the archive nor the cluster.

    air = air_store_of(load_config(arguments.config, arguments.data))
    for hold in holds:
        if warning := hold_shortfall(hold, air.held(hold.stream, hold.start, hold.end)):
            print(f"airtally: warning: {warning}", file=sys.stderr)
