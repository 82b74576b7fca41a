"""The one statement that profiles a dataset, whatever its width."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from dashboard_monitor.engines.interface import Column, Kind
from dashboard_monitor.queries.sources import Source
from dashboard_monitor.sql.syntax import quote_name

PERCENTILES = (5, 25, 50, 75, 95)
MAX_LABEL_LENGTH = 200

_MOMENTS = {
    "mean": "AVG",
    "stddev": "STDDEV_SAMP",
    "skewness": "SKEWNESS",
    "kurtosis": "KURTOSIS",
}
_MOST_GROUPING_SETS = 60  # Spark allows 64 grouping columns


@dataclass(frozen=True)
class ProfileStatement:
    sql: str
    """It gives one row."""
    layout: list[tuple[int | None, str]]
    """Each position's column number (None for the dataset) and metric.

    `distinct_rows` and `paired_rows` say how many there are, and how many of those occur an even number of times.
    `frequencies` is a list of structs that start with a column number and a kind:

    `spread`: distinct values, the commonest one's count, NULL, the sum of n·log2(n) over the values' counts.
    `top`: place, count, value.  `histogram`: bin, count.
    """


class Extras(NamedTuple):
    """The costly parts of a profile, which can be left out."""

    percentiles: bool
    bins: int | None
    duplicates: bool


def is_number(column: Column) -> bool:
    return column.kind in (Kind.EXACT, Kind.FLOAT)


def is_category(column: Column) -> bool:
    return column.kind in (Kind.TEXT, Kind.BOOLEAN, Kind.OTHER)


@lru_cache(maxsize=1024)
def profile_statement(
    source: Source,
    columns: tuple[Column, ...],
    hidden: frozenset[int],
    top_k: int,
    extras: Extras,
    origins: tuple[tuple[int, int], ...] = (),
) -> ProfileStatement:
    """Of the `hidden` columns only counts leave the warehouse.

    `origins` are column numbers, each with a whole number to measure from, for values too large for a double.
    """
    shown = [index for index in range(len(columns)) if index not in hidden]
    listed = frozenset(index for index in shown if top_k and is_category(columns[index]))
    numbers = {index: _finite(index, columns[index]) for index in shown if is_number(columns[index])}
    numbers |= {index: f"CAST(CAST(v{index} AS DECIMAL(38, 0)) - {origin}BD AS DOUBLE)" for index, origin in origins}
    cleaned = ", ".join(f"{_cleaned(column)} AS v{index}" for index, column in enumerate(columns))
    steps = {"__values": f"SELECT {cleaned} FROM {source.relation}"}
    summary: dict[tuple[int | None, str], str] = {(None, "row_count"): "COUNT(*)"}
    summary |= {(index, "present"): f"COUNT(v{index})" for index in range(len(columns))}
    summary |= {(i, metric): sql for i in shown for metric, sql in _summary(i, columns[i], numbers.get(i)).items()}
    fractions = ", ".join(str(percent / 100) for percent in PERCENTILES)
    if extras.percentiles:
        summary |= {(i, "percentiles"): f"PERCENTILE({number}, ARRAY({fractions}))" for i, number in numbers.items()}
    counted = [
        range(len(columns))[start : start + _MOST_GROUPING_SETS]
        for start in range(0, len(columns), _MOST_GROUPING_SETS)
    ]
    counts = "\nUNION ALL\n".join(_counts(indexes, numbers, listed) for indexes in counted)
    outputs = [_SPREAD, *([_TOP.format(top_k=top_k, length=MAX_LABEL_LENGTH)] if listed else [])]
    outputs += [_HISTOGRAM.format(bins=extras.bins)] if extras.bins and numbers else []
    steps |= {
        "__summary": f"SELECT {', '.join(f'{sql} AS s{n}' for n, sql in enumerate(summary.values()))} FROM __values",
        "__counts": counts,
        "__frequencies": _FREQUENCIES.format(rows="\nUNION ALL\n".join(outputs)),
    }
    parts, layout = ["__summary", "__frequencies"], [*summary, (None, "frequencies")]
    if extras.duplicates:
        steps["__distinct"] = _DISTINCT.format(columns=", ".join(f"v{index}" for index in range(len(columns))))
        parts.append("__distinct")
        layout += [(None, "distinct_rows"), (None, "paired_rows")]
    return ProfileStatement(source.statement(f"SELECT * FROM {' CROSS JOIN '.join(parts)}", **steps), layout)


def _cleaned(column: Column) -> str:
    name = quote_name(column.name)
    if column.kind is Kind.FLOAT:
        return f"CASE WHEN NOT ISNAN({name}) THEN {name} END"
    if column.type.startswith(("array", "map", "struct")):
        return f"TO_JSON({name})"
    if column.type == "binary":
        return f"HEX({name})"
    return f"CAST({name} AS STRING)" if column.kind is Kind.OTHER else name


def _finite(index: int, column: Column) -> str:
    number = f"CAST(v{index} AS DOUBLE)"
    return (
        f"CASE WHEN ABS({number}) < CAST('Infinity' AS DOUBLE) THEN {number} END"
        if column.kind is Kind.FLOAT
        else number
    )


def _summary(index: int, column: Column, number: str | None) -> dict[str, str]:
    if number is None:
        return {} if is_category(column) else {"earliest": f"MIN(v{index})", "latest": f"MAX(v{index})"}
    exact = f"v{index}" if column.kind is Kind.EXACT else number
    metrics = {metric: f"{function}({number})" for metric, function in _MOMENTS.items()}
    return metrics | {"min": f"MIN({exact})", "max": f"MAX({exact})"}


def _counts(indexes: Sequence[int], numbers: Mapping[int, str], listed: frozenset[int]) -> str:
    """How often each value of each column occurs. Missing values get no column number."""

    def own(outputs: dict[int, str], sql_type: str) -> str:
        # Outside its own grouping set, a column is NULL.
        branches = " ".join(f"WHEN v{index} IS NOT NULL THEN {output}" for index, output in outputs.items())
        return f"CASE {branches} END" if outputs else f"CAST(NULL AS {sql_type})"

    return (
        f"SELECT {own({i: str(i) for i in indexes}, 'INT')} AS col,"
        f" {own({i: f'CAST(v{i} AS STRING)' for i in indexes if i in listed}, 'STRING')} AS label,"
        f" {own({i: numbers[i] for i in indexes if i in numbers}, 'DOUBLE')} AS num,"
        f" COUNT(*) AS n FROM __values GROUP BY GROUPING SETS ({', '.join(f'(v{i})' for i in indexes)})"
    )


_DISTINCT = """\
SELECT COUNT(*) AS distinct_rows, COUNT(CASE WHEN n % 2 = 0 THEN 1 END) AS paired_rows
FROM (SELECT COUNT(*) AS n FROM __values GROUP BY {columns})"""

_FREQUENCIES = """\
SELECT COLLECT_LIST(STRUCT(col, metric, a, b, label, information)) AS frequencies FROM (
{rows}
)"""

_SPREAD = """\
SELECT col, 'spread' AS metric, COUNT(*) AS a, MAX(n) AS b, CAST(NULL AS STRING) AS label,
  SUM(n * LOG2(n)) AS information
FROM __counts WHERE col IS NOT NULL GROUP BY col"""

_TOP = """\
SELECT col, 'top', place, n, LEFT(label, {length}), CAST(NULL AS DOUBLE)
FROM (
  SELECT *, ROW_NUMBER() OVER (PARTITION BY col ORDER BY n DESC, label) AS place FROM __counts WHERE label IS NOT NULL
) WHERE place <= {top_k}"""

_HISTOGRAM = """\
SELECT col, 'histogram', bin, SUM(n), CAST(NULL AS STRING), CAST(NULL AS DOUBLE)
FROM (
  SELECT col, n, LEAST(FLOOR(COALESCE(TRY_DIVIDE((num - low) * {bins}, high - low), 0)) + 1, {bins}) AS bin
  FROM __counts JOIN (SELECT col, MIN(num) AS low, MAX(num) AS high FROM __counts GROUP BY col) AS bounds USING (col)
  WHERE num IS NOT NULL
) GROUP BY col, bin"""
