"""Recording a person's answer to an incident once, however often the button is pressed."""

from collections.abc import Callable

from fastapi import Response

from dashboard_monitor.app.context import Visit
from dashboard_monitor.app.forms import Form
from dashboard_monitor.app.rendering import done

ACKNOWLEDGED = "Acknowledged, until it resolves or gets worse."


def answer_once(visit: Visit, form: Form, then: str, record: Callable[[], str]) -> Response | None:
    """`record` returns what to tell the person. None means that the form now says why nothing was recorded."""
    form.require("reason")
    if not form.errors:
        form["to"] = visit.request.url.path  # the same words about another incident are no repeat
        with form.attempt():
            task = visit.site.answers.start(f"Answering at {form['to']}", visit.person, form, lambda _: record())
            return done(then, task.outcome.result())
    return None
