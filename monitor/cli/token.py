"""`airtally token`: make, list and remove the named tokens of the API and the dashboard."""

import argparse
import sys
from typing import get_args

from monitor.base.instants import parse_moment
from monitor.catalogue import Catalogue
from monitor.catalogue.finding import printable
from monitor.cli.author import add_author_option, chosen_author
from monitor.cli.data import data_to_read, journal_to_change
from monitor.cli.output import add_format_option, print_rows
from monitor.config import load_config
from monitor.queries.tokens import TokenData, new_token, scope_notes, token_data
from store.errors import UsageError
from store.journal import Journal
from store.journal.scope import Scope
from store.journal.tokens import Role


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", choices=("add", "list", "remove"), default="list", help="default: list")
    parser.add_argument("name", nargs="?", type=printable, metavar="NAME", help="on record as its changes' author")
    roles = "a viewer reads, an operator also corrects and keeps the catalogue, an admin also keeps streams and tokens"
    parser.add_argument("--role", choices=get_args(Role), help=roles)
    for option in "advertiser", "label", "stream":
        limit = f"limit a viewer to this {option}; can be repeated"
        parser.add_argument(f"--{option}", action="append", default=[], type=printable, metavar="NAME", help=limit)
    parser.add_argument("--expires", metavar="WHEN", help="its last day, or a date and time (default: never)")
    add_author_option(parser)
    add_format_option(parser)


def run(arguments: argparse.Namespace) -> int:
    scope = Scope(tuple(arguments.advertiser), tuple(arguments.label), tuple(arguments.stream))
    if (arguments.name is None) != (arguments.action == "list"):
        raise UsageError("write `token add NAME --role ROLE`, `token list` or `token remove NAME`")
    if arguments.action == "add":
        _add(arguments, scope)
    elif arguments.role or scope or arguments.expires:
        raise UsageError("--role, --advertiser, --label, --stream and --expires are only for `token add`")
    elif arguments.action == "remove":
        with journal_to_change(arguments) as journal:
            journal.tokens.remove(arguments.name)
    else:
        with Journal(data_to_read(arguments), create=False) as journal:
            print_rows(map(token_data, journal.tokens.all()), tuple(TokenData.__annotations__), arguments.format)
    return 0


def _add(arguments: argparse.Namespace, scope: Scope) -> None:
    if not arguments.role:
        raise UsageError(f"a token needs a --role: {', '.join(get_args(Role))}")
    expires = None if arguments.expires is None else parse_moment(arguments.expires, as_end=True)
    token = new_token(arguments.name, arguments.role, scope, expires, chosen_author(arguments))
    data = load_config(arguments.config, arguments.data).data
    with Journal(data) as journal:
        notes = scope_notes(Catalogue(data), journal, token.scope)
        secret = journal.tokens.add(token)
    for note in notes:
        print(f"airtally: warning: {note}", file=sys.stderr, flush=True)
    print(secret)
