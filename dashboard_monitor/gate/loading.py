"""Loading a table from files. A CSV arrives as text, and a column gets a type only if every value leaves no doubt."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from dashboard_monitor.engines.interface import CsvLayout
from dashboard_monitor.errors import QueryError
from dashboard_monitor.gate.gate import Gate
from dashboard_monitor.lineage.tables import MedallionTable
from dashboard_monitor.project.tables import Csv
from dashboard_monitor.sql.names import quote_dotted
from dashboard_monitor.sql.syntax import quote_name, quote_text

_BLANKS = "'', 'null', 'na', 'n/a', '#n/a', 'none', '-'"
_TIME = r"([ T]\d\d?:\d\d(:\d\d(\.\d+)?)?( ?(Z|[+-]\d\d(:?\d\d)?))?)?"
_DAY, _MONTH = "(0?[1-9]|[12][0-9]|3[01])", "(0?[1-9]|1[0-2])"
# No pattern for a number allows a leading zero or a plus sign: those are codes and telephone numbers.
_SHAPES = {
    "boolean": "true|false|True|False|TRUE|FALSE",
    "whole": r"-?(0|[1-9]\d{0,17})",
    "point": r"-?((0|[1-9]\d{0,17}|[1-9]\d{0,2}(,\d{3}){1,5})(\.\d+)?|\.\d+)",
    "comma": r"-?(0|[1-9]\d{0,17}|[1-9]\d{0,2}(\.\d{3}){1,5})(,\d+)?",
    "scientific": r"-?((0|[1-9]\d{0,17})(\.\d+)?|\d\.\d+[eE][+-]?\d+|\d[eE][+-]\d+|NaN|nan|inf|Infinity)",
    "year_first": rf"\d{{4}}[-/.]{_MONTH}[-/.]{_DAY}{_TIME}",
    "day_first": rf"{_DAY}[-/.]{_MONTH}[-/.]\d{{4}}{_TIME}",
    "month_first": rf"{_MONTH}[-/.]{_DAY}[-/.]\d{{4}}{_TIME}",
}
_DATE_PARTS = {"year_first": "$1-$2-$3", "day_first": "$3-$2-$1", "month_first": "$3-$1-$2"}
_MOST_EXACT_PLACES = 9
_DELIMITERS = "[,;|\t]"
_UNNAMED = re.compile(r"(column|_c)\d+")


@dataclass(frozen=True)
class _Survey:
    name: str
    shapes: frozenset[str]
    """Those that every value has."""
    example: str | None
    longest: int
    places: int


def load_files(gate: Gate, table: MedallionTable, target: str) -> None:
    files, csv = gate.project.find(table.spec.files or ""), table.spec.csv
    if not files:
        raise QueryError(f"no file matches {table.spec.files}")
    layout = CsvLayout(csv.delimiter, csv.skip_rows, csv.encoding)
    if not re.search(r"\.(csv|tsv|txt)(\.gz)?$", files[0].name.lower()):
        gate.warehouse.load_table(target, files, layout)
        return
    text = gate.aside(table.name, f"text_{gate.new_copy(table.name)[-8:]}")
    try:
        _load_text(gate, text, files, layout)
        gate.warehouse.replace_table(target, _typed_rows(gate, table, quote_dotted(text)))
    finally:
        gate.warehouse.drop_table(text)


def _load_text(gate: Gate, text: str, files: Sequence[Path], layout: CsvLayout) -> None:
    try:
        gate.warehouse.load_table(text, files, layout)
    except QueryError as error:
        advice = "check its line ends and quotes, or set `delimiter`, `skip_rows` or `encoding` under the table's `csv`"
        raise QueryError(f"{str(error).rstrip('.')}; {advice}") from error


def _header(gate: Gate, text: str, csv: Csv) -> list[str]:
    """The columns that have a name or any values. A reader that took the wrong line or delimiter shows here."""
    names = [column.name for column in gate.warehouse.describe(f"SELECT * FROM {text}")]
    unsplit = f"SELECT 1 FROM {text} WHERE {quote_name(names[0])} RLIKE '{_DELIMITERS}' LIMIT 1"
    if not (names[1:] or csv.delimiter) and (re.search(_DELIMITERS, names[0]) or gate.warehouse.query(unsplit)):
        raise QueryError(
            f"its lines do not all split as its first does ({names[0]}): "
            "mend the uneven line, or set `skip_rows` or `delimiter` under the table's `csv`"
        )
    unnamed = [name for name in names if _UNNAMED.fullmatch(name)]
    counts = ", ".join(f"COUNT({_value(name)})" for name in unnamed)
    used = dict(zip(unnamed, gate.warehouse.query(f"SELECT {counts} FROM {text}")[0], strict=True)) if unnamed else {}
    # An exported index is a first column with no name.
    if csv.skip_rows is None and any(used.get(name) for name in names[1:]):
        raise QueryError(
            f"its first line ({names[0]}) does not name every column: "
            "under the table's `csv`, set `skip_rows` to the number of lines above the header"
        )
    if not (kept := [name for name in names if used.get(name, True)]):
        raise QueryError("its file is empty, without even a header")
    return kept


def _typed_rows(gate: Gate, table: MedallionTable, text: str) -> str:
    csv = table.spec.csv
    names = _header(gate, text, csv)
    if unknown := [name for name in csv.text if name.lower() not in map(str.lower, names)]:
        raise QueryError(f"csv.text names {unknown[0]}, but the columns are {', '.join(names)}")
    surveys = _survey(gate, text, [name for name in names if name.lower() not in map(str.lower, csv.text)])
    values = {each.name: _typed(each, surveys, csv) for each in surveys}
    if (blank := {each.name for each in surveys if each.example is None}) and gate.warehouse.version(table.name):
        # A column with no values tonight keeps the type that it had.
        before = gate.warehouse.describe(f"SELECT * FROM {quote_dotted(table.name)}")
        values |= {c.name: f"CAST(NULL AS {c.type})" for c in before if c.name in blank and c.type != "string"}
    columns = ", ".join(f"{values.get(name, quote_name(name))} AS {quote_name(name)}" for name in names)
    filled = " OR ".join(f"TRIM({quote_name(name)}) <> ''" for name in names)
    return f"SELECT {columns} FROM (SELECT * FROM {text} WHERE {filled})"


def _value(name: str) -> str:
    trimmed = f"TRIM({quote_name(name)})"
    return f"CASE WHEN LOWER({trimmed}) NOT IN ({_BLANKS}) THEN {trimmed} END"


def _survey(gate: Gate, text: str, names: Sequence[str]) -> list[_Survey]:
    if not names:
        return []
    values = ", ".join(f"{_value(name)} AS v{index}" for index, name in enumerate(names))
    aggregates = [
        aggregate
        for value in (f"v{index}" for index in range(len(names)))
        for aggregate in (
            f"COALESCE(MAX(CASE WHEN {value} RLIKE '[.,]' THEN {value} END), MAX({value}))",
            f"MAX(LENGTH({value}))",
            f"MAX(LENGTH(REGEXP_EXTRACT({value}, '[.,]([0-9]+)$', 1)))",
            *(f"BOOL_AND({value} RLIKE {quote_text(f'^({shape})$')})" for shape in _SHAPES.values()),
        )
    ]
    (row,) = gate.warehouse.query(f"SELECT {', '.join(aggregates)} FROM (SELECT {values} FROM {text})")
    width, surveys = len(aggregates) // len(names), []
    for index, name in enumerate(names):
        example, longest, places, *fits = row[index * width : (index + 1) * width]
        shapes = frozenset(shape for shape, fit in zip(_SHAPES, fits, strict=True) if fit)
        surveys.append(_Survey(name, shapes, example, longest or 0, places or 0))
    return surveys


def _typed(column: _Survey, file: Sequence[_Survey], csv: Csv) -> str:
    value, shapes = _value(column.name), column.shapes
    if "boolean" in shapes:
        return f"CAST({value} AS BOOLEAN)"
    if "whole" in shapes:
        return f"CAST({value} AS BIGINT)"
    if shapes & {"point", "comma"}:
        declared = csv.decimal and {".": "point", ",": "comma"}[csv.decimal]
        style = _choose(column, file, ("point", "comma"), declared, "decimal: '.'` or `decimal: ','")
        digits = f"REPLACE({value}, ',', '')" if style == "point" else f"REPLACE(REPLACE({value}, '.', ''), ',', '.')"
        exact = f"DECIMAL({18 if column.longest + column.places <= 18 else 38}, {column.places})"
        return f"CAST({digits} AS {exact if column.places <= _MOST_EXACT_PLACES else 'DOUBLE'})"
    if "scientific" in shapes:
        return f"CAST({value} AS DOUBLE)"
    if shapes & _DATE_PARTS.keys():
        order = "year_first"
        if order not in shapes:
            fix = "dates: day_first` or `dates: month_first"
            order = _choose(column, file, ("day_first", "month_first"), csv.dates, fix)
        ordered = f"REGEXP_REPLACE({value}, '^([0-9]+)[-/.]([0-9]+)[-/.]([0-9]+)', '{_DATE_PARTS[order]}')"
        return f"CAST({ordered} AS {'DATE' if column.longest <= len('2000-01-01') else 'TIMESTAMP'})"
    return quote_name(column.name)


def _choose(column: _Survey, file: Sequence[_Survey], pair: tuple[str, str], declared: str | None, fix: str) -> str:
    """One of two ways to write a value: as declared, or as this column or the file's others can only be read."""
    fitting = column.shapes & set(pair)
    if declared and declared not in fitting:
        raise QueryError(
            f"{column.name} has values such as {column.example} that are not written as its `csv` settings say; "
            "correct them, or list the column under `text`"
        )
    certain = {shape for other in file if len(other.shapes & set(pair)) == 1 for shape in other.shapes & set(pair)}
    choices = {declared} if declared else fitting if len(fitting) == 1 else certain
    if len(choices) != 1:
        raise QueryError(
            f"{column.name} has values such as {column.example}, which can be read in two ways: "
            f"under the table's `csv`, set `{fix}`, or list the column under `text`"
        )
    return next(iter(choices))
