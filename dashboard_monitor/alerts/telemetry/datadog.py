"""Datadog: metrics, logs, and checks as test results."""

import gzip
import re
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any
from xml.etree import ElementTree

import tenacity

from dashboard_monitor.alerts.secrets import secret
from dashboard_monitor.alerts.telemetry.events import Event
from dashboard_monitor.alerts.transport import SendError, encoded, post, request
from dashboard_monitor.model.runs import Outcome
from dashboard_monitor.project.channels import Datadog
from dashboard_monitor.project.rules import Severity

_COUNT, _GAUGE = 1, 3
_MOST_ITEMS = 1000
_MOST_METRIC_BYTES, _MOST_LOG_BYTES = 500_000, 4_000_000
_STATUSES = {Severity.INFO: "warning", Severity.HIGH: "error", Severity.CRITICAL: "critical"}
_JUNIT = {Outcome.FAILED: "failure", Outcome.ERROR: "error", Outcome.NOT_EVALUATED: "skipped"}

# Only a server's own error is worth an immediate second try. A run is waiting, so a dead intake gets no more.
_twice = tenacity.retry(
    retry=tenacity.retry_if_exception(lambda error: type(error) is SendError),
    stop=tenacity.stop_after_attempt(2),
    reraise=True,
)


def send_metrics(settings: Datadog, events: Sequence[Event]) -> None:
    """Stamped with the present, as Datadog drops points that are over an hour old."""
    now = int(time.time())
    points = [("results", _COUNT, tags, float(count)) for tags, count in Counter(map(_tags, events)).items()]
    points += [("value", _GAUGE, _tags(event), event.value) for event in events if event.value is not None]
    series = [
        {"metric": f"dashboard_monitor.{name}", "type": kind, "tags": tags, "points": [{"timestamp": now, "value": v}]}
        for name, kind, tags, v in points
    ]
    for batch in _batches(series, _MOST_METRIC_BYTES):
        _twice(post)(settings, _url(settings, "api", "series"), {"series": batch}, _key(settings))


def send_logs(settings: Datadog, events: Sequence[Event]) -> None:
    logs = [
        {
            "ddsource": "dashboard-monitor",
            "service": event.pipeline,
            "ddtags": ",".join(_tags(event)),
            "status": _STATUSES[event.severity] if event.outcome in (Outcome.FAILED, Outcome.ERROR) else "info",
            "message": event.message,
            "event": event.model_dump(mode="json"),
        }
        for event in events
    ]
    for batch in _batches(logs, _MOST_LOG_BYTES):
        _twice(post)(settings, _url(settings, "http-intake.logs", "logs"), batch, _key(settings))


def send_tests(settings: Datadog, events: Sequence[Event]) -> None:
    """A JUnit report, to the intake that `datadog-ci junit upload` uses."""
    if not (checks := [event for event in events if event.kind == "check"]):
        return
    report = ElementTree.Element("testsuite", name=checks[0].pipeline, tests=str(len(checks)))
    for event in checks:
        case = ElementTree.SubElement(report, "testcase", classname=event.entity, name=event.rule, time="0")
        if event.outcome in _JUNIT:
            ElementTree.SubElement(case, _JUNIT[event.outcome], message=event.message)
    about = {"metadata": {"service": checks[0].pipeline}, "_dd.cireport_version": "3"}
    files = {
        "event": ("event.json", encoded(about), "application/json"),
        "junit_xml_report_file": (f"{checks[0].id}.xml.gz", gzip.compress(ElementTree.tostring(report, "utf-8"))),
    }
    _twice(request)(
        settings, "POST", _url(settings, "cireport-intake", "cireport"), files=files, headers=_key(settings)
    )


SENDERS: dict[str, Callable[[Datadog, Sequence[Event]], None]] = {
    "metrics": send_metrics,
    "logs": send_logs,
    "tests": send_tests,
}


def _url(settings: Datadog, intake: str, path: str) -> str:
    return f"{(settings.url or f'https://{intake}.{settings.site}').rstrip('/')}/api/v2/{path}"


def _key(settings: Datadog) -> dict[str, str]:
    return {"DD-API-KEY": secret(settings.api_key_env)}


def _tags(event: Event) -> tuple[str, ...]:
    """A comma in a user's text would begin another tag."""
    names = ("pipeline", "kind", "stage", "rule", "entity", "field", "slice", "severity", "outcome")
    own = (f"{name}:{value}" for name in names if (value := getattr(event, name)) is not None)
    return tuple(dict.fromkeys(re.sub(r"[^\w:./-]", "_", tag).lower()[:200] for tag in (*own, *event.tags)))


def _batches(items: Sequence[Any], most_bytes: int) -> Iterator[Sequence[Any]]:
    if len(items) > 1 and (len(items) > _MOST_ITEMS or len(encoded(items)) > most_bytes):
        for half in (items[: len(items) // 2], items[len(items) // 2 :]):
            yield from _batches(half, most_bytes)
    else:
        yield items
