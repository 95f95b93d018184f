"""`airtally discover`: list the unknown things that repeat on the air, and accept or dismiss them."""

import argparse
import sys

from monitor.catalogue import Catalogue
from monitor.catalogue.finding import printable
from monitor.cli.author import add_author_option, chosen_author
from monitor.cli.catching_up import catch_up_now
from monitor.cli.data import data_to_read, journal_to_change
from monitor.cli.entering import journal_for_entering
from monitor.cli.filters import add_air_options, chosen_air, note_unknown_streams
from monitor.cli.output import add_format_option, print_rows
from monitor.config import load_config
from monitor.daemon.air_store import air_store_of
from monitor.discovery.deciding import Acceptance, accept, dismiss
from monitor.ledger.play_data import PLAY_COLUMNS
from monitor.queries import Filter, Selection
from monitor.queries.discoveries import DiscoveryData, discovery_data, undecided
from store.errors import UsageError
from store.journal import Journal

_TABLE_COLUMNS = ("id", "count", "seconds", "content", "likely_kind", "title", "streams", "last")
_PLAY_TABLE_COLUMNS = ("start", "seconds", "stream", "reference", "complete", "id")
_FIELDS = ("title", "artist", "advertiser", "campaign")
_ONLY_FOR = {
    None: ("stream", "start", "end", "day_start", "dismissed"),
    "accept": ("id", *_FIELDS, "trim_start", "trim_end"),
    "dismiss": ("undo",),
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", choices=["accept", "dismiss"], help="default: list them")
    parser.add_argument("ids", nargs="*", type=printable, metavar="ID", help="as they are listed")
    parser.add_argument(
        "--kind", choices=["music", "spot"], help="list only those likely to be one, or accept it as one"
    )
    add_air_options(parser)
    parser.add_argument("--dismissed", action="store_true", help="list those that were dismissed")
    add_format_option(parser)
    accepting = parser.add_argument_group("accept")
    accepting.add_argument("--id", type=printable, metavar="REF", help="the reference's id (default: the discovery's)")
    for field in _FIELDS:
        accepting.add_argument(f"--{field}", type=printable, metavar="TEXT")
    for edge in "start", "end":
        accepting.add_argument(f"--trim-{edge}", type=float, default=0, metavar="S", help="a negative number adds air")
    add_author_option(parser)
    parser.add_argument_group("dismiss").add_argument("--undo", action="store_true", help="list them again")


def run(arguments: argparse.Namespace) -> int:
    for action, names in _ONLY_FOR.items():
        for name in names if action != arguments.action else ():
            if getattr(arguments, name):
                option = {"start": "from", "end": "to"}.get(name, name.replace("_", "-"))
                raise UsageError(f"--{option} is for {f'discover {action}' if action else 'listing discoveries'}")
    if arguments.action is None:
        _list(arguments)
    elif arguments.action == "accept":
        _accept(arguments)
    elif not arguments.ids:
        raise UsageError("give the ids of the discoveries to dismiss")
    else:
        with journal_to_change(arguments) as journal:
            dismiss(journal, arguments.ids, undo=arguments.undo)
    return 0


def _list(arguments: argparse.Namespace) -> None:
    filter, data = chosen_air(arguments), data_to_read(arguments)
    catch_up_now(arguments)
    with Journal(data, create=False) as journal:
        selection = Selection(journal, filter)
        note_unknown_streams(selection)
        rows = (discovery_data(journal, *each) for each in undecided(selection, dismissed=arguments.dismissed))
        columns = _TABLE_COLUMNS if arguments.format == "table" else tuple(DiscoveryData.__annotations__)
        print_rows((row for row in rows if arguments.kind in (None, row["likely_kind"])), columns, arguments.format)


def _accept(arguments: argparse.Namespace) -> None:
    if len(arguments.ids) != 1:
        raise UsageError("give the id of one discovery to accept")
    journal_to_change(arguments).close()
    config = load_config(arguments.config, arguments.data)
    wanted = Acceptance(
        id=arguments.id,
        kind=arguments.kind,
        metadata={field: value for field in _FIELDS if (value := getattr(arguments, field))},
        trim_start_s=arguments.trim_start,
        trim_end_s=arguments.trim_end,
    )
    catalogue = Catalogue(config.data, author=chosen_author(arguments))
    catch_up_now(arguments)  # It may have aired again since it was listed.
    with journal_for_entering(config) as journal:
        done = accept(catalogue, journal, air_store_of(config), arguments.ids[0], wanted)
        columns = _PLAY_TABLE_COLUMNS if arguments.format == "table" else PLAY_COLUMNS
        print_rows(map(Selection(journal, Filter()).data, done.plays), columns, arguments.format)
    for warning in done.warnings:
        print(f"airtally: warning: {done.reference.id} {warning}", file=sys.stderr)
    added = f"added {done.reference.id} as {'a spot' if done.reference.kind == 'spot' else 'music'}"
    print(f"{added}; plays from its {done.airings:,} airings: {len(done.plays):,}", file=sys.stderr)
