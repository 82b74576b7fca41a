"""Splitting a CSV file strictly.

DuckDB's reader drops a row's surplus field when it is empty, and cannot say which line a value was on.
"""

import csv
import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from itertools import chain, islice
from typing import TextIO

from dashboard_monitor.gate.files.notations import NULLS
from dashboard_monitor.gate.files.sheets import Sheet
from dashboard_monitor.project.tables import Csv

Record = tuple[int, list[str]]
"""The line that a row starts on, and its fields."""

_DELIMITERS = ",;\t|"
_EXCEL_HINT = re.compile(r"sep=(.)\n?", re.IGNORECASE)
_TOTAL = re.compile(r"((grand |sub-?)?totals?|sum):?", re.IGNORECASE)
_NUMBER = re.compile(r"-?\d+([.,]\d+)*")
_DATE = re.compile(r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})([ T]\d.*)?")
_YEAR = re.compile(r"(19|20)\d\d")
_ABOVE = "if the header is further down, set `skip_rows` under the table's `csv`"
_LONGEST_FIELD = 2**24


def read_csv(sheet: Sheet, options: Csv) -> Iterator[Record]:
    """Its rows, under the columns that it gives `sheet`."""
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_FIELD))
    with sheet.text(options.encoding) as stream:
        records = _records(sheet, stream, options)
        top, header = next(records, (0, []))
        if not header:
            raise sheet.refusal("the file is empty, without even a header")
        names = [name.strip() for name in header]
        names[0] = names[0] or "column0"  # an exported index
        sheet.columns = _distinct(sheet, top, [name for name in names if name])
        unnamed = [place for place, name in enumerate(names) if not name]
        first = list(islice(records, 1))
        if first and options.skip_rows is None and _is_data(names, first[0][1]):
            fix = "add a header, or if this is one, set `skip_rows: 0` under the table's `csv`"
            raise sheet.refusal(f"it looks like a row of data, and not a header: {fix}", top)
        for line, fields in _above_the_footer(sheet, chain(first, records), options):
            if len(fields) != len(names):
                fix = f"quote any value that holds the delimiter, or {_ABOVE}"
                raise sheet.refusal(f"it has {len(fields)} fields, and line {top} has {len(names)}: {fix}", line)
            if fields == header:
                raise sheet.refusal("it repeats the header", line)
            for place in reversed(unnamed):
                if fields.pop(place).strip():
                    raise sheet.refusal(f"line {top} gives this column no name: {_ABOVE}", line, str(place + 1))
            yield line, fields


def _records(sheet: Sheet, stream: TextIO, options: Csv) -> Iterator[Record]:
    """Those that are not blank."""
    lines = islice(enumerate(stream), options.skip_rows, None)
    above, first = next(((number, text) for number, text in lines if text.strip()), (0, ""))
    first, delimiter = first.removeprefix("\ufeff"), options.delimiter
    if hint := _EXCEL_HINT.fullmatch(first):
        above, first, delimiter = above + 1, stream.readline(), delimiter or hint[1]
    if first.startswith("```"):
        raise sheet.refusal("it is a Markdown code fence: remove it", above + 1)
    if "\0" in first:
        raise sheet.refusal("it is not text in the expected encoding: set `encoding` under the table's `csv`")
    delimiter = delimiter or _delimiter(sheet, first, above + 1)
    # The reader splits on one character, so the unit separator stands in for a longer delimiter.
    single = "\x1f" if delimiter[1:] else delimiter
    # Files that were joined end to end each bring their byte order mark.
    text = (each.removeprefix("\ufeff").replace(delimiter, single) for each in chain([first], stream))
    reader = csv.reader(text, delimiter=single, strict=True, skipinitialspace=f"{delimiter} " in first)
    line, is_unsplit = above + 1, not options.delimiter and delimiter not in first
    try:
        for fields in reader:
            if is_unsplit and fields and re.search("[;\t|]", fields[0]):
                fix = f"set `delimiter` under the table's `csv`, or {_ABOVE}"
                raise sheet.refusal(f"it seems to have several fields, and line {above + 1} has one: {fix}", line)
            last = above + reader.line_num
            if last > line and not options.multiline and _may_be_several_rows(fields, single):
                reason = f"a quote opens here and closes on line {last}, but each of those lines could be a row"
                fix = "remove the stray quotes or, if it is one value, set `multiline: true` under the table's `csv`"
                raise sheet.refusal(f"{reason}: {fix}", line)
            if "".join(fields).strip():
                yield line, fields if single == delimiter else [each.replace(single, delimiter) for each in fields]
            line = last + 1
    except csv.Error as error:
        fix = "a value in quotes must end with one, and double any inside it"
        raise sheet.refusal(f"its quotes do not pair up ({error}): {fix}", line) from None


