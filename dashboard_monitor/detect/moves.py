"""ANOMALY, SLICE_DEVIATION and DRIFT: tonight against the nights before. `earlier` is latest first."""

from collections.abc import Iterator, Sequence
from statistics import fmean

from dashboard_monitor.detect.history import Night
from dashboard_monitor.detect.judging import about, label, movement, percent_from, raised_by, worst_broken
from dashboard_monitor.lakeview.display import display
from dashboard_monitor.ledger.records.monitoring import Flag
from dashboard_monitor.project.rules import FlagType, Rule


def anomalies(night: Night, earlier: Sequence[Night], rules: Sequence[Rule]) -> Iterator[Flag]:
    for key, tile in night.tiles.items():
        before = next((past.tiles[key] for past in earlier if key in past.tiles), None)
        if before and (rule := worst_broken(rules, FlagType.ANOMALY, percent_from(before.value, tile.value))):
            edited = tile.definition != before.definition
            yield Flag(
                **raised_by(rule),
                **about(tile),
                value=tile.value,
                expected=before.value,
                message=f"{label(tile)} is {tile.display}, "
                f"{movement(before.value, tile.value)} {before.display} on {before.date}.",
                cause="Its definition was edited." if edited else "Its definition is unchanged, so the data moved.",
                sql=tile.sql,
            )


def slice_deviations(night: Night, earlier: Sequence[Night], rules: Sequence[Rule]) -> Iterator[Flag]:
    for key, row in night.named_slices.items():
        seen = [past.named_slices[key].value for past in earlier if key in past.named_slices]
        values = [value for value in seen if value is not None]
        usual = fmean(values) if values else None
        if values and (rule := worst_broken(rules, FlagType.SLICE_DEVIATION, percent_from(usual, row.value))):
            total = night.tiles.get(row.tile)
            yield Flag(
                **raised_by(rule),
                **about(row),
                slice_column=row.slice_column,
                slice=row.slice,
                value=row.value,
                expected=usual,
                message=f"{label(row)} for {row.slice_column} {'(null)' if row.slice is None else row.slice} is "
                f"{display(row.value)}, {movement(usual, row.value)} "
                f"its {len(values)}-night average of {display(usual)}.",
                cause=f"The slice broke from its own baseline; the total is {total.display if total else 'unknown'}.",
                sql=total.sql if total else None,
            )


def null_rate_drift(night: Night, earlier: Sequence[Night], rules: Sequence[Rule]) -> Iterator[Flag]:
    for key, rate in night.null_rates.items():
        before = next((past.null_rates[key] for past in earlier if key in past.null_rates), None)
        if before is not None and (rule := worst_broken(rules, FlagType.DRIFT, abs(rate - before))):
            dashboard, dataset, column = key
            yield Flag(
                **raised_by(rule),
                date=night.date,
                dashboard=dashboard,
                dataset=dataset,
                column=column,
                value=rate,
                expected=before,
                message=f"{dataset}.{column} went from {before:.0f}% to {rate:.0f}% null.",
                cause="A source stopped or started filling the column, or a join's matches changed.",
            )
