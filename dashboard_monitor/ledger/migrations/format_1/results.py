"""Flags, failures and verdicts, which all become results."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import date, datetime

from dashboard_monitor.ledger.migrations.format_1.tables import OldLedger, OldRow, series_of
from dashboard_monitor.model.observations import observations_of
from dashboard_monitor.model.records import Record
from dashboard_monitor.model.results import Breach, Result, Subject
from dashboard_monitor.model.runs import Outcome, Stage
from dashboard_monitor.model.series import EntityKind, Series
from dashboard_monitor.project.rules import FlagType, Severity, Watch

RunTimes = Mapping[tuple[date, Stage], datetime]

_BREACH = re.compile(r"it breaks the rule (.+?)\.(?: |$)|the blocking rule (.+?) cannot be evaluated:")
_DATASET = "The dataset "


def flags(old: OldLedger, ended: RunTimes) -> Iterator[Result]:
    for row in old.rows("monitoring_flags"):
        row |= {
            "type": FlagType(row["type"]),
            "severity": Severity(row["severity"]),
            "watch": row["watch"] and Watch(row["watch"]),
            "outcome": Outcome.ERROR if row["type"] == FlagType.FAILURE else Outcome.FAILED,
        }
        series = flagged_series(row)
        del row["parameter_set"]
        yield Result(**row, series=series, found_at=ended[row["date"], Stage.FLAGS])


def flagged_series(flag: OldRow) -> Series:
    series = series_of(flag)
    if flag.get("watch") and flag["widget"] is None:
        series = series._replace(measure=flag["watch"])
    if flag.get("column") is not None:
        series = series.at("column", flag["column"])
    if flag.get("watch") == Watch.CATEGORY_MIX:
        return series.at("category", flag["slice"])
    return series.at(flag["slice_column"], flag["slice"]) if flag.get("slice_column") else series


def failures(old: OldLedger, ended: RunTimes) -> Iterator[Result]:
    for row in old.rows("stage_failures"):
        stage = Stage(row["stage"])
        yield Result(
            **{name: row[name] for name in ("date", "dashboard", "page", "widget", "title", "dataset", "message")},
            series=series_of(row),
            stage=stage,
            outcome=Outcome.NOT_EVALUATED if row["unsupported"] else Outcome.ERROR,
            found_at=ended.get((row["date"], stage), datetime.min),
        )


def checks(old: OldLedger) -> Iterator[Record]:
    """With what each check measured, which later nights learn from."""
    for row in old.rows("gate_verdicts"):
        series, measured = Series(EntityKind.TABLE.id(row["table"])), json.loads(row.pop("measured") or "{}")
        row["severity"], row["fingerprint"] = Severity(row["severity"]), row.pop("definition")
        row["learning"] = row["outcome"] == Outcome.NOT_EVALUATED and row["message"].startswith("still learning")
        result = _result(row, Stage.GATE, series)
        yield replace(result, breaches=tuple(_breaches(result)))
        yield from observations_of(result, measured)


def _breaches(result: Result) -> Iterator[Breach]:
    """The tile gate told only in words which rule held a table, and for which tile."""
    for place, row in enumerate(result.sample if result.rule == "tile_gate" and result.tripped else ()):
        if found := _BREACH.match(str(row.get("why"))):
            label, dashboard = str(row.get("tile") or ""), str(row.get("dashboard") or "")
            if label.startswith(_DATASET):
                subject = Subject(series=Series(""), dashboard=dashboard, dataset=label.removeprefix(_DATASET))
            else:
                subject = Subject(series=Series(""), dashboard=dashboard, widget=label, title=label)
            rule = found[1] or found[2]
            yield Breach(rule=rule, night=result.date, subject=subject, was_evaluated=bool(found[1]), row=place)


def last_mile(old: OldLedger) -> Iterator[Result]:
    return (_result(row, Stage.LAST_MILE, series_of(row)) for row in old.rows("dashboard_verdicts"))


def _result(verdict: OldRow, stage: Stage, series: Series) -> Result:
    renamed = {"check": "rule", "checked_at": "found_at"}
    fields = {renamed.get(name, name): value for name, value in verdict.items()}
    fields |= {"outcome": Outcome(verdict["outcome"]), "sample": tuple(json.loads(verdict["sample"]))}
    return Result(**fields, stage=stage, series=series)
