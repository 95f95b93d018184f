"""Filling the dashboard's templates, in which every value is escaped."""

import contextlib
import re
from collections.abc import Mapping
from datetime import date
from urllib.parse import quote, urlencode

import jinja2
from aiohttp import web
from markupsafe import Markup

from monitor.base.instants import local, rfc3339
from monitor.reports.wording import length
from monitor.sheets.tabular import cell_text
from monitor.web.visitor import VISITOR, Rank
from monitor.web.wording import for_people, problem_title
from store.index.records import Reference
from store.journal.streams import Zone

_INSTANT = re.compile(r"^(\d{4}-\d\d-\d\d)T(\d\d:\d\d:\d\d)[\d.]*[+-]\d\d:\d\d$")
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_LABELS = {"isrc": "ISRC", "ad_id": "Ad-ID", "id": "ID", "min_seconds": "Shortest music", "day_start": "Day begins"}

PAGE_ROLES: dict[str, Rank] = {}
"""The role that each page needs, by its path. A route enters its own when it is added to the server."""


def page(template: str, code: int = 200, /, **values: object) -> web.Response:
    return html_response(fragment(template, **values), code)


def fragment(template: str, /, **values: object) -> str:
    return _templates.get_template(template).render(values)


def html_response(text: str, code: int = 200) -> web.Response:
    return web.Response(status=code, body=text.encode(errors="replace"), content_type="text/html", charset="utf-8")


def url(path: str, name: str = "", query: Mapping[str, object] | None = None, **more: object) -> str:
    """`name` is one more step of the path, whatever it holds. Empty parameters are left out."""
    parameters = {key: value for key, value in {**(query or {}), **more}.items() if value}
    step = f"/{quote(name, safe='')}" if name else ""
    return f"{path}{step}?{urlencode(parameters, doseq=True)}".removesuffix("?")


def _may(rank: Rank) -> bool:
    """Pages leave out what the visitor could not use. Refusing it is the routes' business."""
    return VISITOR.get().may(rank)


def _may_visit(path: str) -> bool:
    return _may(PAGE_ROLES.get(path, "viewer"))


def _when(instant: float, zone: Zone, pattern: str = "%H:%M:%S") -> str:
    return local(instant, zone).strftime(pattern)


def _playing_time(seconds: float) -> str:
    """A length as a player shows it: 3:05, or 1:03:05."""
    minutes, rest = divmod(max(0, round(seconds)), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"


def _duration(seconds: float, units: int = 2) -> str:
    """A length in its largest units: 3 min 5 s, or 2 d 4 h."""
    minutes, rest = divmod(max(0, round(seconds)), 60)
    parts = [(minutes // 1440, "d"), (minutes // 60 % 24, "h"), (minutes % 60, "min"), (rest, "s")]
    first = next((at for at, (count, _) in enumerate(parts) if count), 3)
    return " ".join(f"{count} {unit}" for count, unit in parts[first : first + units] if count) or "0 s"


def _share(part: float, whole: float = 1) -> str:
    """The part as a percentage, for a length in SVG."""
    return f"{100 * min(max(part / whole, 0), 1) if whole else 0:.2f}%"


def _title(reference: Reference) -> str:
    return reference.metadata.get("title") or reference.id


def _byline(reference: Reference) -> str:
    """A song's artist, or a spot's advertiser and campaign."""
    names = ("advertiser", "campaign") if reference.kind == "spot" else ("artist",)
    return " · ".join(filter(None, map(reference.metadata.get, names)))


def _with_code(text: str) -> Markup:
    """What stands between backticks is shown as code."""
    return Markup("").join(
        Markup("<code>%s</code>") % part if at % 2 else part for at, part in enumerate(text.split("`"))
    )


def _fits_input(value: str, type: str) -> bool:
    """Whether an input of this type would keep the value. A date picker, for one, drops a date with a time of day."""
    if value and type == "date":
        with contextlib.suppress(ValueError):
            return date.fromisoformat(value).isoformat() == value
        return False
    return not value or type != "number" or bool(_NUMBER.fullmatch(value))


def _sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("monitor.web"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals |= {"url": url, "zip": zip, "visitor": VISITOR.get, "may": _may, "may_visit": _may_visit}
_templates.tests["fitting"] = _fits_input
_templates.filters |= {
    "when": _when,
    "instant": rfc3339,
    "playing_time": _playing_time,
    "duration": _duration,
    "exact_duration": length,
    "for_people": for_people,
    "problem_title": problem_title,
    "share": _share,
    "title_of": _title,
    "byline": _byline,
    "sentence": _sentence,
    "with_code": _with_code,
    "plain_time": lambda text: _INSTANT.sub(r"\1 \2", text),
    "cell": cell_text,
    "label": lambda name: _LABELS.get(name) or _sentence(name.replace("_", " ")),
    "grouped": "{:,}".format,
}
