"""The known values of a filter, for completing it as it is typed."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from monitor.queries import Filter, Selection
from monitor.queries.references import References
from monitor.web.routing import Input, Routes
from store.index.manifest import folded
from store.journal import Journal

routes = Routes()

_MOST_SUGGESTIONS = 20
_MOST_SPOTS_READ = 1000


class SuggestionQuery(Input, frozen=True, kw_only=True):
    field: Literal["reference", "advertiser", "campaign"]
    search: Annotated[str, Meta(max_length=200, description="What has been typed so far.")] = ""


class Suggestion(Struct):
    value: str
    label: Annotated[str, Meta(description="For a reference its title, and else the value.")]


class Suggestions(Struct):
    items: list[Suggestion]


@routes("GET", "/api/v1/suggestions", role="customer")
def list_suggestions(references: References, journal: Journal, query: SuggestionQuery) -> Suggestions:
    """List up to 20 known values of a filter.

    References come from the catalogue. Advertisers and campaigns also come from past plays.
    """
    if query.field == "reference":
        found = references.page(query.search, limit=_MOST_SUGGESTIONS).references
        return Suggestions([Suggestion(each.id, each.metadata.get("title", each.id)) for each in found])
    spots = references.page(query.search, "spot", limit=_MOST_SPOTS_READ).references
    values = {
        *Selection(journal, Filter()).values(query.field),
        *(spot.metadata.get(query.field, "") for spot in spots),
    }
    typed = folded(query.search.strip())
    fitting = sorted((folded(value), value) for value in values if value and typed in folded(value))
    return Suggestions([Suggestion(value, value) for _, value in fitting[:_MOST_SUGGESTIONS]])
