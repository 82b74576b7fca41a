"""An inline metric view (a dataset's `config`) as a plain query and its calculations."""

import re
from collections.abc import Iterator

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from dashboard_monitor.dashboards.lakeview.model import MetricView, ViewField, ViewJoin
from dashboard_monitor.errors import UnsupportedError
from dashboard_monitor.sql.names import quote_dotted
from dashboard_monitor.sql.syntax import Replacement, parse, quote_name, splice, split, text_of, tokenize

SOURCE = "source"


def view_query(view: MetricView) -> str:
    """The source's rows, with each joined column that the view uses beside them as `join.column`."""
    if not view.joins and not view.filter:
        return view.source if _is_query(view.source) else f"SELECT * FROM {quote_dotted(view.source)}"
    joined = {
        edit.text: field.expr[edit.start : edit.end + 1]
        for field in (*view.dimensions, *view.measures)
        for edit in _flattening(field.expr, view)
    }
    columns = "".join(f", {original} AS {flat}" for flat, original in joined.items())
    joins = "".join(f"\nLEFT JOIN {_relation(j.source)} AS {quote_name(j.name)} {_condition(j)}" for j in view.joins)
    where = f"\nWHERE {view.filter}" if view.filter else ""
    return f"SELECT {SOURCE}.*{columns}\nFROM {_relation(view.source)} AS {SOURCE}{joins}{where}"


def view_fields(view: MetricView) -> Iterator[tuple[str, str | UnsupportedError]]:
    """Each dimension's and measure's name and its expression over `view_query`."""
    for field in (*view.dimensions, *view.measures):
        if field.expr.strip() in ("*", f"{SOURCE}.*"):
            continue
        if field.window:
            yield _name(field), UnsupportedError(f"{_name(field)} is a window measure, which is not supported")
        else:
            yield _name(field), splice(field.expr, _flattening(field.expr, view))


def _name(field: ViewField) -> str:
    if field.name:
        return field.name
    column = parse(field.expr)
    if not isinstance(column, exp.Column) or column.is_star:
        raise UnsupportedError(f"the metric view's field {field.expr} has no name")
    return column.name


def _flattening(expression: str, view: MetricView) -> Iterator[Replacement]:
    """Point each `join.column` at the single column that `view_query` gives that name."""
    joins, tokens = {join.name.lower() for join in view.joins}, tokenize(expression)
    for owner, dot, column in zip(tokens, tokens[1:], tokens[2:], strict=False):
        if dot.token_type is TokenType.DOT and owner.text.lower() in joins and column.token_type is not TokenType.STAR:
            yield Replacement(owner.start, column.end, quote_name(f"{owner.text}.{column.text}".lower()))


def _is_query(source: str) -> bool:
    return re.search(r"\bselect\b", re.sub(r"`[^`]*`", "", source), re.IGNORECASE) is not None


def _relation(source: str) -> str:
    if not _is_query(source):
        return quote_dotted(source)
    statements = split(tokenize(source), TokenType.SEMICOLON)
    if len(statements) != 1:
        raise UnsupportedError("a metric view's source has several statements")
    return f"(\n{text_of(source, statements[0])}\n)"


def _condition(join: ViewJoin) -> str:
    if join.on:
        return f"ON {join.on}\n"
    if not join.using:
        raise UnsupportedError(f"the metric view's join {join.name} has no condition")
    return "ON " + " AND ".join(f"{quote_name(SOURCE, key)} = {quote_name(join.name, key)}" for key in join.using)
