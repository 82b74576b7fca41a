"""`schema`: columns change only by addition, by widening, or as declared."""

import re
from collections.abc import Iterator, Mapping
from typing import Annotated, NamedTuple

from dashboard_monitor.gate.checks.base import Check, CheckSettings
from dashboard_monitor.gate.checks.learned import OR_LEARNED, still_learning
from dashboard_monitor.gate.checks.table_under_check import TableUnderCheck
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import Outcome
from dashboard_monitor.project.tables import Names

_WIDENING = ("tinyint", "smallint", "int", "bigint", "decimal", "float", "double")
_TYPE_SYNONYMS = {"integer": "int", "long": "bigint", "varchar": "string", "text": "string", "numeric": "decimal"}


class _Change(NamedTuple):
    words: str
    is_expected: bool


class Schema(Check):
    class Settings(CheckSettings):
        """What is not declared is compared with the last columns that passed."""

        columns: dict[str, str] = {}
        dropped: Names = ()

    key = "schema"
    settings: Annotated[Settings, OR_LEARNED]
    rule = "Columns change only by addition, or as declared."

    def validate_options(self) -> None:
        if self.options.where:
            raise ValueError("sql and schema checks take no where")
        super().validate_options()

    def run(self, table: TableUnderCheck) -> Result:
        found = {column.name.lower(): column.type for column in table.describe(self.sql)}
        before = table.baseline(self).last_measured()
        if not (before or self.settings.columns):
            return table.result(self, Outcome.NOT_EVALUATED, still_learning(1), measured=found)
        changes = list(self._changes(before, found))
        sample = [{"change": each.words, "kind": "evolution" if each.is_expected else "drift"} for each in changes]
        if drift := [each.words for each in changes if not each.is_expected]:
            # Drift is no baseline, so it is reported until it is mended or declared.
            measured = found if self.blocking else {}
            return table.result(self, Outcome.FAILED, f"drift: {'; '.join(drift)}", sample=sample, measured=measured)
        message = f"expected evolution: {'; '.join(each.words for each in changes)}" if changes else "no change"
        return table.result(self, Outcome.PASSED, message, sample=sample, measured=found)

    def _changes(self, before: Mapping[str, str], found: Mapping[str, str]) -> Iterator[_Change]:
        wanted = {name.lower(): _canonical(kind) for name, kind in self.settings.columns.items()}
        dropped = {name.lower() for name in self.settings.dropped}
        # A file's numbers get whichever type tonight's values need.
        any_number = self.table.spec.files is not None
        for name in {**before, **wanted, **found}:
            old, new = wanted.get(name, before.get(name)), found.get(name)
            if old is None:
                yield _Change(f"{name} was added", True)
            elif new is None:
                yield _Change(f"{name} is gone", name in dropped)
            elif old not in (new, new.partition("(")[0]):
                yield _Change(f"{name} went from {old} to {new}", _widens(old, new, any_number=any_number))
            elif before and before.get(name) != new:
                yield _Change(f"{name} is now {new}, as declared", True)


def _canonical(kind: str) -> str:
    name, bracket, rest = kind.lower().replace(" ", "").partition("(")
    return _TYPE_SYNONYMS.get(name, name) + bracket + rest


def _widens(old: str, new: str, *, any_number: bool) -> bool:
    was, now = old.partition("(")[0], new.partition("(")[0]
    if was not in _WIDENING or now not in _WIDENING:
        return False
    if was == now and not any_number:
        (digits, scale), (new_digits, new_scale) = ([*map(int, re.findall(r"\d+", each)), 0][:2] for each in (old, new))
        return new_scale >= scale and new_digits - new_scale >= digits - scale
    return any_number or _WIDENING.index(now) > _WIDENING.index(was)
