"""The tables of format 1 that format 2 does without, and reading them."""

from typing import Any

from dashboard_monitor.engines.store import Columns, Connection
from dashboard_monitor.model.series import Context, EntityKind, Series

OldRow = dict[str, Any]


def _columns(listing: str) -> Columns:
    """A column is text unless a type follows its name."""
    return {name: kind or "STRING" for name, _, kind in (each.partition(":") for each in listing.split())}


_TILE = "date:DATE dashboard page widget parameter_set title dataset"
RETIRED = {
    "dashboard_kpi_snapshot": _columns(
        f"""{_TILE} standing status message value:DOUBLE text display target period parts tables sql definition
        fingerprint anatomy encoding form weight:DOUBLE first_day:DATE last_day:DATE other_terms is_arbitrary:BOOLEAN
        depends_on_viewer:BOOLEAN"""
    ),
    "kpi_slice_snapshot": _columns(
        f"{_TILE} standing slice_column slice is_other:BOOLEAN value:DOUBLE text parts weight:DOUBLE "
        "reconciliation reason"
    ),
    "profile_metrics": _columns("date:DATE dashboard dataset scope column metric value:DOUBLE label standing"),
    "stage_runs": _columns("date:DATE stage outcome observed:BOOLEAN finished_at:TIMESTAMP"),
    "stage_failures": _columns(f"{_TILE} stage message unsupported:BOOLEAN"),
    "monitoring_flags": _columns(
        f"""{_TILE} type severity rule column slice_column slice metric watch value:DOUBLE expected:DOUBLE
        previous:DOUBLE low:DOUBLE high:DOUBLE display expected_display learning:BOOLEAN suppression incident
        blocking:BOOLEAN message cause sql"""
    ),
    "incidents": _columns(
        """date:DATE id state opened:DATE severity type dashboard message cause flags:BIGINT subjects
        evaluated:BOOLEAN observed:BOOLEAN"""
    ),
    "accepted_changes": _columns("dashboard page widget dataset since:DATE author reason made_at:TIMESTAMP"),
    "gate_verdicts": _columns(
        """date:DATE table version check definition blocking:BOOLEAN severity owner outcome message
        offending_rows:BIGINT checked_rows:BIGINT threshold sample measured quarantined_in is_late:BOOLEAN sql
        checked_at:TIMESTAMP"""
    ),
    "dashboard_verdicts": _columns("date:DATE dashboard check outcome message owner sample checked_at:TIMESTAMP"),
}


class OldLedger:
    def __init__(self, connection: Connection) -> None:
        self.connection, self.dialect = connection, connection.dialect
        self._made = connection.tables()

    def relation(self, table: str) -> str:
        """On Delta a table was made only when it was first written, so one that is missing is empty."""
        if table in self._made:
            return self.dialect.table(table)
        nulls = (f"CAST(NULL AS {kind}) AS {self.dialect.column(name)}" for name, kind in RETIRED[table].items())
        return f"(SELECT {', '.join(nulls)} LIMIT 0)"

    def rows(self, table: str) -> list[OldRow]:
        return self.query(RETIRED[table], f"SELECT * FROM {self.relation(table)}")

    def query(self, columns: Columns, sql: str) -> list[OldRow]:
        return [dict(zip(columns, row, strict=True)) for row in self.connection.select(columns, f"({sql}) AS found")]


def series_of(row: OldRow) -> Series:
    """The id of a widget or a dataset is where format 1 had it."""
    dashboard, dataset = row.get("dashboard"), row.get("dataset")
    if row.get("widget") is not None:
        entity = EntityKind.WIDGET.id(row["dashboard"], row["page"], row["widget"])
    elif dashboard:
        entity = EntityKind.DATASET.id(dashboard, dataset) if dataset else EntityKind.DASHBOARD.id(dashboard)
    else:
        entity = EntityKind.MONITOR.id(dataset or "night")
    return Series(entity, Context(row.get("parameter_set")))
