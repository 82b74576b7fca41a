"""One row of `status` for each problem, where a hold, its check and their incident would each have one."""

from collections.abc import Iterable
from dataclasses import replace

from dashboard_monitor.alerts.gate_telling import deadline
from dashboard_monitor.model.incidents import Incident, IncidentState
from dashboard_monitor.model.wording import elapsed
from dashboard_monitor.operations.attention import Attention, Concern
from dashboard_monitor.operations.hold_groups import HoldGroup


def folded_concerns(attention: Attention) -> list[Concern]:
    """Most pressing first."""
    groups, incidents = attention.hold_groups, [each for each in attention.incidents if each.observed]
    causes = {cause.headline for group in groups for cause in group.causes}
    named = {incident.id for group in groups for incident in group.incidents}
    rows = list(map(_held, groups))
    for concern in attention.concerns():
        if own := [each for each in incidents if each.id not in named and each.headline == _headline(concern)]:
            named.update(each.id for each in own)
            rows.append(replace(concern, message=_with_incidents(concern.message, own)))
        elif concern.kind != "held" and _headline(concern) not in causes:
            rows.append(concern)
    return [each for each in rows if not (each.kind == "open" and each.subject in named)]


def _held(group: HoldGroup) -> Concern:
    """Tables that one failure holds share a row, under the deadline that comes first."""
    first = group.holds[0]
    why = "; ".join(cause.headline for cause in group.causes) or first.reason
    since = f"Held for {elapsed(first.age)}, from the night of {first.night}. {deadline(first)}"
    message = _with_incidents(f"{why}\n{since}", group.incidents)
    return Concern("held", "\n".join(group.tables), message, ", ".join(group.owners) or None)


def _headline(concern: Concern) -> str | None:
    """Of a failed check, as its incident has it."""
    if concern.kind == "last_mile":
        return concern.message.replace(": ", f" on {concern.subject}: ", 1)
    return concern.message if concern.kind == "check" else None


def _with_incidents(message: str, incidents: Iterable[Incident]) -> str:
    lines = (
        f"Incident: {each.id} ({each.severity}{', acknowledged' if each.state is IncidentState.ACKNOWLEDGED else ''})"
        for each in incidents
    )
    return "\n".join([message, *lines])
