"""The variables of HLS playlists, which `EXT-X-DEFINE` declares and `{$name}` uses."""

import re
from collections.abc import Mapping
from urllib.parse import parse_qsl

from monitor.sources.hls.tags import attributes_of_each
from monitor.sources.transport import SourceError

DEFINE_TAG = "#EXT-X-DEFINE:"

_USE = re.compile(r"\{\$([\w-]+)\}", re.ASCII)
_MOST_SUBSTITUTED_CHARACTERS = 32 << 20


def defined(text: str, query: str, master: Mapping[str, str]) -> dict[str, str]:
    """A playlist's variables. `query` is that of its own address, and `master` holds those that it may import."""
    parameters = dict(parse_qsl(query.replace("+", "%2B"), errors="surrogateescape"))  # A plus is no space here.
    variables = {}
    for tag in attributes_of_each(DEFINE_TAG, text):
        if "NAME" in tag:
            variables[tag["NAME"]] = tag.get("VALUE", "")
        elif (name := tag.get("IMPORT", "")) in master:
            variables[name] = master[name]
        elif (name := tag.get("QUERYPARAM", "")) in parameters:
            variables[name] = parameters[name]
    return variables


def substituted(text: str, variables: Mapping[str, str]) -> str:
    names = _USE.findall(text)
    if unknown := set(names).difference(variables):
        raise SourceError(f"the HLS playlist uses the variable {min(unknown)!r}, which has no value")
    if sum(len(variables[name]) for name in names) > _MOST_SUBSTITUTED_CHARACTERS:
        raise SourceError(f"the HLS playlist's variables expand to over {_MOST_SUBSTITUTED_CHARACTERS:,} characters")
    return _USE.sub(lambda use: variables[use[1]], text)
