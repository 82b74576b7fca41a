"""Who may use the app, from where, and under what name."""

import getpass
import hmac
import os
import re
from dataclasses import dataclass, field
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network
from typing import Self
from urllib.parse import urlsplit

from fastapi import Request

from dashboard_monitor.errors import InputError

TOKEN_VARIABLE = "DASHBOARD_MONITOR_APP_TOKEN"
SESSION_COOKIE = "dashboard_monitor_session"
SESSION_SECONDS = 7 * 24 * 3600
DEFAULT_PORT = 3001

_SHORTEST_TOKEN = 16
_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
_ANYWHERE = (ip_network("0.0.0.0/0"), ip_network("::/0"))


@dataclass(frozen=True)
class Access:
    """By default: this machine alone, under its login name."""

    host: str = "127.0.0.1"
    port: int = DEFAULT_PORT
    token: str | None = field(default=None, repr=False)
    identity_header: str | None = None
    proxies: tuple[IPv4Network | IPv6Network, ...] = ()
    """The only peers whose `identity_header` is believed."""
    host_names: tuple[str, ...] | None = ()
    """What the Host header may be, beside loopback's names. None allows any."""

    def __post_init__(self) -> None:
        if self.token is not None and len(self.token) < _SHORTEST_TOKEN:
            raise InputError(f"{TOKEN_VARIABLE} needs at least {_SHORTEST_TOKEN} characters")
        if bool(self.identity_header) != bool(self.proxies):
            raise InputError("give --identity-header and --proxy together: the header counts only from the proxy")
        if self.identity_header and not re.fullmatch(r"[A-Za-z0-9-]+", self.identity_header):
            raise InputError(f"{self.identity_header!r} is not the name of a header")
        if any("*" in name for name in (self.host, *(self.host_names or ()))):
            raise InputError("--host and --allow-host take whole names, with no wildcard")
        if self.token and self.proxies:
            raise InputError(f"choose one way to sign in: a proxy, or {TOKEN_VARIABLE}")
        if not (self.token or self.proxies) and (self.host_names != () or not _is_loopback(self.host)):
            raise InputError(
                f"beyond this machine the app needs authentication: set {TOKEN_VARIABLE}, "
                "or give --proxy and --identity-header, or --databricks-app"
            )

    @classmethod
    def chosen(cls, host: str, port: int, identity_header: str | None, proxies: list[str], names: list[str]) -> Self:
        try:
            networks = tuple(ip_network(proxy) for proxy in proxies)
        except ValueError as error:
            raise InputError(f"--proxy: {error}") from error
        if any(network in _ANYWHERE for network in networks):
            raise InputError("--proxy would let anyone claim any name: give the proxy's own address")
        token = os.environ.get(TOKEN_VARIABLE)
        # A page that points its own name at this server gets no session cookie, so a token needs no list of names.
        allowed = None if token and not names and not _is_loopback(host) else tuple(names)
        return cls(host, port, token, identity_header, networks, allowed)

    @classmethod
    def on_databricks(cls) -> Self:
        """Databricks Apps lets only its own proxy reach the port."""
        port = os.environ.get("DATABRICKS_APP_PORT", "")
        if not port.isdecimal():
            raise InputError("--databricks-app is for Databricks Apps, which sets DATABRICKS_APP_PORT")
        return cls("0.0.0.0", int(port), None, "X-Forwarded-Email", _ANYWHERE, None)

    @property
    def allowed_hosts(self) -> list[str]:
        """As a Host header writes them, with an IPv6 address in brackets."""
        if self.host_names is None:
            return ["*"]
        return [f"[{name}]" if ":" in name else name for name in (*_LOOPBACK_NAMES, self.host, *self.host_names)]

    def is_cross_origin(self, request: Request) -> bool:
        """Pages cannot forge these headers. A request with none of them comes from a script, not a browser."""
        headers = request.headers
        if site := headers.get("sec-fetch-site"):
            return site not in ("same-origin", "none")
        if (source := headers.get("origin", headers.get("referer"))) is None:
            return False
        host = headers.get("host", "")
        own = headers.get("x-forwarded-host", host) if self._is_from_proxy(request) else host
        try:
            return urlsplit(source).netloc.lower() != own.lower()
        except ValueError:
            return True

    def person(self, request: Request) -> str | None:
        """None for a stranger."""
        if self.identity_header:
            claims = request.headers.getlist(self.identity_header) if self._is_from_proxy(request) else []
            return (claims[0].strip() or None) if len(claims) == 1 else None
        if not self.token:
            return getpass.getuser()
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and self.is_token(given):
            return "token"
        return request.session.get("name")

    def is_token(self, given: str) -> bool:
        return self.token is not None and hmac.compare_digest(given.encode(), self.token.encode())

    def _is_from_proxy(self, request: Request) -> bool:
        peer = request.client
        return peer is not None and any(ip_address(peer.host) in network for network in self.proxies)


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