def _may_be_several_rows(fields: list[str], delimiter: str) -> bool:
    """Whether a value of several lines would leave whole rows if its quotes were strays."""
    for place, value in enumerate(fields):
        if "\n" not in value:
            continue
        first, *between, last = (each.split(delimiter) for each in value.split("\n"))
        ends = [*fields[:place], *first], [*last, *fields[place + 1 :]]
        fitting = [len(row) == len(fields) for row in between if "".join(row).strip()]
        if all(len(row) == len(fields) for row in ends) and 2 * sum(fitting) >= len(fitting):
            # The fields outside the quotes are sure, so they say what a row has in their columns.
            pairs = [*zip(fields[:place], last, strict=False), *zip(fields[place + 1 :], first[1:], strict=True)]
            if not any(_shape(sure) and _is_words(other) for sure, other in pairs):
                return True
    return False


def _is_words(field: str) -> bool:
    """It could be no number, date, code or null."""
    return not re.search(r"\d", field) and field.strip().lower() not in (*NULLS, "nan")


def _delimiter(sheet: Sheet, header: str, line: int) -> str:
    """Only the header is asked, so that no bad row can change how the others are read."""
    unquoted = re.sub(r'"[^"]*("|$)', "", header)
    second, first = sorted(_DELIMITERS, key=unquoted.count)[-2:]
    if unquoted.count(first) == unquoted.count(second) > 0:
        raise sheet.refusal(f"{first!r} or {second!r} could split it: set `delimiter` under the table's `csv`", line)
    return first if first in unquoted else ","


def _distinct(sheet: Sheet, line: int, names: list[str]) -> list[str]:
    """The line may be a row of data, so its fields are counted and not quoted."""
    folded = [name.lower() for name in names]
    for place, name in enumerate(folded):
        if name in folded[:place]:
            reason = f"columns {folded.index(name) + 1} and {place + 1} have the same name: rename one, or {_ABOVE}"
            raise sheet.refusal(reason, line)
    return names


def _is_data(header: list[str], row: list[str]) -> bool:
    """It has a number or a date wherever the next row does. Years are no sign, as they often head numbers."""
    typed = [(name, _shape(value)) for name, value in zip(header, row, strict=False) if name and _shape(value)]
    are_years = all(_YEAR.fullmatch(name) for name, _ in typed)
    return not are_years and all(_shape(name) is shape for name, shape in typed)


def _shape(field: str) -> re.Pattern[str] | None:
    return next((shape for shape in (_DATE, _NUMBER) if shape.fullmatch(field.strip())), None)


def _above_the_footer(sheet: Sheet, records: Iterator[Record], options: Csv) -> Iterator[Record]:
    footer = options.skip_footer
    waiting = deque(islice(records, 1 if footer is None else footer))
    for record in records:
        waiting.append(record)
        yield waiting.popleft()
    if footer is None and waiting:
        line, fields = waiting[0]
        if _TOTAL.fullmatch(next(filter(None, map(str.strip, fields)))) or _adds_up(sheet, options, fields):
            fix = "under the table's `csv`, set `skip_footer: 1`, or `skip_footer: 0` if it is data"
            raise sheet.refusal(f"it looks like a row of totals: {fix}", line)
        yield line, fields


def _adds_up(sheet: Sheet, options: Csv, last: list[str]) -> bool:
    """Whether a last row with no label has only numbers, of which one is the sum of those above it."""
    filled = [place for place, field in enumerate(last) if field.strip()]
    if 0 in filled or any(_shape(last[place]) is not _NUMBER for place in filled):
        return False
    with sheet.text(options.encoding) as stream:
        rows = [
            [fields[n] for n in filled] for _, fields in _records(sheet, stream, options) if len(fields) == len(last)
        ]
    for column in zip(*rows[1:], strict=True):
        for notation in (str.maketrans("", "", ","), str.maketrans(",", ".", ".")):
            with suppress(InvalidOperation):
                *terms, total = (Decimal(each.translate(notation)) for each in column if each.strip())
                if terms[1:] and total and sum(terms) == total:
                    return True
    return False
