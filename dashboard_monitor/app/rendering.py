"""Templates, and the little that they may call. Every value is escaped."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from math import ceil
from pathlib import Path
from typing import Generic, Literal, NamedTuple, TypeVar
from urllib.parse import quote, unquote, urlencode

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from dashboard_monitor.app.addresses import view_of, widget_id
from dashboard_monitor.gate.checks import TILE_GATE
from dashboard_monitor.model.periods import DAY
from dashboard_monitor.model.series import Series
from dashboard_monitor.model.wording import counted, elapsed, listed, moment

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


def widget_link(series: Series, night: date | None = None) -> str:
    """The page of the widget that a series belongs to, or of that slice of it."""
    return link("/widget", id=widget_id(series), **view_of(series), night=night)


def evidence_link(incident: str, series: Series, night: date) -> str:
    """An incident's page, turned to what it has on one widget."""
    return link(f"/incidents/{incident}", about=widget_id(series), **view_of(series), night=night) + "#evidence"


class Notice(NamedTuple):
    text: str
    tone: Literal["good", "warn"] = "good"


def render(request: Request, template: str, status: int = 200, /, **context: object) -> Response:
    tone, _, text = unquote(request.cookies.get(_NOTICE_COOKIE, "")).partition(" ")
    notice = Notice(text, "warn" if tone == "warn" else "good") if text else None
    person = getattr(request.state, "person", None)
    page = _templates.get_template(template).render(
        request=request, site=request.app.state.site, person=person, notice=notice, **context
    )
    response = HTMLResponse(page, status)
    if notice:
        response.delete_cookie(_NOTICE_COOKIE)
    return response


def compile_templates() -> None:
    """Or each page's first visitor would wait for that."""
    for name in _templates.list_templates():
        _templates.get_template(name)


def done(path: str, notice: str, tone: str = "good") -> Response:
    """After a write, so that reloading does not repeat it. The next page shows the notice once."""
    response = RedirectResponse(path, 303)
    cookie = quote(f"{tone} {notice[:_LONGEST_NOTICE]}", safe="")
    response.set_cookie(_NOTICE_COOKIE, cookie, 60, httponly=True, samesite="strict")
    return response


def _words(name: str) -> str:
    return name.replace("_", " ").capitalize()


_templates = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals.update(link=link, widget_link=widget_link, evidence_link=evidence_link, DAY=DAY, TILE_GATE=TILE_GATE)
_templates.filters.update(counted=counted, elapsed=elapsed, listed=listed, moment=moment, words=_words)
