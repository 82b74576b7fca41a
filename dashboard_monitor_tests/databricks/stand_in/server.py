"""HTTP for the stand-in: routing, credentials, and the faults that a test asks for."""

import base64
import json
import re
import socket
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

TOKEN = "dummy-token"
CLIENT_ID, CLIENT_SECRET, ISSUED_TOKEN = "dummy-client", "dummy-secret", "dummy-issued-token"
VIEWER_ID, VIEWER_SECRET, VIEWER_TOKEN = "dummy-viewer", "dummy-viewer-secret", "dummy-viewer-token"

_ISSUED = {f"{CLIENT_ID}:{CLIENT_SECRET}": ISSUED_TOKEN, f"{VIEWER_ID}:{VIEWER_SECRET}": VIEWER_TOKEN}
_SCOPES = {
    "/api/2.0/sql/history": "query-history",
    "/api/2.0/sql/": "sql",
    "/api/2.0/lakeview/": "dashboards",
    "/api/2.0/workspace/": "workspace",
    "/api/2.0/fs/": "files",
    "/api/2.0/alerts": "alerts",
    "/api/2.1/unity-catalog/": "unity-catalog",
    "/api/2.2/jobs/": "jobs",
}
_ENTITLEMENTS = {"sql": "databricks-sql-access", "workspace": "workspace-access"}
_CODES = {400: "BAD_REQUEST", 401: "UNAUTHENTICATED", 403: "PERMISSION_DENIED", 404: "NOT_FOUND"}


class ApiError(Exception):
    def __init__(self, status, message, **more):
        self.status = status
        self.body = {"error_code": _CODES.get(status, "REQUEST_LIMIT_EXCEEDED"), "message": message, **more}


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: dict
    content: bytes

    @property
    def body(self):
        return json.loads(self.content)

    @property
    def token(self):
        scheme, _, token = self.headers.get("Authorization", "").partition(" ")
        return token if scheme == "Bearer" else None

    def __str__(self):
        return f"{self.method} {self.path} {self.content.decode(errors='replace')}"

    def page(self, items, size=2):
        """Pages are short, whatever was asked for, so that every listing takes several."""
        start = int(self.query.get("page_token", [0])[0])
        following = {"next_page_token": str(start + size)} if start + size < len(items) else {}
        return items[start : start + size], following


def route(method, pattern):
    def mark(handler):
        handler.route = method, re.compile(pattern)
        return handler

    return mark


class Server:
    """Serves the routes of `self.parts`."""

    def __init__(self):
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.stand_in = self
        self.host = f"http://127.0.0.1:{self._http.server_port}"
        self.parts, self.requests, self.faults = [], [], []
        self.secret_scopes = {"all-apis"}
        """What the OAuth secrets were made to allow."""
        self.token_scopes = {TOKEN: {"all-apis"}}
        self.entitlements = set(_ENTITLEMENTS.values())
        threading.Thread(target=self._http.serve_forever, args=[0.01], daemon=True).start()

    def stop(self):
        self._http.shutdown()
        self._http.server_close()

    def fault(self, kind, matching, times=1):
        """`throttle` answers 429; `drop` does the work and hangs up; `garble` answers as a broken proxy would."""
        self.faults += [(kind, matching)] * times

    def take_fault(self, request):
        fault = next((fault for fault in self.faults if re.search(fault[1], str(request))), None)
        if fault:
            self.faults.remove(fault)
        return fault and fault[0]

    def answer(self, request):
        if request.path.startswith("/api/"):
            self._admit(request)
        for part in (self, *self.parts):
            for member in vars(type(part)).values():
                method, pattern = getattr(member, "route", (None, None))
                if method == request.method and (found := pattern.fullmatch(request.path)):
                    return member(part, request, *found.groups())
        raise ApiError(400, f"the stand-in has no {request.method} {request.path}")

    def _admit(self, request):
        if request.token not in (TOKEN, *_ISSUED.values()):
            raise ApiError(401, "Credential was not sent or was of an unsupported type for this API.")
        scope = next((scope for start, scope in _SCOPES.items() if request.path.startswith(start)), None)
        if scope and not self.token_scopes.get(request.token, {scope}) & {scope, "all-apis"}:
            raise ApiError(403, f"Provided access token does not have required scopes: {scope}")
        if (needed := _ENTITLEMENTS.get(scope)) and needed not in self.entitlements:
            raise ApiError(403, f"This API is disabled for users without the {needed} entitlement.")

    @route("POST", "/oidc/v1/token")
    def _oauth_token(self, request):
        credentials = base64.b64decode(request.headers["Authorization"].removeprefix("Basic ")).decode()
        if credentials not in _ISSUED:
            raise ApiError(401, "Client authentication failed")
        asked = set(parse_qs(request.content.decode())["scope"][0].split())
        if "all-apis" not in self.secret_scopes and (beyond := " ".join(sorted(asked - self.secret_scopes))):
            said = f"Scopes '{beyond}' are not assigned to the client"
            raise ApiError(403, said, error="access_denied", error_description=said)
        self.token_scopes[_ISSUED[credentials]] = asked
        return {"access_token": _ISSUED[credentials], "token_type": "Bearer", "expires_in": 3600}


class _Handler(BaseHTTPRequestHandler):
    def _serve(self):
        stand_in, address = self.server.stand_in, urlsplit(self.path)
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, address.path, parse_qs(address.query), dict(self.headers), content)
        stand_in.requests.append(request)
        fault = stand_in.take_fault(request)
        if fault == "garble":
            return self._reply(502, b"\xff")
        try:
            if fault == "throttle":
                raise ApiError(429, "Too many requests.")
            status, body = 200, stand_in.answer(request)
        except ApiError as error:
            status, body = error.status, error.body
        if fault == "drop":
            return self.connection.shutdown(socket.SHUT_RDWR)
        return self._reply(status, json.dumps(body).encode())

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _serve

    def _reply(self, status, content):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        if status == 429:
            self.send_header("Retry-After", "0")
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass
