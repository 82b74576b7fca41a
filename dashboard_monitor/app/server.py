"""Putting the app together, and serving it."""

import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from pathlib import Path
from typing import NamedTuple

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import RedirectResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.middleware.sessions import SessionMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware

from dashboard_monitor.app.access import SESSION_COOKIE, SESSION_SECONDS, Access
from dashboard_monitor.app.context import Site
from dashboard_monitor.app.pages import (
    dashboards,
    history,
    holds,
    incidents,
    metrics,
    overview,
    releases,
    rules,
    sign_in,
    suppressions,
    widgets,
)
from dashboard_monitor.app.rendering import compile_templates, link, render
from dashboard_monitor.errors import EngineError, InputError, MonitorError
from dashboard_monitor.ledger.opening import project_ledger
from dashboard_monitor.ledger.versions import ConflictError
from dashboard_monitor.project.folder import load_project

_DAGSTER_URL = "http://127.0.0.1:3000"

_LARGEST_FORM = 256 * 1024
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; "
    "base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "private, no-cache",
}


def create_app(folder: Path, access: Access, dagster_url: str) -> FastAPI:
    project = load_project(folder)
    compile_templates()
    app = FastAPI(openapi_url=None, redirect_slashes=False, middleware=list(_middleware(access)))
    app.state.site = Site(project.root, project_ledger(project), access, dagster_url)
    for page in (overview, dashboards, widgets, incidents, holds, releases, rules, suppressions, metrics, history):
        app.include_router(page.router)
    if access.token:
        app.include_router(sign_in.router)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    for kind in (MonitorError, HTTPException, RequestValidationError, Exception):
        app.add_exception_handler(kind, _explain)
    return app


def _middleware(access: Access) -> Iterator[Middleware]:
    """Outermost first."""
    yield Middleware(BaseHTTPMiddleware, _finish)
    yield Middleware(TrustedHostMiddleware, access.allowed_hosts, www_redirect=False)
    if access.token:  # it is the signing key, so changing it ends every sign-in
        yield Middleware(SessionMiddleware, access.token, SESSION_COOKIE, SESSION_SECONDS)
    yield Middleware(BaseHTTPMiddleware, _guard)


async def _finish(request: Request, proceed: RequestResponseEndpoint) -> Response:
    response = await proceed(request)
    if not hasattr(request.state, "person"):  # only the Host check answers ahead of the guard, and it gives no advice
        return _problem(request, 400, "The app does not answer to this host name. --allow-host adds one.")
    response.headers.update(_HEADERS)
    # TLS ends in front of the app, so only the browser can say whether there is any.
    if request.headers.get("origin", "").startswith("https:"):
        response.raw_headers[:] = [
            (name, value + b"; secure" if name == b"set-cookie" else value) for name, value in response.raw_headers
        ]
    return response


async def _guard(request: Request, proceed: RequestResponseEndpoint) -> Response:
    access: Access = request.app.state.site.access
    request.state.person = access.person(request)
    return _refusal(access, request) or await proceed(request)


def _refusal(access: Access, request: Request) -> Response | None:
    if request.method not in ("GET", "HEAD"):
        if access.is_cross_origin(request):
            return _problem(request, 403, "This request came from another site, so nothing was changed.")
        if "transfer-encoding" in request.headers or int(request.headers.get("content-length", 0)) > _LARGEST_FORM:
            return _problem(request, 413, f"A form must state its length, of at most {_LARGEST_FORM // 1024} KB.")
    path = request.url.path
    if request.state.person or path.startswith("/static/") or (access.token and path == sign_in.PATH):
        return None
    if access.token and request.method == "GET":
        wanted = f"{path}?{request.url.query}".removesuffix("?")
        return RedirectResponse(link(sign_in.PATH, then=wanted), 303)
    return _problem(request, 401, "You are not signed in, so nothing was shown or changed.")


def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return _problem(request, error.status_code, error.detail)
    if isinstance(error, RequestValidationError):
        return _problem(request, 400, "; ".join(f"{item['loc'][-1]}: {item['msg']}" for item in error.errors()))
    if isinstance(error, MonitorError):
        status = 409 if isinstance(error, ConflictError) else 400 if isinstance(error, InputError) else 503
        return _problem(request, status, str(error))
    return _problem(request, 500, "The app failed. Its log has the details.")


def _problem(request: Request, status: int, message: str) -> Response:
    response = render(request, "problem.html", status, heading=HTTPStatus(status).phrase, message=message)
    response.headers.update(_HEADERS)  # a crash is answered from outside the middleware
    return response


class Running(NamedTuple):
    url: str
    wait: Callable[[], None]
    """Blocks for as long as the server runs."""


@contextmanager
def serving(folder: Path, access: Access | None = None, dagster_url: str = _DAGSTER_URL) -> Iterator[Running]:
    """Serve on a thread until the block ends. Port 0 takes any that is free."""
    access = access or Access()
    # Trust in a proxy rests on the peer's real address, which uvicorn would otherwise take from a header.
    config = uvicorn.Config(
        create_app(folder, access, dagster_url),
        proxy_headers=False,
        server_header=False,
        ws="none",
        log_config=None,
        access_log=False,
        timeout_graceful_shutdown=5,
    )
    is_ipv6 = ":" in access.host
    try:
        listener = socket.create_server(
            (access.host, access.port), family=socket.AF_INET6 if is_ipv6 else socket.AF_INET
        )
    except OSError as error:
        raise InputError(f"the app cannot listen on {access.host}, port {access.port}: {error.strerror}") from error
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)

    def wait() -> None:
        thread.join()
        raise EngineError("the app's server stopped")

    with listener:
        url = f"http://{f'[{access.host}]' if is_ipv6 else access.host}:{listener.getsockname()[1]}"
        thread.start()
        try:
            yield Running(url, wait)
        finally:
            server.should_exit = True
            thread.join()
