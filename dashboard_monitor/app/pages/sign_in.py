"""Signing in with the token. These routes exist only when there is one."""

import re

from fastapi import APIRouter, Response
from fastapi.responses import RedirectResponse

from dashboard_monitor.app.access import SESSION_COOKIE, SESSION_SECONDS
from dashboard_monitor.app.forms import Form, Posted
from dashboard_monitor.app.visits import Visiting

PATH = "/sign-in"

_LONGEST_NAME = 100

router = APIRouter()


@router.get(PATH)
def ask(visit: Visiting, then: str = "/") -> Response:
    return visit.show("sign_in.html", form=Form({"then": [then]}))


@router.post(PATH)
def sign_in(visit: Visiting, form: Posted) -> Response:
    access, request = visit.site.access, visit.request
    form.require("name")
    if len(form["name"]) > _LONGEST_NAME:
        form.refuse("name", f"Use at most {_LONGEST_NAME} characters.")
    if not access.is_token(form["token"]):
        form.refuse("token", "That is not the token.", 401)
    if form.errors:
        form["token"] = ""
        return visit.show("sign_in.html", form.status, form=form)
    response = RedirectResponse(form["then"] if re.match(r"/\w|/\?", form["then"]) else "/", 303)
    is_secure = request.headers.get("origin", "").startswith("https:")
    response.set_cookie(SESSION_COOKIE, access.session(form["name"]), SESSION_SECONDS, secure=is_secure, httponly=True)
    return response


@router.post("/sign-out")
def sign_out() -> Response:
    response = RedirectResponse(PATH, 303)
    response.delete_cookie(SESSION_COOKIE)
    return response
