"""DRIFT in a definition: a tile that shows a governed metric was edited."""

from collections.abc import Iterator
from dataclasses import replace

from dashboard_monitor.detect.edits import Edit
from dashboard_monitor.detect.night import Examination
from dashboard_monitor.detect.rulebook import raised_by
from dashboard_monitor.errors import MonitorError
from dashboard_monitor.model.incidents import Ending, EndingKind
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.series import VALUE
from dashboard_monitor.project.rules import FlagType, Watch


def governed_edits(examination: Examination) -> Iterator[Result]:
    """It stays a flag until the edit is accepted or undone."""
    rulebook, history = examination.night.rulebook, examination.history
    for tile in (each for each in examination.tonight.tiles.values() if each.series.measure == VALUE):
        episode = examination.episodes.open(FlagType.DRIFT, tile.series)
        version = episode.flags[-1].version if episode else history.first_definition(tile).fingerprint
        since = episode.since if episode else None
        if version == tile.definition.fingerprint:
            if tile.series in examination.followed:
                message = f"{tile.name} is as it was defined, and shows {tile.display}."
                yield examination.result(tile, FlagType.DRIFT, passed=True, message=message, since=since)
            continue
        earlier = history.earlier_tiles(tile)
        agreed = next((past for past in earlier if past.definition.fingerprint == version), None)
        # Retitling a tile in the same edit does not take it out of governance.
        metric = rulebook.metric_of(tile.definition) or rulebook.metric_of((agreed or tile).definition)
        subject = replace(rulebook.subject(FlagType.DRIFT, tile), watch=Watch.DEFINITION, metric=metric)
        if not (metric and (rules := rulebook.applying_to(subject))):
            if tile.series in examination.followed:
                ending = Ending(EndingKind.RETIRED, f"Retired: no rule now watches the definition of {tile.name}.")
                yield examination.result(
                    tile, FlagType.DRIFT, passed=True, message=ending.sentence, since=since, ending=ending
                )
            continue
        flag = subject.result(
            date=tile.date,
            **raised_by(rules),
            value=tile.value,
            previous=earlier[0].value if earlier else None,
            display=tile.display,
            message=f"{tile.name} shows the governed metric {metric}, and was edited.",
            since=since or tile.date,
            version=version,
            sql=tile.sql,
        )
        yield _with_its_edit(flag, Edit(agreed, tile, examination.night.rerun)) if agreed else flag


def _with_its_edit(flag: Result, edit: Edit) -> Result:
    old = None if isinstance(edit.old_value_today, MonitorError) else edit.old_value_today
    return replace(
        flag,
        expected=old,
        expected_display=None if old is None else edit.old.show(old),
        cause=f"{edit.account()} If that was deliberate, record it with `dashboard-monitor accept`.",
        origins=edit.origins,
    )
