"""RESTATEMENT: a period that had settled has moved. It stays a flag until it is put back or accepted."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from typing import Any

from dashboard_monitor.detect.causes.known_changes import holding_segments
from dashboard_monitor.detect.edits import Edit
from dashboard_monitor.detect.night import Examination
from dashboard_monitor.detect.past.restated import Comparison, series_of_period
from dashboard_monitor.detect.past.revisions import (
    REMEMBERED,
    Revision,
    Revisions,
    revisions_of_a_chart,
    revisions_of_a_closed_window,
)
from dashboard_monitor.detect.reproducing import sql_of
from dashboard_monitor.detect.rulebook import raised_by
from dashboard_monitor.detect.units import movement_of
from dashboard_monitor.model.incidents import Ending, EndingKind
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.past import Aspect, is_unchanged, underlying
from dashboard_monitor.model.periods import DAY, Grain, Period
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import Outcome
from dashboard_monitor.model.series import Series
from dashboard_monitor.model.wording import counted
from dashboard_monitor.project.rules import FlagType

MOST_PERIODS = 100
"""Of one measure. Any more share a flag."""


def restatements(examination: Examination) -> Iterator[Result]:
    followed, results = defaultdict(set), defaultdict(list)
    for series in filter(Aspect.SETTLED_PERIODS.has, examination.followed):
        followed[underlying(series)].add(series)
    if not (followed or any(rule.type is FlagType.RESTATEMENT for rule in examination.night.rulebook.raising)):
        return
    history, by_dashboard = examination.history, defaultdict(list)
    for result in history.results_before(examination.night.date):
        by_dashboard[history.dashboard_of(result.series)].append(result)
        results[underlying(result.series)].append(result)
    for series, tile in examination.tonight.tiles.items():
        if not tile.is_of_a_period:
            seen = _revisions(examination, tile, is_followed=series in followed)
            if seen.revisions or series in followed:
                earlier = by_dashboard[history.dashboard_of(series)]
                comparison = Comparison(tile, seen, results[series], history.accepted, earlier)
                yield from _Restatements(examination, comparison, followed[series]).results()


def _revisions(examination: Examination, tile: Observation, *, is_followed: bool) -> Revisions:
    if tile.grain:
        return revisions_of_a_chart(examination.past[tile.series], tile.date)
    has_ended = (tile.period.last_day or tile.date) < tile.date
    return revisions_of_a_closed_window(examination.history, tile) if has_ended or is_followed else Revisions([], [])


class _Restatements:
    """Of one measure."""

    def __init__(self, examination: Examination, comparison: Comparison, followed: set[Series]) -> None:
        self._examination, self._tile, self._followed = examination, comparison.tile, followed
        self._subject = examination.night.rulebook.subject(FlagType.RESTATEMENT, self._tile)
        self._findings = {
            rule: comparison.findings(rule) for rule in examination.night.rulebook.applying_to(self._subject)
        }
        self._restated = {
            key: each
            for found in self._findings.values()
            for key, each in found.restated.items()
            if self._is_shown(each.period)
        }
        self._revisions = comparison.seen.revisions

    def results(self) -> Iterator[Result]:
        def urgency(series: Series) -> tuple[bool, float, Series]:
            return series not in self._followed, -abs(self._restated[series].drawn[()].amount), series

        ranked = sorted(self._restated, key=urgency)
        flags = [self._flag(series) for series in ranked[:MOST_PERIODS]]
        flags += [self._flag_of_the_rest(ranked[MOST_PERIODS:])] if ranked[MOST_PERIODS:] else []
        yield from flags
        yield from map(self._end, self._followed - {flag.series for flag in flags})

    def _flag(self, series: Series) -> Result:
        tile, revision = self._tile, self._restated[series]
        (then, now), name = revision.drawn[()], self._name(revision.period)
        drivers, where = holding_segments(tile, revision.drawn | revision.slices)
        if is_unchanged(then, now):
            moved = len([key for key, change in revision.drawn.items() if not is_unchanged(*change)])
            marks = counted(moved, "of its marks was", "of its marks were")
            what = f"{name} is still {tile.show_exactly(now)}, but {marks} restated"
        elif now is None:
            what = f"{name} was {tile.show_exactly(then)}, and now has no rows"
        else:
            gap = "" if not then else f", {movement_of(tile, then, now)} what was recorded"
            what = f"{name} was restated from {tile.show_exactly(then)} to {tile.show_exactly(now)}{gap}"
        why, origins = self._why(revision)
        return replace(self._subject, series=series, name=name, period=revision.period.first_day).result(
            date=tile.date,
            **self._raised([series]),
            value=now,
            expected=then,
            previous=then,
            display=tile.show_exactly(now),
            expected_display=tile.show_exactly(then),
            drivers=drivers or None,
            message=f"{what}. It was last seen unchanged on the night of {revision.last_seen}.",
            cause=" ".join(
                filter(None, [why, where, self._examination.night.upstream_failures(tile.definition.tables)])
            ),
            origins=origins,
            sql=sql_of(replace(tile, period_shown=revision.label), tile.series, self._examination.night.viewed_at),
            since=self._since(series) or tile.date,
        )

    def _flag_of_the_rest(self, rest: Sequence[Series]) -> Result:
        series, days = rest[0].total, sorted(self._restated[each].period.first_day or date.min for each in rest)
        (why, origins), more = self._why(self._restated[rest[0]]), counted(len(rest), "more period")
        return replace(self._subject, series=series, name=f"{self._tile.name} for its other periods").result(
            date=self._tile.date,
            **self._raised(rest),
            message=f"{self._tile.name} was restated for {more}, from {days[0]} to {days[-1]}.",
            cause=why,
            origins=origins,
            since=self._since(series) or self._tile.date,
        )

    def _raised(self, periods: Sequence[Series]) -> dict[str, Any]:
        """Only a load that brings a change is held. One that carries a published change along is not."""
        fields = raised_by(
            [rule for rule, found in self._findings.items() if not found.restated.keys().isdisjoint(periods)]
        )
        tonight = {
            series_of_period(self._tile, each.period) for each in self._revisions if each.night == self._tile.date
        }
        return fields | {"blocking": fields["blocking"] and not tonight.isdisjoint(periods)}

    def _why(self, revision: Revision) -> tuple[str, tuple[str, ...]]:
        night, tile = self._examination.night, self._tile
        edit, probe = self._edit(revision), self._probe(revision)
        if edit and edit.is_to_blame(probe.drawn[()].then):
            if probe is revision:
                return edit.account(probe.drawn[()].then), edit.origins
            edited = f"Its definition was edited after {edit.old.date}: {edit.description}."
            return f"{edited} That explains the largest of the changes, to {self._name(probe.period)}.", edit.origins
        upstream = night.upstream_edits(tile.definition.tables, revision.last_seen + DAY)
        own = (
            "It was edited, but the old definition moved too." if edit else "No edit explains it, so its rows changed."
        )
        is_young = all(revision.age <= found.settling.days for found in self._findings.values())
        young = "It had not settled, but late rows have never moved a period this far." if is_young else None
        return " ".join(filter(None, [upstream or own, young])), night.origins(tile.definition)

    def _probe(self, revision: Revision) -> Revision:
        """The old definition is run for only the largest of the periods that moved on a night."""
        together = (each for each in self._restated.values() if each.night == revision.night)
        return max(together, key=lambda each: abs(each.drawn[()].amount))

    def _edit(self, revision: Revision) -> Edit | None:
        tile, nights = self._tile, self._examination.history.nights
        old = nights[revision.last_seen].tiles.get(tile.series) if revision.last_seen in nights else None
        if old is None or old.definition.fingerprint == tile.definition.fingerprint:
            return None
        probe = self._probe(revision)
        now = probe.drawn[()].now
        new = replace(tile, period_shown=probe.label, value=now, display=tile.show_exactly(now))
        return Edit(old, new, self._examination.night.rerun)

    def _end(self, series: Series) -> Result:
        tile, since, ending = self._tile, self._since(series), None
        latest = {series_of_period(tile, each.period): each for each in self._revisions}
        periods = {key: each.period for key, each in latest.items()}
        name = self._name(periods[series]) if series in periods else f"The past of {tile.name}"
        back = {key: each for found in self._findings.values() for key, each in found.back.items()}
        value = back[series].drawn[()].now if series in back else None
        is_remembered = since is not None and tile.date - since < REMEMBERED
        # Its night was run again, and this time nothing had changed.
        was_run_again = since is None and series not in periods and bool(self._examination.history.earlier_tiles(tile))
        if series in back:
            message = f"{name} is back at {tile.show_exactly(value)}."
        elif was_run_again or (
            not series.dimensions and is_remembered and not self._restated and len(back) > MOST_PERIODS
        ):
            message = f"{name} is back as it was."
        elif since is None:  # no earlier night flagged it, so nothing says for how long it has stood
            now = latest[series].drawn[()].now if series in latest else None
            state = "" if now is None else f" It is now {tile.show_exactly(now)}."
            message = f"Retired: {name} no longer counts as restated.{state}"
            ending = Ending(EndingKind.RETIRED, message)
        else:
            message = f"Retired: {name} was not put back, but {self._why_retired(periods.get(series), is_remembered)}."
            ending = Ending(EndingKind.RETIRED, message)
        return replace(self._subject, series=series, name=name).result(
            date=tile.date,
            outcome=Outcome.PASSED,
            value=value,
            display=tile.show_exactly(value),
            message=message,
            since=since,
            ending=ending,
        )

    def _why_retired(self, period: Period | None, is_remembered: bool) -> str:
        if not self._findings:
            return "no rule applies to it now"
        if not is_remembered:
            return f"it has stood for {REMEMBERED.days // 7} weeks"
        if period is None or not self._is_shown(period):
            return (
                "it is not now among the periods that are flagged by name"
                if self._restated
                else "the widget no longer shows it"
            )
        return "such a change is now within its rule, or is one that it has on most nights"

    def _is_shown(self, period: Period) -> bool:
        tile = self._tile
        if tile.grain and period.first_day:
            return not self._examination.past[tile.series].has_left(period.first_day, tile.date)
        return period == tile.period

    def _since(self, series: Series) -> date | None:
        episode = self._examination.episodes.open(FlagType.RESTATEMENT, series)
        return episode.since if episode else None

    def _name(self, period: Period) -> str:
        first, grain = period.first_day, self._tile.grain
        grain = grain or next((each for each in Grain if first and each.period_of(first) == period[:2]), None)
        return f"{self._tile.name} for {grain.in_words(first) if grain and first else period.in_words}"
