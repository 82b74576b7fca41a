"""Giving each column its type: the declared one, or the one that the table has, or else what its values show."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any

from dashboard_monitor.gate.files import json_files
from dashboard_monitor.gate.files.notations import (
    BOOLEAN,
    HAS_ZONE,
    MOMENT,
    NOTATIONS,
    NUMBER,
    PLAIN_NUMBER,
    RIVALS,
    trimmed,
)
from dashboard_monitor.gate.files.serial_dates import SERIALS, suspect_serials
from dashboard_monitor.gate.files.sheets import FileError
from dashboard_monitor.gate.files.staging import CSV, JSON, PARQUET, Staging
from dashboard_monitor.gate.files.surveys import TEXT, Tally, evidence, family_of, survey
from dashboard_monitor.gate.files.types import family_of_type, number_type, parquet_conflict
from dashboard_monitor.project.hiding import MASK, Hidden
from dashboard_monitor.project.tables import Table
from dashboard_monitor.spark_sql.datatypes import quote_name
from dashboard_monitor.spark_sql.values import quote

_SETTINGS = {NUMBER: "decimal: '.'` or `decimal: ','", MOMENT: "dates: day_first` or `dates: month_first"}
_DIGITS = r"length(regexp_extract(s, '\d+'))"
_PLACES = r"length(regexp_extract(s, '\.(\d+)$', 1))"
_NEEDED_PLACES = r"length(regexp_extract(s, '\.(\d*[1-9])0*$', 1))"
_LONGEST_EXAMPLE = 60


@dataclass
class Conversion:
    staging: Staging
    table: Table
    hidden: Hidden
    columns_now: Callable[[], Mapping[str, tuple[str, str]]]
    """The name and type of each column that the table has now, by its name in lower case."""
    has_values: Callable[[str], bool]
    """Whether one of those holds anything. A column that has only been blank is not yet settled as text."""
    wall_clock_type: str
    """What the warehouse stores a time with no zone as."""
    night: date
    _tallies: dict[str, list[Tally]] = field(default_factory=dict)
    _families: dict[str, str] = field(default_factory=dict)

    def to_parquet(self) -> list[Path]:
        staging, declared = self.staging, self.table.declared_types
        if unknown := [name for name in declared if name not in staging.names]:
            columns = MASK if self.hidden.patterns else ", ".join(staging.names.values())  # a header may be data
            raise staging.sheets[0].refusal(f"the table declares {unknown[0]}, but the columns are {columns}")
        whole = {column: sql for column in staging.names if (sql := self._typed_already(column))}
        if staging.format == PARQUET and self._are_alike() and len(whole) == len(staging.names):
            return [sheet.path for sheet in staging.sheets]
        self._tallies = {column: survey(staging, column) for column in staging.names if column not in whole}
        self._families = {column: self._family(column) for column in self._tallies}
        outputs = [f"{whole.get(c) or self._parsed(c)} AS {quote_name(self._name(c))}" for c in staging.names]
        rows, target = f"SELECT {', '.join(outputs)} FROM staged ORDER BY file, line", staging.scratch / "rows.parquet"
        staging.db.execute(f"COPY ({rows}) TO {quote(str(target))} (FORMAT parquet)")
        return [target]

    @property
    def kept(self) -> Mapping[str, tuple[str, str]]:
        return self.columns_now()

    def _name(self, column: str) -> str:
        return self.kept[column][0] if column in self.kept else self.staging.names[column]

    def _are_alike(self) -> bool:
        first, *others = self.staging.sheets
        return all((each.columns, each.kinds) == (first.columns, first.kinds) for each in others)

    def _typed_already(self, column: str) -> str | None:
        """A column of Parquet files, or of JSON's arrays and objects."""
        staging, slot = self.staging, self.staging.slot(column)
        kinds = {kind for sheet in staging.sheets for kind in sheet.kinds.get(column, ())}
        if column in self.table.declared_types or not kinds:
            return None
        if staging.format == PARQUET:
            if any(column in map(str.lower, each.columns) and column not in each.kinds for each in staging.sheets):
                return None  # some files have it from their folder's name
            parquet_conflict(staging, column)
            return slot
        return self._nested(column) if json_files.NESTED in kinds else None

    def _nested(self, column: str) -> str:
        db, slot = self.staging.db, self.staging.slot(column)
        shape = f"CASE WHEN json_valid({slot}) AND {slot}[1] IN ('[', '{{') THEN {slot}[1] END"
        usual = f"(SELECT mode({shape}) FROM staged)"
        strays = f"SELECT file, line FROM staged WHERE {slot} IS NOT NULL AND ({shape}) IS DISTINCT FROM {usual}"
        if stray := db.execute(f"{strays} ORDER BY ALL LIMIT 1").fetchone():
            raise self._refusal(
                column, stray[0], stray[1], None, "is not an array or an object like the column's others"
            )
        spool = quote(str(self.staging.scratch / f"{slot}.json"))
        db.execute(f"COPY (SELECT file, line, CAST({slot} AS JSON) AS v FROM staged) TO {spool} (FORMAT json)")
        # Left alone, the reader guesses whether 01-02-2026 is in January or in February.
        reader = f"read_json({spool}, sample_size = -1, dateformat = 'iso', timestampformat = 'iso')"
        ((of_type,),) = db.execute(f"SELECT column_type FROM (DESCRIBE SELECT v FROM {reader})").fetchall()
        return f"CAST(CAST({slot} AS JSON) AS {of_type})"

    def _known_type(self, column: str) -> str | None:
        return self.table.declared_types.get(column) or self.kept.get(column, ("", None))[1]

    def _family(self, column: str) -> str:
        known, shown = family_of_type(self._known_type(column)), family_of(self.staging, column, self._tallies[column])
        is_open = known == TEXT != shown and column not in self.table.declared_types and not self.has_values(column)
        return shown if known is None or is_open else known

    def _parsed(self, column: str) -> str:
        staging, slot, family = self.staging, self.staging.slot(column), self._families[column]
        if family == TEXT:
            if column in self.table.declared_types:
                return f"CAST({slot} AS VARCHAR)"
            return f"nfc_normalize(NULLIF({trimmed(slot)}, ''))" if staging.format == CSV else f"nfc_normalize({slot})"
        standard = f"SELECT *, {self._standard(column)} AS s FROM values_{slot} WHERE v NOT NULL"
        if family == NUMBER and (money := next((each for each in self._tallies[column] if each.is_money), None)):
            fix = "remove it, or declare the column a string under the table's `columns`"
            raise self._refusal(column, money.file, money.line, money.example, f"has a currency sign: {fix}")
        staging.db.execute(f"CREATE TABLE standard_{slot} AS {standard}")
        self._refuse_serial_dates(column)
        of_type, value, fits = self._cast(column)
        misfits = f"SELECT file, line, v FROM standard_{slot} WHERE ({fits} AND {value} NOT NULL) IS NOT TRUE"
        if misfit := staging.db.execute(f"{misfits} ORDER BY ALL LIMIT 1").fetchone():
            is_declared = column in self.table.declared_types
            settled = "the column's type" if self._known_type(column) else "as the column's other values are"
            why = "as declared" if is_declared else settled
            is_set = self.staging.format == CSV and self._setting(family)
            style = ", or is not written as its `csv` settings say" if is_set else ""
            fix = "correct it, or give the column a type under the table's `columns`"
            file, line, written = misfit
            raise self._refusal(column, file, line, written, f"is not a valid {of_type} ({why}){style}: {fix}")
        same = f"known.file = staged.file AND known.written = CAST(staged.{slot} AS VARCHAR)"
        return f"(SELECT {value} FROM standard_{slot} AS known WHERE {same})"

    def _refuse_serial_dates(self, column: str) -> None:
        """They are never converted, since a spreadsheet may count its days from 1900 or from 1904."""
        family, values = self._families[column], f"standard_{self.staging.slot(column)}"
        fault = "looks like a date that a spreadsheet saved as a serial number: save it as a date"
        is_new_number = family == NUMBER != family_of_type(self._known_type(column))
        if is_new_number and (bounds := suspect_serials(self.staging.names[column], self.night)):
            low, high = bounds
            are_serials = (
                f"SELECT bool_and(TRY_CAST(s AS DOUBLE) BETWEEN {low} AND {high}) FROM {values} WHERE s NOT NULL"
            )
            suspects = f"s NOT NULL AND ({are_serials})"
            fault += ", or if it is a number, give the column a type under the table's `columns`"
        elif family == MOMENT:
            suspects = f"TRY_CAST(replace(v, ',', '.') AS DOUBLE) BETWEEN {SERIALS[0]} AND {SERIALS[1]}"
        else:
            return
        first = f"SELECT file, line, v FROM {values} WHERE {suspects} ORDER BY ALL LIMIT 1"
        if found := self.staging.db.execute(first).fetchone():
            raise self._refusal(column, found[0], found[1], found[2], fault)

    def _setting(self, family: str) -> str | None:
        if self.staging.format != CSV:
            return "." if family == NUMBER else None
        return {NUMBER: self.table.csv.decimal, MOMENT: self.table.csv.dates}.get(family)

    def _standard(self, column: str) -> str:
        """Each value as the engine's cast reads it, or NULL if it is not of the column's family."""
        family, branches = self._families[column], []
        for rival, files in self._rivals_used(column).items():
            notation = NOTATIONS[rival]
            branches.append(f"WHEN file IN {files} AND {notation.fits} THEN {notation.standard}")
        rest = [
            each for name, each in NOTATIONS.items() if each.family == family and name not in RIVALS.get(family, ())
        ]
        branches += [f"WHEN {notation.fits} THEN {notation.standard}" for notation in rest]
        if family == NUMBER:
            # Once a column holds whole numbers, a leading zero is a code's, and would be lost.
            is_declared = column in self.table.declared_types
            branches.append(f"WHEN {PLAIN_NUMBER.fits} AND ({is_declared} OR v ILIKE '%e%') THEN v")
        return f"CASE {' '.join(branches)} END"

    def _rivals_used(self, column: str) -> dict[str, list[int]]:
        """The files that use each of two rival notations. Files are judged apart, as each may be saved its own way."""
        family, used = self._families[column], dict[str, set[int]]()
        shown = evidence({name: each for name, each in self._tallies.items() if self._families[name] == family}, family)
        for tally in self._tallies[column]:
            if not tally.rivals(family):
                continue
            rival = self._setting(family) or shown.get((tally.file, column)) or shown.get((tally.file, None))
            if rival is None and (family == MOMENT or tally.has_mark):
                fix = f"under the table's `csv`, set `{_SETTINGS[family]}`, or list the column under `text`"
                fix = fix if self.staging.format == CSV else "write it year first, or declare the column a string"
                raise self._refusal(column, tally.file, tally.line, tally.example, f"can be read in two ways: {fix}")
            used.setdefault(rival or ".", set()).add(tally.file)
        return {rival: sorted(files) for rival, files in used.items()}

    def _cast(self, column: str) -> tuple[str, str, str]:
        """The column's type, the SQL that gives it to `s`, and the condition that this loses nothing."""
        family, known = self._families[column], self._known_type(column)
        known = known if family_of_type(known) == family else None
        if family == BOOLEAN:
            return "boolean", "TRY_CAST(s AS BOOLEAN)", "true"
        if family == MOMENT:
            has_time, has_zone = self._measure(column, "bool_or(s LIKE '%:%')", f"bool_or({HAS_ZONE})")
            if (of_type := known or ("timestamp" if has_time else "date")) == "date":
                is_midnight = f"TRY_CAST(s AS TIMESTAMP) = TRY_CAST(s AS DATE) AND NOT {HAS_ZONE}"
                return of_type, "TRY_CAST(s AS DATE)", is_midnight
            if of_type == "timestamp_ntz":
                return of_type, "TRY_CAST(s AS TIMESTAMP)", f"NOT {HAS_ZONE}"
            return of_type, f"TRY_CAST(s AS {'TIMESTAMPTZ' if has_zone else self.wall_clock_type})", "true"
        sizes = (f"coalesce(max({size}), 0)" for size in (_DIGITS, _PLACES, _NEEDED_PLACES))
        digits, places, needed, is_float = self._measure(column, *sizes, "bool_or(regexp_matches(s, '[a-zA-Z]'))")
        fitting = number_type(known, digits, places, needed, is_float=is_float, is_json=self.staging.format == JSON)
        of_type = self.table.declared_types.get(column, fitting)
        value = f"TRY_CAST(s AS {of_type})"
        if of_type in ("float", "double"):
            # Where a fraction made the column a double, a long id beside it must keep its last digits.
            rounds = (
                f"regexp_full_match(s, '-?\\d{{16,19}}') AND TRY_CAST({value} AS HUGEINT) <> TRY_CAST(s AS HUGEINT)"
            )
            return of_type, value, f"(isfinite({value}) OR s ILIKE '%n%') AND NOT ({'false' if known else rounds})"
        scale = found[1] if (found := re.search(r",(\d+)", of_type)) else 0
        same_size = f"CAST(CAST({value} AS VARCHAR) AS DOUBLE) = TRY_CAST(s AS DOUBLE)"
        return of_type, value, f"if(s ILIKE '%e%', {same_size}, {_NEEDED_PLACES} <= {scale})"

    def _measure(self, column: str, *aggregates: str) -> tuple[Any, ...]:
        table = f"standard_{self.staging.slot(column)}"
        return self.staging.db.execute(f"SELECT {', '.join(aggregates)} FROM {table}").fetchall()[0]

    def _refusal(self, column: str, file: int, line: int, value: str | None, fault: str) -> FileError:
        # A value that does not fit may have slipped in from a hidden column.
        is_shown = value is not None and not any(map(self.hidden.covers, self.staging.names))
        quoted = repr(str(value)[:_LONGEST_EXAMPLE]) if is_shown else "the value"
        return self.staging.sheets[file].refusal(f"{quoted} {fault}", line, self.staging.names[column])
