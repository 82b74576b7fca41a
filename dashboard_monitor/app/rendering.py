"""Templates, and the little that they may call. Every value is escaped."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from math import ceil
from pathlib import Path
from typing import Generic, TypeVar
from urllib.parse import quote, unquote, urlencode

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from dashboard_monitor.model.wording import counted, elapsed

T = TypeVar("T")

_NOTICE_COOKIE = "dashboard_monitor_notice"
_LONGEST_NOTICE = 300


@dataclass(frozen=True)
class Paged(Generic[T]):
    items: Sequence[T]
    number: int
    last: int
    total: int


def paged(items: Sequence[T], number: int, size: int = 50) -> Paged[T]:
    last = max(ceil(len(items) / size), 1)
    number = min(max(number, 1), last)
    return Paged(items[(number - 1) * size : number * size], number, last, len(items))


def link(path: str, /, **query: object) -> str:
    given = {name: value for name, value in query.items() if value not in (None, "")}
    return f"{path}?{urlencode(given)}" if given else path


def render(request: Request, template: str, status: int = 200, /, **context: object) -> Response:
    notice = unquote(request.cookies.get(_NOTICE_COOKIE, ""))
    person = getattr(request.state, "person", None)
    page = _templates.get_template(template).render(
        request=request, site=request.app.state.site, person=person, notice=notice, **context
    )
    response = HTMLResponse(page, status)
    if notice:
        response.delete_cookie(_NOTICE_COOKIE)
    return response


def done(path: str, notice: str) -> Response:
    """After a write, so that reloading does not repeat it. The next page shows the notice once."""
    response = RedirectResponse(path, 303)
    response.set_cookie(_NOTICE_COOKIE, quote(notice[:_LONGEST_NOTICE], safe=""), 60, httponly=True, samesite="strict")
    return response


def _moment(time: datetime) -> str:
    return f"{time.astimezone(UTC) if time.tzinfo else time:%Y-%m-%d %H:%M} UTC"


def _words(name: str) -> str:
    return name.replace("_", " ").capitalize()


_templates = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals["link"] = link
_templates.filters.update(counted=counted, elapsed=elapsed, moment=_moment, words=_words)
