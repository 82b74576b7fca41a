"""What every kind of check has in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from typing import TYPE_CHECKING, Any, ClassVar, Self

from dashboard_monitor.gate.checks.fingerprints import fingerprint
from dashboard_monitor.lineage.tables import MedallionTable, night_sql
from dashboard_monitor.model.results import Result
from dashboard_monitor.project.rules import Severity
from dashboard_monitor.project.tables import CheckOptions, Layer
from dashboard_monitor.project.yaml_files import Strict
from dashboard_monitor.sql.names import quote_dotted
from dashboard_monitor.sql.placeholders import fill

if TYPE_CHECKING:
    from dashboard_monitor.gate.checks.table_under_check import TableUnderCheck

InSlices = Callable[[Sequence[str]], str]
"""Given the slice columns as some table names them, the condition that its row is in a quarantined slice."""


class CheckSettings(Strict):
    pass


@dataclass(frozen=True, eq=False)
class Check(ABC):
    """A subclass is a kind of check, and an instance is one check on one table."""

    key: ClassVar[str]
    """What `monitor.yaml` calls the kind."""
    is_declarable: ClassVar[bool] = True
    awaits_input: ClassVar[bool] = False
    """A failure means that the input is late, so the night is worth another try."""
    counts_rows: ClassVar[bool] = False
    """Finding no rows is a measurement to it. For any other kind, a `where` that matches none leaves nothing judged."""

    settings: Any
    """What is written under the key. A kind annotates this with the type that it is validated as."""
    options: CheckOptions
    table: MedallionTable
    name: str = ""
    """Unique within the table."""
    table_key: tuple[str, ...] = ()
    """The columns that tell the table's rows apart, if one of its checks names them."""
    window: str | None = None
    """The condition that the newly loaded rows meet, in an incremental table."""

    # What a kind says about itself.

    @property
    @abstractmethod
    def rule(self) -> str:
        """What must be true, as a sentence."""

    @abstractmethod
    def run(self, table: "TableUnderCheck") -> Result:
        """Query the table, and answer with `table.result`."""

    @property
    def sql(self) -> str:
        """The query behind the check. It names the table itself, and the gate points it at the staged rows."""
        return f"SELECT * FROM {self.rows}"

    @property
    def screen(self) -> str | None:
        """An aggregate over the table, which is computed in the scan that all its checks share."""
        return None

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that the check is about."""
        return ()

    @property
    def judged_value(self) -> str | None:
        """The SQL of the value that it judges, if a NULL passes. When every one is NULL, it has judged nothing."""
        return None

    @property
    def default_name(self) -> str:
        return "_".join([self.key, *self.columns])

    @property
    def is_learned(self) -> bool:
        """It compares tonight with what is usual."""
        return False

    @property
    def declared_key(self) -> tuple[str, ...]:
        """The columns that it holds to be a key of the table."""
        return ()

    @property
    def takes_tolerance(self) -> bool:
        return self.is_learned

    def validate_options(self) -> None:
        """Raise ValueError if an option makes no sense for this kind."""
        tolerance = self.options.tolerance
        if tolerance.size and not self.takes_tolerance:
            raise ValueError("this check states its own limits, and takes no tolerance")
        if tolerance.size and self.is_learned and not tolerance.is_percent:
            raise ValueError("a learned check's tolerance is a percentage, such as 20%")

    def other_tables(self, variables: Mapping[str, str]) -> Iterable[str]:
        """The other tables that it reads, which a night writes first, and the functions that it calls."""
        try:
            source = night_sql(fill(self.sql, variables), date.max)
        except Exception:  # the check says so when it runs, and the others still do
            return ()
        return (source.tables | source.calls) - {self.table.name}

    # What quarantine asks of a kind.

    @property
    def whole_rows(self) -> str | None:
        """A query for the table's own rows that offend, where single rows are to blame."""
        return None

    def offenders_by(self, slice_columns: Sequence[str]) -> str | None:
        """A query for the offenders with these columns, or None if no slice can be blamed for a failure."""
        return None

    def doubts_slice(self, labels: Mapping[str, str | None], *, is_new: bool) -> bool:
        """Whether the offenders in a slice may belong to another, which would then be published without them.

        `labels` has each slice column, in lower case, with its value. A new slice has no published rows.
        """
        if not self.columns:
            return is_new
        return any(column.lower() in labels for column in self.columns)

    def for_mended_rows(self, in_slices: InSlices) -> Self:
        """The check that the table must pass once the quarantined slices have their old rows back."""
        return self

    # What the gate asks of a kind about earlier nights.

    @property
    def nightly_sql(self) -> str:
        """The query by which it chooses each night's rows. Our kinds choose them by `where` alone."""
        return f"SELECT * FROM {self.rows}" if self.is_built_in else self.sql

    def for_earlier_night(self, tonight: date, own_rows: Callable[[str], str]) -> Self:
        """The check to run at that night's clock. `own_rows` keeps a condition to the rows of that night."""
        where = self.options.where
        return replace(self, options=self.options.model_copy(update={"where": where and own_rows(where)}))

    # Pieces of SQL for kinds to build on.

    @property
    def relation(self) -> str:
        return quote_dotted(self.table.name)

    @property
    def scope(self) -> str:
        """The condition that a row is one to judge."""
        return f"({self.options.where})" if self.options.where else "TRUE"

    @property
    def rows(self) -> str:
        """The rows to judge, to follow FROM."""
        # Spark reads `FROM t WHERE (flag)` as a table alias, WHERE, with one column.
        return f"{self.relation} WHERE {self.scope} AND TRUE" if self.options.where else self.relation

    @property
    def count_in_scope(self) -> str:
        return f"COUNT_IF({self.scope})"

    @property
    def count_of_values(self) -> str | None:
        return f"COUNT_IF({self.scope} AND ({self.judged_value}) IS NOT NULL)" if self.judged_value else None

    # What follows from the options and the table, whatever the kind.

    @property
    def description(self) -> str:
        return self.options.description or self.rule

    @property
    def owner(self) -> str | None:
        return self.options.owner or self.table.spec.owner

    @property
    def is_daily(self) -> bool:
        return self.options.schedule == "daily"

    @property
    def blocking(self) -> bool:
        """Facts block and statistics warn."""
        if self.options.blocking is not None:
            return self.options.blocking
        return self.table.layer is not Layer.BRONZE and not self.is_learned and not self.is_daily

    @property
    def severity(self) -> Severity:
        """A table that can quarantine starts at the severity that does so."""
        usual = Severity.CRITICAL if self.blocking and not self.table.spec.quarantine_by else Severity.HIGH
        return self.options.severity or usual

    @property
    def is_built_in(self) -> bool:
        return type(self).__module__.startswith(f"{__package__}.")

    @property
    def fingerprint(self) -> str:
        """A pass counts only while this stays the same. Our own SQL is left out, so that an upgrade keeps it."""
        own_sql: list[str | None] = []
        if not self.is_built_in:
            any_night = replace(self, window=None)
            with suppress(Exception):  # running the check reports it
                own_sql = [any_night.sql, any_night.screen]
        return fingerprint(self.key, self.settings, self.options, own_sql)
