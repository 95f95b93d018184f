"""Showing the filters of a page's address in its form, so that sending the form gives the same filters again."""

from collections.abc import Collection

Parameters = list[tuple[str, str]]
"""A query as it was sent: in order, with its repeats and its empty values."""


class FilterForm:
    """Each field of the template takes one value. The template shows the rest as check boxes, so none is lost."""

    def __init__(self, parameters: Parameters, unused: Collection[str] = ()) -> None:
        given = [(name, value) for name, value in parameters if value and name != "cursor"]
        self.filters = {name: [value for key, value in given if key == name] for name, _ in given}
        """All of them, for links."""
        self.unused = [(name, value) for name, value in given if name in unused]
        """Those that mean nothing on this page, and are kept for the next."""
        self.rest = [(name, value) for name, value in given if name not in unused]
        """Those that no field has taken yet."""

    def take(self, name: str) -> str:
        place = next((at for at, (key, _) in enumerate(self.rest) if key == name), None)
        return "" if place is None else self.rest.pop(place)[1]
