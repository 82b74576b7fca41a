"""The collectors' tables. They can hold millions of rows, so the engine copies them and only definitions are read."""

import json
import re
from collections.abc import Iterator
from datetime import datetime, time, timedelta
from typing import Any

from dashboard_monitor.ledger.migrations.format_1.tables import OldLedger, OldRow, series_of
from dashboard_monitor.ledger.schema import schema_of
from dashboard_monitor.model.definitions import SQL_DATE, Anatomy, Definition, Form, Placement
from dashboard_monitor.model.formats import NumberFormat
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.runs import Outcome, Stage, StageRun

_PLACE = ("dashboard", "page", "widget", "title", "dataset")
_DEFINING = (*_PLACE, "tables", "form", "encoding", "statement", "pieces", "fingerprint", "anatomy", "by_viewer")

_OF_A_TILE = """
  own.date, own.standing, own.dashboard, own.page, own.widget, own.title, own.dataset, own.parameter_set,
  'widget:' || own.dashboard || '/' || own.page || '/' || own.widget AS entity, 'value' AS measure,
  own.value, own.text, own.parts, own.weight, tile.first_day, tile.last_day, tile.other_terms,
  tile.tables, tile.form, tile.encoding, tile.definition AS statement, tile.fingerprint, tile.anatomy,
  tile.sql AS runnable, CAST(tile.depends_on_viewer AS STRING) AS by_viewer"""

COPIES = {
    Stage.KPIS: f"""
      SELECT {_OF_A_TILE.replace("tile.", "own.")}, '[]' AS dimensions, own.status, own.message, own.display,
        own.target, own.period AS period_shown, own.is_arbitrary, FALSE AS is_other, {{none}} AS reconciliation,
        TRUE AS has_sql
      FROM {{tiles}} AS own""",
    Stage.SLICES: f"""
      SELECT {_OF_A_TILE}, {{of_a_slice}} AS dimensions, 'ok' AS status, own.reason AS message, {{none}} AS display,
        {{none}} AS target, {{none}} AS period_shown, FALSE AS is_arbitrary, own.is_other, own.reconciliation,
        FALSE AS has_sql
      FROM {{slices}} AS own LEFT JOIN {{tiles}} AS tile
        ON own.date = tile.date AND own.dashboard = tile.dashboard AND own.page = tile.page AND own.widget = tile.widget
        AND own.parameter_set IS NOT DISTINCT FROM tile.parameter_set""",
    Stage.PROFILES: """
      SELECT own.date, own.standing, own.dashboard, {none} AS page, {none} AS widget, {none} AS title, own.dataset,
        {none} AS parameter_set, 'dataset:' || own.dashboard || '/' || own.dataset AS entity, own.metric AS measure,
        own.value, own.label AS text, '{{}}' AS parts, CAST(NULL AS DOUBLE) AS weight, whole.first_day, whole.last_day,
        {none} AS other_terms, whole.tables, {none} AS form, {none} AS encoding, {none} AS statement,
        {none} AS fingerprint, {none} AS anatomy, whole.runnable, {none} AS by_viewer,
        IF(own.scope = 'dataset', '[]', {of_a_column}) AS dimensions, 'ok' AS status, {none} AS message,
        {none} AS display, {none} AS target, {none} AS period_shown, FALSE AS is_arbitrary, FALSE AS is_other,
        {none} AS reconciliation, own.scope = 'dataset' AS has_sql
      FROM {profiles} AS own JOIN (
        SELECT date, dashboard, dataset,
          MAX(IF(metric = 'sql', label, NULL)) AS runnable, MAX(IF(metric = 'tables', label, NULL)) AS tables,
          CAST(MAX(IF(metric = 'first_day', label, NULL)) AS DATE) AS first_day,
          TRY_CAST(MAX(IF(metric = 'last_day', label, NULL)) AS DATE) AS last_day
        FROM {profiles} WHERE scope = 'dataset' GROUP BY date, dashboard, dataset
      ) AS whole ON own.date = whole.date AND own.dashboard = whole.dashboard AND own.dataset = whole.dataset
      WHERE own.metric NOT IN ('sql', 'tables', 'first_day', 'last_day')""",
}
"""Each old table's rows, with all that an observation and its definition need."""


def runs(old: OldLedger) -> list[StageRun]:
    """Rows that outlived their run, as when a rerun crashed, get a run just before it to belong to."""
    found = {}
    for row in old.rows("stage_runs"):
        row |= {"stage": Stage(row["stage"]), "outcome": Outcome(row["outcome"]), "ran_at": row.pop("finished_at")}
        found[row["date"], row["stage"]] = StageRun(**row)
    added = []
    for stage in (*COPIES, Stage.FLAGS):
        for row in old.query({"date": "DATE"}, f"SELECT DISTINCT date FROM {old.relation(stage)}"):
            day = row["date"]
            never_finished = StageRun(
                date=day, stage=stage, outcome=Outcome.ERROR, observed=False, ran_at=datetime.combine(day, time())
            )
            last = found.setdefault((day, stage), never_finished)
            if last.outcome is Outcome.ERROR and stage in COPIES:
                then = last.ran_at - timedelta(microseconds=1)
                added.append(
                    StageRun(date=day, stage=stage, outcome=Outcome.FAILED, observed=last.observed, ran_at=then)
                )
    return [*found.values(), *added]


