"""The checks that compare each group's total with the same group's total in another table."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import date
from typing import Self

from pydantic import model_validator

from dashboard_monitor.gate.checks.base import CheckSettings, InSlices
from dashboard_monitor.gate.checks.offenders import OffenderCheck
from dashboard_monitor.project.tables import Names, TableName
from dashboard_monitor.sql.names import quote_dotted
from dashboard_monitor.sql.syntax import quote_name

# The most that rounding can move a sum, as a share of its terms' sizes. Integers and decimals must be exact.
_ROUNDING = """CASE
      WHEN 'float' IN (TYPEOF(MAX(__here)), TYPEOF(MAX(__there))) THEN 2.4E-7 + COUNT(*) * 2.3E-16
      WHEN 'double' IN (TYPEOF(MAX(__here)), TYPEOF(MAX(__there))) THEN (COUNT(*) + 16) * 2.3E-16
      ELSE 0E0 END"""


class TotalSettings(CheckSettings):
    against: TableName
    by: Names = ()
    against_by: Names = ()
    against_where: str | None = None

    @model_validator(mode="after")
    def _groups_pair_up(self) -> Self:
        if self.against_by and len(self.against_by) != len(self.by):
            raise ValueError("against_by needs one column for each column of by")
        return self


class TotalCheck(OffenderCheck):
    settings: TotalSettings
    offenders_are_groups = True

    @property
    @abstractmethod
    def terms(self) -> tuple[str, str]:
        """What is summed over this table's rows, and over the other table's."""

    @property
    @abstractmethod
    def quantity(self) -> str:
        """What the total is, such as "number of rows"."""

    @property
    def default_name(self) -> str:
        return super().default_name + self._by_groups

    @property
    def rule(self) -> str:
        return f"The {self.quantity}{self._by_groups} equals that of {self.settings.against}."

    @property
    def nouns(self) -> tuple[str, str]:
        noun, against = "group" if self.settings.by else "total", self.settings.against
        return f"{noun} differs from {against}", f"{noun}s differ from {against}"

    @property
    def sql(self) -> str:
        return self.offenders_by(())

    @property
    def screen(self) -> str:
        return f"(SELECT COUNT(*) FROM (\n{self.sql}\n))"

    def tolerates(self, offenders: int, checked: int) -> bool:
        """The tolerance is on each group's difference, and the query has allowed for it."""
        return False

    def offenders_by(self, slice_columns: Sequence[str]) -> str:
        settings, tolerance = self.settings, self.options.tolerance
        extra = [name for name in slice_columns if name.lower() not in map(str.lower, settings.by)]
        keys = [quote_name(name) for name in (*settings.by, *extra)]
        their_keys = [quote_name(name) for name in (*(settings.against_by or settings.by), *extra)]
        groups, their_groups = ("".join(f"{key}, " for key in side) for side in (keys, their_keys))
        here, there = self.terms
        filters = self.options.where, settings.against_where or self.options.where
        where, their_where = (f" WHERE {given}" if given else "" for given in filters)
        gap, size = "ABS(__total - __expected)", f"{tolerance.size:f}"
        tolerated = f"{gap} * 100 <= {size} * ABS(__expected)" if tolerance.is_percent else f"{gap} <= {size}"
        # Stacking the two sides, rather than joining them, keeps NULL groups and groups on one side only.
        return f"""\
SELECT {groups}__total AS {_unused("total", keys)}, __expected AS {_unused("expected", keys)} FROM (
  SELECT {groups}SUM(__here) AS __total, SUM(__there) AS __expected, MIN(__side) = MAX(__side) AS __one_sided,
    SUM(ABS(COALESCE(CAST(__here AS DOUBLE), CAST(__there AS DOUBLE)))) * {_ROUNDING} AS __rounding
  FROM (
    SELECT {groups}{here} AS __here, NULL AS __there, 1 AS __side FROM {self.relation}{where}
    UNION ALL
    SELECT {their_groups}NULL, {there}, 2 FROM {quote_dotted(settings.against)}{their_where}
  ){f" GROUP BY {', '.join(keys)}" if keys else ""}
) WHERE __one_sided OR ISNAN(__rounding) OR __rounding = DOUBLE('Infinity')
  OR NOT (__total <=> __expected OR COALESCE({tolerated} OR {gap} <= __rounding, FALSE))"""

    def doubts_slice(self, labels: Mapping[str, str | None], *, is_new: bool) -> bool:
        """The slice that a row has left is short of it, and so is blamed too."""
        return False

    def for_mended_rows(self, in_slices: InSlices) -> Self:
        """Old rows cannot add up to tonight's source, so a total is judged on the sound slices alone."""
        settings, columns = self.settings, self.table.spec.quarantine_by
        renamed = dict(zip(map(str.lower, settings.by), settings.against_by or settings.by, strict=True))
        their_columns = [renamed.get(column.lower(), column) for column in columns]
        where = f"{self.scope} AND NOT {in_slices(columns)}"
        their_where = f"({settings.against_where or self.scope}) AND NOT {in_slices(their_columns)}"
        return replace(
            self,
            options=self.options.model_copy(update={"where": where}),
            settings=settings.model_copy(update={"against_where": their_where}),
        )

    @property
    def nightly_sql(self) -> str:
        theirs = f"{quote_dotted(self.settings.against)} WHERE ({self.settings.against_where or self.scope}) AND TRUE"
        return f"SELECT 1 FROM {self.rows} UNION ALL SELECT 1 FROM {theirs}"

    def for_earlier_night(self, tonight: date, own_rows: Callable[[str], str]) -> Self:
        theirs = self.settings.against_where
        settings = self.settings.model_copy(update={"against_where": theirs and own_rows(theirs)})
        return replace(super().for_earlier_night(tonight, own_rows), settings=settings)

    @property
    def _by_groups(self) -> str:
        return f" by {', '.join(self.settings.by)}" if self.settings.by else ""


def _unused(name: str, keys: Sequence[str]) -> str:
    return f"{name}_sum" if quote_name(name) in map(str.lower, keys) else name
