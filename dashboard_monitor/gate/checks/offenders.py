"""The checks that look for offenders, and fail if there are more than the tolerance allows."""

from abc import abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from typing import ClassVar

from dashboard_monitor.engines.interface import Kind
from dashboard_monitor.errors import QueryError
from dashboard_monitor.gate.checks.base import Check
from dashboard_monitor.gate.checks.literals import literal
from dashboard_monitor.gate.checks.table_under_check import TableUnderCheck, outcome_of
from dashboard_monitor.model.results import Result, Sample
from dashboard_monitor.model.values import Plain, plain
from dashboard_monitor.model.wording import counted, percent, spelled
from dashboard_monitor.project.hiding import MASK
from dashboard_monitor.sql.syntax import quote_name

SAMPLE_ROWS = 5


class OffenderCheck(Check):
    """Its query returns the offenders. Its screen, if it has one, must be zero only when there are none."""

    offenders_are_rows: ClassVar[bool] = False
    """The query returns whole rows of the table."""
    offenders_are_groups: ClassVar[bool] = False
    """The query returns a row for each group that offends, with its key and with what was measured."""

    @property
    @abstractmethod
    def sql(self) -> str: ...

    @property
    def nouns(self) -> tuple[str, str]:
        """What one offender is called, and what several are."""
        return "offending row", "offending rows"

    @property
    def takes_tolerance(self) -> bool:
        return True

    @property
    def whole_rows(self) -> str | None:
        return self.sql if self.offenders_are_rows else None

    def offenders_by(self, slice_columns: Sequence[str]) -> str:
        return self.whole_rows or self.sql

    def identifying_columns(self, table: TableUnderCheck) -> Sequence[str]:
        """Those of its query that tell one offender from another. None do if it leaves out which rows it means."""
        if self.offenders_are_rows and self.table_key and self.columns:
            return list(dict.fromkeys(map(str.lower, (*self.table_key, *self.columns))))
        shown = [column.name.lower() for column in table.describe(self.sql)]
        if self.offenders_are_rows or self.offenders_are_groups:
            return shown
        key = self.table_key or [column.name for column in table.describe(f"SELECT * FROM {self.relation}")]
        return shown if all(name.lower() in shown for name in key) else ()

    def tolerates(self, offenders: int, checked: int) -> bool:
        return offenders <= self.options.tolerance.of(checked)

    def run(self, table: TableUnderCheck) -> Result:
        count, checked = self._count(table)
        tolerance = self.options.tolerance
        passed = not count or self.tolerates(count, checked)
        sample = self._sample(table) if count else []
        message = counted(count, *self.nouns) if count else f"passed on {counted(checked, 'row')}"
        if count and self.offenders_are_rows:
            message += f" ({percent(count / checked)} of {checked:,})"
        if count and tolerance.size:
            message += f", {'within' if passed else 'beyond'} the tolerance of {tolerance}"
        if sample:
            message += f"{':' if count == 1 else ', such as'} {spelled(sample[0])}"
        return table.result(
            self,
            outcome_of(passed),
            message,
            offending_rows=count,
            checked_rows=checked,
            threshold=str(tolerance),
            sample=sample,
        )

    def finds_any(self, table: TableUnderCheck, sample: Sample) -> bool:
        """Whether one of an earlier sample is still among its offenders. A float or a hidden value matches any."""
        rows = ([(name, value) for name, value in row.items() if not isinstance(value, float)] for row in sample)
        tests = [" AND ".join(["TRUE", *(_is(name, value) for name, value in row if value != MASK)]) for row in rows]
        sql, session = table.gate.prepare(self.sql, table.copies)
        with suppress(QueryError):
            among = f"SELECT 1 FROM (\n{sql}\n) AS found WHERE {' OR '.join(tests)} LIMIT 1"
            return bool(tests and table.gate.warehouse.query(among, session))
        return True

    def _count(self, table: TableUnderCheck) -> tuple[int, int]:
        """The offenders, and the rows that were judged."""
        sql, session = table.gate.prepare(self.sql, table.copies)
        checked = table.scanned.get(self.count_in_scope)
        if checked is None:
            ((checked,),) = table.query(f"SELECT {self.count_in_scope} FROM {self.relation}")
        if self.screen and table.scanned.get(self.screen) == 0:
            return 0, checked
        ((count,),) = table.gate.warehouse.query(f"SELECT COUNT(*) FROM (\n{sql}\n)", session)
        return count, checked

    def _sample(self, table: TableUnderCheck) -> list[dict[str, object]]:
        """Of a whole row, only the table's key and the check's own columns are shown."""
        sql, session = table.gate.prepare(self.sql, table.copies)
        columns, shown = table.gate.warehouse.describe(sql, session), "*"
        if self.offenders_are_rows:
            wanted = {name.lower() for name in (*(self.table_key or [columns[0].name]), *self.columns)}
            columns = [column for column in columns if column.name.lower() in wanted]
            shown = ", ".join(quote_name(column.name) for column in columns)
        order = ", ".join(str(place) for place, column in enumerate(columns, 1) if column.kind is not Kind.OTHER)
        rows = table.gate.warehouse.query(
            f"SELECT {shown} FROM (\n{sql}\n) {order and f'ORDER BY {order}'} LIMIT {SAMPLE_ROWS}", session
        )
        return [
            {c.name: MASK if table.hides(c.name) else plain(value) for c, value in zip(columns, row, strict=True)}
            for row in rows
        ]


def _is(column: str, value: Plain) -> str:
    return f"{quote_name(column)} {'IS NULL' if value is None else f'= {literal(value)}'}"


class RowCheck(OffenderCheck):
    """It judges each row by itself, so one condition gives both its query and its part of the shared scan."""

    offenders_are_rows = True

    @property
    @abstractmethod
    def offends(self) -> str:
        """The condition that a bad row meets. A row for which it is NULL passes."""

    @property
    @abstractmethod
    def fault(self) -> str:
        """The words that follow "3 rows", such as "with no amount"."""

    @property
    def nouns(self) -> tuple[str, str]:
        return f"row {self.fault}", f"rows {self.fault}"

    @property
    def sql(self) -> str:
        return f"SELECT * FROM {self.relation} WHERE {self._offends_in_scope}"

    @property
    def screen(self) -> str:
        return f"COUNT_IF({self._offends_in_scope})"

    @property
    def _offends_in_scope(self) -> str:
        return f"{self.scope} AND ({self.offends})" if self.options.where else self.offends
