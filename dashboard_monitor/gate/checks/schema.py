"""`schema`: columns change only by addition, by widening, or as declared."""

from collections.abc import Iterator, Mapping
from typing import Annotated, NamedTuple

from pydantic import AfterValidator

from dashboard_monitor.gate.checks.base import Check, CheckSettings
from dashboard_monitor.gate.checks.column_types import column_type, found_type, is_same, widens
from dashboard_monitor.gate.checks.learned import OR_LEARNED, still_learning
from dashboard_monitor.gate.checks.table_under_check import TableUnderCheck
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import Outcome
from dashboard_monitor.project.tables import Names
from dashboard_monitor.spark_sql.datatypes import Type


def _a_type(text: str) -> str:
    column_type(text)
    return text


class _Change(NamedTuple):
    words: str
    is_expected: bool


class Schema(Check):
    class Settings(CheckSettings):
        """What is not declared is compared with the last columns that passed."""

        columns: dict[str, Annotated[str, AfterValidator(_a_type)]] = {}
        dropped: Names = ()

    key = "schema"
    settings: Annotated[Settings, OR_LEARNED]
    rule = "Columns change only by addition, or as declared."

    def validate_options(self) -> None:
        if self.options.where:
            raise ValueError("a schema check takes no where")
        super().validate_options()

    def run(self, table: TableUnderCheck) -> Result:
        found = {column.name.lower(): column.type for column in table.describe(self.sql)}
        before = table.baseline(self).last_measured()
        if not (before or self.settings.columns):
            return table.result(self, Outcome.NOT_EVALUATED, still_learning(1), measured=found, learning=True)
        changes = list(self._changes(before, found))
        sample = [{"change": each.words, "kind": "evolution" if each.is_expected else "drift"} for each in changes]
        if drift := [each.words for each in changes if not each.is_expected]:
            # Drift is no baseline, so it is reported until it is mended or declared.
            measured = found if self.blocking else {}
            return table.result(self, Outcome.FAILED, f"drift: {'; '.join(drift)}", sample=sample, measured=measured)
        message = f"expected evolution: {'; '.join(each.words for each in changes)}" if changes else "no change"
        return table.result(self, Outcome.PASSED, message, sample=sample, measured=found)

    def _changes(self, before: Mapping[str, str], found: Mapping[str, str]) -> Iterator[_Change]:
        wanted = {name.lower(): kind for name, kind in self.settings.columns.items()}
        dropped = {name.lower() for name in self.settings.dropped}
        for name in {**before, **wanted, **found}:
            old, new = wanted.get(name, before.get(name)), found.get(name)
            if old is None:
                yield _Change(f"{name} was added", True)
            elif new is None:
                yield _Change(f"{name} is gone", name in dropped)
            elif not is_same(was := found_type(old), now := found_type(new)):
                yield _Change(f"{name} went from {old} to {new}", self._may_go(was, now, is_declared=name in wanted))
            elif name in wanted and before and before.get(name) != new:
                yield _Change(f"{name} is now {new}, as declared", True)

    def _may_go(self, old: Type, new: Type, *, is_declared: bool) -> bool:
        if new.is_float and (old.kind == "decimal" or (is_declared and old.is_integer)):
            return False
        if new.is_integer and not (old.is_integer or is_declared):
            return False
        # A file's numbers get whichever type their values need.
        return widens(old, new) or (self.table.spec.files is not None and old.is_number and new.is_number)
