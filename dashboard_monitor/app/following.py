"""The page that follows a task until it ends."""

from collections.abc import Callable
from copy import deepcopy
from typing import TypeVar

from fastapi import HTTPException, Response

from dashboard_monitor.app.context import Visit
from dashboard_monitor.app.forms import Form
from dashboard_monitor.app.tasks import Task

T = TypeVar("T")

PATIENCE_SECONDS = 2.0
"""A task that ends this soon shows its result with no page in between."""
RELOAD_SECONDS = 1


def follow(visit: Visit, task: Task[T] | None, show: Callable[[Form, T | None], Response], if_lost: str) -> Response:
    """`show` is given the form that started it, with either the result or the error on that form."""
    if task is None:
        raise HTTPException(404, f"The app has restarted, or no longer remembers this. {if_lost}")
    if not task.ends_within(PATIENCE_SECONDS):
        response = visit.show("task.html", 202, task=task)
        response.headers["Refresh"] = str(RELOAD_SECONDS)
        return response
    form, result = deepcopy(task.form), None
    with form.attempt():
        result = task.outcome.result()
    return show(form, result)
