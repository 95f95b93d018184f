"""Keeping a server's cookies, and returning their values byte for byte.

aiohttp's jar adds or removes quotes, whichever way it is set, and misses a cookie whose path holds an escape.
"""

from email.message import Message
from http.client import HTTPResponse
from http.cookiejar import CookieJar, DefaultCookiePolicy
from types import SimpleNamespace
from typing import cast
from urllib.request import Request

from yarl import URL

_MOST_COOKIES = 200


class Cookies:
    def __init__(self) -> None:
        # Without this policy, a cookie that names no domain would also go to the host's subdomains.
        self._jar = CookieJar(DefaultCookiePolicy(strict_ns_domain=DefaultCookiePolicy.DomainStrictNonDomain))

    def keep(self, url: URL, set_cookies: list[str]) -> None:
        """Take the `Set-Cookie` headers of an answer from `url`. A jar that is over its limit starts afresh."""
        if not set_cookies:
            return
        if len(self._jar) > _MOST_COOKIES:
            self._jar.clear()
        headers = Message()
        for value in filter(str.isprintable, set_cookies):
            headers["Set-Cookie"] = value
        self._jar.extract_cookies(cast(HTTPResponse, SimpleNamespace(info=lambda: headers)), Request(str(url)))

    def header(self, url: URL, configured: str) -> str:
        """The `Cookie` header for `url`. A cookie that the server has set replaces a configured one of that name."""
        self._jar.add_cookie_header(request := Request(str(url)))
        if not (kept := request.get_header("Cookie")):
            return configured
        names = {pair.partition("=")[0] for pair in kept.split("; ")}
        pairs = filter(None, map(str.strip, configured.split(";")))
        return "; ".join([*(pair for pair in pairs if pair.partition("=")[0] not in names), kept])
