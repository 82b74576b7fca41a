"""ANOMALY, SLICE_DEVIATION and measured DRIFT: a flag for each series that breaks a rule."""

import math
import re
from collections.abc import Iterator
from datetime import datetime

import numpy as np

from dashboard_monitor.dashboards.display import display
from dashboard_monitor.detect.bands import NIGHTS_TO_LEARN
from dashboard_monitor.detect.history import Profile, label
from dashboard_monitor.detect.judging import Judgement
from dashboard_monitor.detect.rulebook import raised_by, slice_name, worst
from dashboard_monitor.detect.series import SeriesKey
from dashboard_monitor.detect.wording import movement, shown, tile_name
from dashboard_monitor.ledger.records.monitoring import Flag, KpiSnapshot, Learning
from dashboard_monitor.project.rules import FlagType, Rule, Watch
from dashboard_monitor.queries.anatomy import Anatomy
from dashboard_monitor.queries.arithmetic import Form
from dashboard_monitor.sql.syntax import quote_name, quote_text

_MEASURES = {
    Watch.ROW_COUNT: ("The row count of {dataset}", "COUNT(*)"),
    Watch.NULL_RATE: ("The null rate of {dataset}.{column}", "100 * COUNT_IF({missing}) / COUNT(*)"),
    Watch.MEAN: ("The mean of {dataset}.{column}", "AVG({column}) FILTER (WHERE NOT ({missing}))"),
    Watch.SKEWNESS: ("The skewness of {dataset}.{column}", "SKEWNESS({column}) FILTER (WHERE NOT ({missing}))"),
    Watch.CATEGORY_MIX: (
        "The share of {slice} in {dataset}.{column}",
        "100 * COUNT_IF(CAST({column} AS STRING) = {slice}) / COUNT({column})",
    ),
}


def moves(judgement: Judgement, now: datetime) -> Iterator[tuple[Flag, Rule]]:
    """Each flag, with the rule that set its severity. A flag's cause is still to be found."""
    for row, broken in judgement.breaches():
        key = judgement.panel.keys[row]
        tile = None if key.watch else judgement.night.tiles.get(key.tile)
        if key.watch or tile:
            yield _flag(judgement, row, broken, tile, now)


def _flag(
    judgement: Judgement, row: int, broken: list[Rule], tile: KpiSnapshot | None, now: datetime
) -> tuple[Flag, Rule]:
    panel, found, key = judgement.panel, judgement.expectation, judgement.panel.keys[row]
    excuse = judgement.excuse(row)
    standing = [rule for rule in broken if not (excuse and rule.band)]
    rule = worst(standing or broken)
    assert rule is not None
    limits, learning = judgement.limits(rule), bool(rule.band and found.learning[row])
    value = None if panel.blank[row, -1] else known(found.value[row])
    expected, low, high = (known(numbers[row]) for numbers in (limits.expected, limits.low, limits.high))

    def show(number: float | None) -> str:
        if number is not None and key.watch in (Watch.NULL_RATE, Watch.CATEGORY_MIX):
            return f"{display(number)}%"
        return shown(number if number is None or key.watch is not Watch.ROW_COUNT else round(number), tile)

    gap = "against" if found.in_points[row] else movement(expected, value)
    if rule.is_range:
        bounds = [f"{word} {show(end)}" for word, end in (("at least", low), ("at most", high)) if end is not None]
        comparison = f"but must be {' and '.join(bounds)}" + ("" if expected is None else f"; it was {show(expected)}")
    elif rule.band:
        comparison = (
            f"{gap} {'its 14-night average of' if rule.band.method == 'plain' else 'the expected'} {show(expected)}"
        )
    elif key.slice_column:
        comparison = f"{gap} its 7-night average of {show(expected)}"
    else:
        comparison = f"{gap} its last value of {show(expected)}"
    state = (
        f"has no rows, where {show(expected)} was expected"
        if panel.absent[row, -1]
        else f"is {show(value)}, {comparison}"
    )
    message = f"{_name(key, tile)} {state}."
    previous, is_total = known(found.previous[row]), panel.forms[row] in (Form.COUNT, Form.SUM)
    if rule.band and is_total and found.accumulates[row] and previous and value and expected and expected > previous:
        message += f" This running total moved by {show(value - previous)}, not by {show(expected - previous)}."
    if learning:
        message += f" It is still learning ({_progress(int(found.nights[row]))}), so a wide threshold stood in."
    if excuse and not standing:
        message += f" This is declared as {excuse.name}."
    flag = Flag(
        date=judgement.night.date,
        **judgement.target(key)._asdict(),
        **raised_by(standing or broken, only_informs=not standing),
        value=value,
        expected=expected,
        previous=previous,
        low=low,
        high=high,
        display=show(value),
        expected_display=show(expected),
        learning=learning,
        message=message,
        cause="",
        sql=_tile_sql(key, tile, now) if tile else _drift_sql(key, judgement.night.profiles[key.dataset or ""]),
    )
    return flag, rule


