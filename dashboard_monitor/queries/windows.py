"""The conditions that confine a tile or a dataset in time, and a statement that finds the days they let through."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from sqlglot import exp

from dashboard_monitor.queries.anatomy import conjuncts
from dashboard_monitor.queries.plans import Plan, once_for_each_plan
from dashboard_monitor.queries.sources import Source
from dashboard_monitor.sql.syntax import function_name, parse, quote_text, show, spelling

DAYS_PROBED = 20 * 366

_MOMENT = "__moment"
_DATED = re.compile(r"\b(RELATIVE_DATE|CURRENT_DATE|CURDATE)\b|'\d{4}-\d\d-\d\d", re.IGNORECASE)
_TIMED = re.compile(r"\b(RELATIVE_TIMESTAMP|CURRENT_TIMESTAMP|LOCALTIMESTAMP)\b|\b(NOW|GETDATE)\(", re.IGNORECASE)
_WHOLE_DAYS = re.compile(
    r"RELATIVE_TIMESTAMP\('[^']*/[dwMQy]'|(DATE\(|DATE_TRUNC\('(DAY|WEEK|MONTH|QUARTER|YEAR)', |CAST\()"
    r"(NOW|GETDATE|CURRENT_TIMESTAMP)",
    re.IGNORECASE,
)


class Confinement(NamedTuple):
    probed: tuple[str, ...] = ()
    """Conditions on one column, which a probe's moment stands in for."""
    opaque: tuple[str, ...] = ()
    """Conditions that days cannot express. They cover the same time only if they read the same."""


@lru_cache(maxsize=2048)
def of_source(source: Source) -> Confinement:
    return _confinement(_row_conditions(_dataset(source.sql)))


@lru_cache(maxsize=64)
def _dataset(sql: str) -> exp.Expr:
    """Shared by all of its tiles, so it must not be changed."""
    return parse(sql)


@once_for_each_plan
def of_plan(plan: Plan) -> Confinement:
    dataset = _dataset(plan.source.sql)
    read = {column.name.lower() for column in plan.value.find_all(exp.Column)}
    formulas = [plan.value, *(alias for alias in dataset.find_all(exp.Alias) if alias.alias.lower() in read)]
    cases = [node.this for formula in formulas for node in formula.find_all(exp.If, exp.Where)]
    cases += [
        node.expressions[0]
        for formula in formulas
        for node in formula.find_all(exp.Anonymous)
        if function_name(node) in ("IF", "IFF", "COUNT_IF") and node.expressions
    ]
    return _confinement([*_row_conditions(dataset), *(c for tree in (plan.where, *cases) for c in conjuncts(tree))])


def in_period(confinement: Confinement, period: exp.Expr, shown: object) -> Confinement:
    """Narrowed to the one period that a counter shows."""
    if isinstance(shown, date) and (moment := _on_probe(period)):
        same = f"CAST({moment} AS TIMESTAMP) = CAST({quote_text(str(shown)[:19])} AS TIMESTAMP)"
        if str(shown)[11:19] in ("", "00:00:00"):
            return confinement._replace(probed=(*confinement.probed, same))
    return confinement._replace(opaque=(*confinement.opaque, f"period {shown}"))


def probe_statement(confinements: Sequence[Confinement]) -> str:
    """For each, the first and last day that it lets through, up to the viewer's today. It reads no table."""
    edges = ", ".join(
        f"{edge}(CASE WHEN {' AND '.join(f'({sql})' for sql in confinement.probed)} THEN {_MOMENT} END)"
        for confinement in confinements
        for edge in ("MIN", "MAX")
    )
    day = "DATE_SUB(CURRENT_DATE(), CAST(id AS INT))"
    return f"SELECT {edges} FROM (SELECT {day} AS {_MOMENT} FROM RANGE({DAYS_PROBED + 1})) AS days"


def _row_conditions(query: exp.Expr) -> Iterator[exp.Expr]:
    for clause in query.find_all(exp.Where, exp.Having, exp.Join):
        if not clause.find_ancestor(exp.Where, exp.Filter, exp.Alias):
            yield from conjuncts(clause.args.get("on") if isinstance(clause, exp.Join) else clause.this)


def _confinement(conditions: Iterable[exp.Expr]) -> Confinement:
    probed, opaque = set(), set()
    for condition in conditions:
        sql = show(condition)
        follows_the_data = condition.find(exp.Query) and "MAX(" in sql.upper()
        if not condition.find(exp.Column) or not (follows_the_data or _DATED.search(sql) or _TIMED.search(sql)):
            continue
        if not _TIMED.search(_WHOLE_DAYS.sub("", sql)) and (on_probe := _on_probe(condition)):
            probed.add(on_probe)
        else:
            opaque.add(spelling(condition.transform(lambda n: exp.column("_") if isinstance(n, exp.Column) else n)))
    return Confinement(tuple(sorted(probed)), tuple(sorted(opaque)))


def _on_probe(tree: exp.Expr) -> str | None:
    names = {column.name.lower() for column in tree.find_all(exp.Column) if not _is_unit(column)}
    if len(names) != 1 or tree.find(exp.Query):
        return None
    return show(tree.transform(lambda n: exp.column(_MOMENT) if isinstance(n, exp.Column) and not _is_unit(n) else n))


def _is_unit(column: exp.Column) -> bool:
    """The parser reads the DAY in DATEADD(DAY, 1, d) as a column."""
    call = column.parent
    leads = isinstance(call, exp.Anonymous) and len(call.expressions) == 3 and call.expressions[0] is column
    return leads and column.name.lower() in ("day", "week", "month", "quarter", "year")
