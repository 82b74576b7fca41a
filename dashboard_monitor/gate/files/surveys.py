"""How each file writes a column's values, and so what kind of column it is."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import methodcaller

from dashboard_monitor.gate.files import json_files
from dashboard_monitor.gate.files.notations import (
    BOOLEAN,
    IS_CODE,
    IS_MONEY,
    MOMENT,
    NOTATIONS,
    NUMBER,
    RIVALS,
    present,
)
from dashboard_monitor.gate.files.staging import JSON, Staging

TEXT = "text"

_FAMILIES = (BOOLEAN, NUMBER, MOMENT)


@dataclass(frozen=True)
class Tally:
    """The values of one column of one file that fit the same notations."""

    file: int
    notations: frozenset[str]
    is_code: bool
    is_money: bool
    has_mark: bool
    """It has a point or a comma."""
    rows: int
    line: int
    example: str

    def is_a(self, family: str) -> bool:
        return family == NUMBER if self.is_money else any(NOTATIONS[name].family == family for name in self.notations)

    def rivals(self, family: str) -> frozenset[str]:
        return self.notations.intersection(RIVALS.get(family, ()))


def survey(staging: Staging, column: str) -> list[Tally]:
    """Also leaves the column's distinct values in a table, so that each is parsed once."""
    slot, fits = staging.slot(column), ", ".join(notation.fits for notation in NOTATIONS.values())
    staging.db.execute(
        f"""CREATE TABLE values_{slot} AS SELECT *, {present("written")} AS v FROM (
          SELECT file, CAST({slot} AS VARCHAR) AS written, count(*) AS n, min(line) AS line FROM staged GROUP BY ALL)"""
    )
    found = staging.db.execute(
        f"""SELECT file, [{fits}], {IS_CODE}, {IS_MONEY}, regexp_matches(v, '[.,]'),
          sum(n), min(line) AS first, arg_min(v, line)
        FROM values_{slot} WHERE v IS NOT NULL GROUP BY ALL ORDER BY file, first"""
    )
    return [
        Tally(file, frozenset(name for name, fit in zip(NOTATIONS, flags, strict=True) if fit), *rest)
        for file, flags, *rest in found.fetchall()
    ]


def family_of(staging: Staging, column: str, tallies: Sequence[Tally]) -> str:
    """What half of some file's values are. All must then be the same, so that a stray is refused and not hidden."""
    files = [list(file) for _, file in groupby(tallies, lambda each: each.file)]
    kinds = {kind for sheet in staging.sheets for kind in sheet.kinds.get(column, ())}
    if kinds and staging.format == JSON:
        for kind, family in ((json_files.NUMBER, NUMBER), (json_files.BOOLEAN, BOOLEAN)):
            if kind in kinds:
                return family
        # Quotes say that a value is text, so only a column with nothing else in it is taken for numbers or booleans.
        for notation in (".", "boolean"):
            if tallies and all(notation in each.notations and not each.is_code for each in tallies):
                return NOTATIONS[notation].family
        return MOMENT if any(_prevails(file, methodcaller("is_a", MOMENT)) for file in files) else TEXT
    family = next((f for file in files for f in _FAMILIES if _prevails(file, methodcaller("is_a", f))), TEXT)
    are_codes = any(each.is_code for each in tallies) and not any(each.has_mark for each in tallies)
    return TEXT if family == NUMBER and are_codes else family


def _prevails(file: Sequence[Tally], counts: Callable[[Tally], bool]) -> bool:
    return 2 * sum(each.rows for each in file if counts(each)) >= sum(each.rows for each in file)


def evidence(columns: Mapping[str, Sequence[Tally]], family: str) -> dict[tuple[int, str | None], str]:
    """The rival that each file uses, by column and as a whole (None), where values with one reading show it."""
    votes: dict[tuple[int, str | None], dict[str, int]] = {}
    for column, tallies in columns.items():
        for tally in tallies:
            if len(rivals := tally.rivals(family)) == 1:
                for place in ((tally.file, column), (tally.file, None)):
                    counts = votes.setdefault(place, {})
                    counts[min(rivals)] = counts.get(min(rivals), 0) + tally.rows
    return {
        (file, column): max(counts, key=counts.__getitem__)
        for (file, column), counts in votes.items()
        if column is not None or len(counts) == 1
    }
