"""Edits to the SQL of the project's own tables, which move tiles whose definitions have not changed."""

from collections.abc import Iterator
from datetime import date

from dashboard_monitor.detect.edits import TableEdit
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.lineage.tables import Medallion
from dashboard_monitor.model.definitions import TableDefinition
from dashboard_monitor.model.records import utc_now
from dashboard_monitor.queries.anatomy import describe_rewrite


def track_table_edits(ledger: Ledger, tables: Medallion, night: date) -> list[TableEdit]:
    """Records the SQL that is new tonight, and returns each table's latest edit."""
    declared = {name: table.sql for name, table in tables.items() if table.sql}
    known = sorted(ledger.select(TableDefinition), key=lambda each: each.recorded_at) if declared else []
    latest = {each.table: each.sql for each in known}
    new = [
        TableDefinition(date=night, table=name, sql=sql, recorded_at=utc_now())
        for name, sql in declared.items()
        if latest.get(name) != sql
    ]
    ledger.append(new)
    return [edit for name in declared for edit in _last_edit([each for each in known + new if each.table == name])]


def _last_edit(versions: list[TableDefinition]) -> Iterator[TableEdit]:
    """Several edits for one night count as one."""
    last, earlier = versions[-1], [each for each in versions if each.date < versions[-1].date]
    if len(versions) > 1 and (description := describe_rewrite((earlier or versions[:1])[-1].sql, last.sql)):
        yield TableEdit(last.table, last.date, description)
