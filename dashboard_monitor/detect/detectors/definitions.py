"""DRIFT in a definition: a tile that shows a governed metric was edited."""

from collections.abc import Iterator
from dataclasses import replace

from dashboard_monitor.detect.edits import Edit, edit_origin
from dashboard_monitor.detect.night import Examination
from dashboard_monitor.detect.rulebook import raised_by
from dashboard_monitor.errors import MonitorError
from dashboard_monitor.model.results import Result
from dashboard_monitor.project.rules import FlagType, Watch


def governed_edits(examination: Examination) -> Iterator[Result]:
    """It stays a flag until the edit is accepted or undone, or no night in the baseline knew another definition."""
    rulebook = examination.night.rulebook
    for tile in examination.tonight.tiles.values():
        earlier = examination.history.earlier_tiles(tile)
        oldest = (earlier[-1] if earlier else tile).definition.fingerprint
        if oldest == tile.definition.fingerprint:
            if tile.series in examination.watched:
                yield examination.result(
                    tile, FlagType.DRIFT, passed=True, message=f"{tile.name} is as it was defined."
                )
            continue
        agreed = next(past for past in earlier if past.definition.fingerprint == oldest)
        # Retitling a tile in the same edit does not take it out of governance.
        metric = rulebook.metric_of(tile.definition) or rulebook.metric_of(agreed.definition)
        subject = replace(rulebook.subject(FlagType.DRIFT, tile), watch=Watch.DEFINITION, metric=metric)
        if metric and (rules := rulebook.applying_to(subject)):
            edit = Edit(agreed, tile, examination.night.rerun)
            old = None if isinstance(edit.old_value_today, MonitorError) else edit.old_value_today
            yield subject.result(
                date=tile.date,
                **raised_by(rules),
                value=tile.value,
                expected=old,
                previous=earlier[0].value,
                display=tile.display,
                expected_display=None if old is None else agreed.show(old),
                message=f"{tile.name} shows the governed metric {metric}, and was edited.",
                cause=f"{edit.account()} If that was deliberate, record it with `dashboard-monitor accept`.",
                origins=edit_origin(subject),
                sql=tile.sql,
            )
