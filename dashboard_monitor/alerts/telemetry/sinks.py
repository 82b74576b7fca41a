"""Giving each event to each sink once. A sink that fails is noted, and stops nothing."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime
from functools import partial
from pathlib import Path

import sqlalchemy as sa

from dashboard_monitor.alerts.outbox.store import Outbox, read_marks
from dashboard_monitor.alerts.outbox.tables import emitted
from dashboard_monitor.alerts.telemetry import datadog
from dashboard_monitor.alerts.telemetry.events import Event
from dashboard_monitor.errors import MonitorError
from dashboard_monitor.model.records import as_stored
from dashboard_monitor.project.folder import Project

_Sink = Callable[[Sequence[Event]], None]


def emit(project: Project, outbox: Outbox, events: Sequence[Event], since: date) -> None:
    """`events` may include ones emitted before, as long as none is for a night before `since`."""
    sinks, new = _sinks(project), _claim(outbox, events, since)
    if sinks and new:
        with ThreadPoolExecutor(len(sinks)) as threads:
            for name, fault in zip(sinks, threads.map(partial(_feed, new), sinks.values()), strict=True):
                outbox.mark(f"sink {name}", fault)


def sink_faults(project: Project, outbox: Outbox) -> dict[str, str]:
    """Why each sink missed the last events, if it did."""
    marks = outbox.marks()
    return {name: marks[f"sink {name}"] for name in _sinks(project) if f"sink {name}" in marks}


def _sinks(project: Project) -> dict[str, _Sink]:
    settings, sinks = project.settings.telemetry, dict[str, _Sink]()
    if settings.file:
        sinks["file"] = partial(_append, project.path(settings.file))
    if settings.datadog:
        sinks |= {f"datadog {kind}": partial(datadog.SENDERS[kind], settings.datadog) for kind in settings.datadog.send}
    return sinks


def _claim(outbox: Outbox, events: Sequence[Event], since: date) -> list[Event]:
    with outbox.transaction() as connection:
        connection.execute(sa.delete(emitted).where(emitted.c.night < since))
        seen = set(connection.scalars(sa.select(emitted.c.id)))
        until = datetime.fromisoformat(read_marks(connection).get("emitted until", str(datetime.min)))
        later = (event for event in events if as_stored(event.time) > until)
        new = {event.id: event for event in sorted(later, key=lambda event: event.time) if event.id not in seen}
        if new:
            connection.execute(sa.insert(emitted), [{"id": each.id, "night": each.night} for each in new.values()])
    return list(new.values())


def _feed(events: Sequence[Event], sink: _Sink) -> str:
    try:
        sink(events)
    except (MonitorError, OSError) as error:
        return f"{len(events):,} events were not all taken: {error}"
    return ""


def _append(path: Path, events: Sequence[Event]) -> None:
    """In one write, so that two runs' lines cannot interleave."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        file.write("".join(f"{event.model_dump_json()}\n" for event in events).encode())