def placements(old: OldLedger) -> Iterator[Placement]:
    """Each as of the last night that saw it."""
    for stage, names in ((Stage.KPIS, _PLACE), (Stage.PROFILES, ("dashboard", "dataset"))):
        sql = f"SELECT {', '.join(names)}, MAX(date) AS date FROM {old.relation(stage)} GROUP BY {', '.join(names)}"
        for row in old.query(dict.fromkeys(names, "STRING") | {"date": "DATE"}, sql):
            # Long ago, so that whatever this release records comes after it, even for a night run ahead of its time.
            recorded_at = datetime(1970, 1, 1) + timedelta(seconds=row.pop("date").toordinal())
            yield Placement(**row, entity=series_of(row).entity, recorded_at=recorded_at)


def definitions(old: OldLedger, stage: Stage) -> Iterator[Definition]:
    names = ("definition", *_DEFINING)
    for row in old.query(
        dict.fromkeys(names, "STRING"), f"SELECT DISTINCT {', '.join(names)} FROM {_rows(old, stage)}"
    ):
        yield Definition(
            **{name: row[name] for name in (*_PLACE, "statement", "fingerprint")},
            id=row["definition"],
            tables=tuple(json.loads(row["tables"] or "[]")),
            form=Form(row["form"] or "other"),
            format=row["encoding"] and _number_format(json.loads(row["encoding"])),
            sql_pieces=tuple(json.loads(row["pieces"] or "null") or ()),
            anatomy=row["anatomy"] and Anatomy(**json.loads(row["anatomy"])),
            depends_on_viewer=row["by_viewer"] == "true",
        )


def copy(old: OldLedger, stage: Stage) -> None:
    dates = f"to_json(regexp_extract_all(runnable, '{SQL_DATE}', 0))"
    worked_out = {
        "date": "copied.date",
        "stage": "run.stage",
        "seen_at": "run.ran_at",
        "viewer": "CAST(NULL AS STRING)",
        "grain": "CAST(NULL AS STRING)",
        "omits_marks": "FALSE",
        "sql_dates": f"CAST(IF(has_sql AND runnable IS NOT NULL, {dates}, '[]') AS STRING)",
    }
    outputs = ", ".join(f"{worked_out.get(name, name)} AS {name}" for name in schema_of(Observation).columns)
    query = f"""
      SELECT {outputs} FROM {_rows(old, stage)} JOIN (
        SELECT date, stage, MAX(ran_at) AS ran_at FROM {old.dialect.table(StageRun.TABLE)}
        WHERE stage = '{stage}' AND outcome <> 'error' GROUP BY date, stage
      ) AS run ON copied.date = run.date"""
    old.connection.insert_from(Observation.TABLE, query.strip(), ("date", "stage", "seen_at"))


def _rows(old: OldLedger, stage: Stage) -> str:
    dialect = old.dialect

    def dimension(name: str, value: str) -> str:
        return f"CAST(to_json({dialect.array(dialect.array(f'{name}, {value}'))}) AS STRING)"

    rows = COPIES[stage].format(
        none="CAST(NULL AS STRING)",
        tiles=old.relation(Stage.KPIS),
        slices=old.relation(Stage.SLICES),
        profiles=old.relation(Stage.PROFILES),
        of_a_slice=dimension("own.slice_column", "own.slice"),
        of_a_column=dimension("'column'", f"own.{dialect.column('column')}"),
    )
    pieces = f"CAST(to_json({dialect.split('runnable', repr(SQL_DATE))}) AS STRING)"
    identity = f"md5(CAST(to_json({dialect.array(', '.join(_DEFINING))}) AS STRING))"
    cut = f"SELECT *, {pieces} AS pieces FROM ({rows}) AS old"
    return f"(SELECT *, {identity} AS definition FROM ({cut}) AS cut) AS copied"


def _number_format(encoding: OldRow) -> NumberFormat:
    """Format 1 kept the dashboard's own description of it."""
    template = encoding["format_template"] and re.sub(
        r"\{\{\s*@(formatted)?\s*\}\}", lambda slot: f"{{{slot[1] or 'value'}}}", encoding["format_template"]
    )
    if (given := encoding["format"]) is None:
        return NumberFormat(template=template)
    styles: dict[str, Any] = {"number-percent": "percent", "number-currency": "currency", "date": "date"}
    roundings: dict[str, Any] = {"exact": "exactly", "all": "none"}
    return NumberFormat(
        style=styles.get(given["type"], "number"),
        currency=given["currency_code"],
        is_compact=(given["abbreviation"] or "").startswith("compact"),
        places=given["decimal_places"]["places"],
        rounding=roundings.get(given["decimal_places"]["type"], "at_most"),
        groups_digits=not given["hide_group_separator"],
        prefix=given["prefix"],
        suffix=given["suffix"],
        template=template,
    )
