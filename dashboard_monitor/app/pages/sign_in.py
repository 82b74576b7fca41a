"""Signing in with the token. These routes exist only when there is one."""

import re

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from dashboard_monitor.app.context import Visiting
from dashboard_monitor.app.forms import Form, Posted

PATH = "/sign-in"

_LONGEST_NAME = 100

router = APIRouter()


@router.get(PATH)
def ask(visit: Visiting, then: str = "/") -> Response:
    return visit.show("sign_in.html", form=Form({"then": [then]}))


@router.post(PATH)
def sign_in(visit: Visiting, form: Posted) -> Response:
    form.require("name")
    if len(form["name"]) > _LONGEST_NAME:
        form.refuse("name", f"Use at most {_LONGEST_NAME} characters.")
    if not visit.site.access.is_token(form["token"]):
        form.refuse("token", "That is not the token.", 401)
    if form.errors:
        form["token"] = ""
        return visit.show("sign_in.html", form.status, form=form)
    # Nothing else may be written to the session: each write starts its seven days again.
    visit.request.session["name"] = form["name"]
    return RedirectResponse(form["then"] if re.match(r"/\w|/\?", form["then"]) else "/", 303)


@router.post("/sign-out")
def sign_out(request: Request) -> Response:
    request.session.clear()
    return RedirectResponse(PATH, 303)