def still_learning(judgement: Judgement) -> Iterator[Learning]:
    """A learning tile speaks for its slices, and a dataset's row count for its columns."""
    panel, found = judgement.panel, judgement.expectation
    rows = np.flatnonzero(found.learning & panel.seen[:, -1] & ~np.isnan(found.value) & ~panel.absent[:, -1])
    keys = {panel.keys[row]: int(found.nights[row]) for row in rows}
    for key, nights in keys.items():
        tile = None if key.watch else judgement.night.tiles.get(key.tile)
        is_spoken_for = key.type is FlagType.SLICE_DEVIATION and SeriesKey(*key.tile) in keys
        if nights < NIGHTS_TO_LEARN and (key.watch is Watch.ROW_COUNT or (tile and not is_spoken_for)):
            yield Learning(
                date=judgement.night.date,
                **{name: value for name, value in key._asdict().items() if name not in ("column", "watch")},
                name=_name(key, tile) if tile else f"The dataset {key.dataset}",
                nights=nights,
                nights_needed=NIGHTS_TO_LEARN,
            )


def known(number: float) -> float | None:
    return float(number) if math.isfinite(number) else None


def over_dataset(select: str, profile: Profile) -> str | None:
    """A statement over the rows that a dataset held that night, after any SET that the dataset needs."""
    found = re.fullmatch(r"((?:SET [^\n]*;\n)*)(.+)", label(profile[None], "sql") or "", re.DOTALL)
    return found and f"{found[1]}SELECT {select} FROM (\n{found[2]}\n) AS dataset"


def _progress(nights: int) -> str:
    return f"{nights} of {NIGHTS_TO_LEARN} nights" if nights < NIGHTS_TO_LEARN else "no comparable history"


def _name(key: SeriesKey, tile: KpiSnapshot | None) -> str:
    if tile is None:
        return _MEASURES[key.watch or Watch.ROW_COUNT][0].format(**key._asdict())
    return f"{tile_name(tile)} for {key.slice_column} {slice_name(key.slice)}" if key.slice_column else tile_name(tile)


def _tile_sql(key: SeriesKey, tile: KpiSnapshot, now: datetime) -> str | None:
    if not (key.slice_column and tile.anatomy and tile.definition):
        return tile.sql
    anatomy = Anatomy.from_json(tile.anatomy)
    statement = anatomy.for_slice(tile.definition, key.slice_column, key.slice)
    return anatomy.source(statement).runnable(statement, now)


def _drift_sql(key: SeriesKey, profile: Profile) -> str | None:
    column = quote_name(key.column or "")
    is_float = label(profile[key.column], "type") in ("float", "double")
    missing = f"{column} IS NULL" + (f" OR ISNAN({column})" if is_float else "")
    select = _MEASURES[key.watch or Watch.ROW_COUNT][1]
    return over_dataset(select.format(column=column, missing=missing, slice=quote_text(key.slice or "")), profile)
