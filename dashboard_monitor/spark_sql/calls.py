"""Function calls, with the clauses that may surround them."""

import re
from collections.abc import Sequence
from dataclasses import replace

from sqlglot import exp

from dashboard_monitor.errors import QueryError, UnsupportedError

from .datatypes import BIGINT, TINYINT
from .functions.aggregates import EVERY_ROW, Aggregation
from .functions.collections import zip_arrays
from .functions.generators import Columns
from .functions.predicates import condition
from .functions.registry import (
    AGGREGATES,
    GENERATORS,
    SCALARS,
    WINDOW_FUNCTIONS,
    Fold,
)
from .ordering import over_clause, sort_keys
from .parsing import expect_only, unsupported
from .scope import EXPRESSIONS, Field, Scope
from .values import (
    Value,
    fields_of,
    fill,
    listed,
    struct,
    typed,
)

_TAKE_A_UNIT = {
    **dict.fromkeys(("timestampadd", "dateadd", "date_add"), "timestampadd"),
    **dict.fromkeys(("timestampdiff", "datediff", "date_diff", "timediff"), "timestampdiff"),
}
_CLAUSES = (exp.Window, exp.Filter, exp.IgnoreNulls, exp.RespectNulls, exp.WithinGroup)
_MAY_IGNORE_NULLS = ("first", "first_value", "last", "last_value", "any_value", "lag", "lead", "nth_value")


@EXPRESSIONS.handles(exp.Anonymous, parts="this expressions")
def _call(node: exp.Anonymous, scope: Scope) -> Value:
    name, arguments = node.name.lower(), node.expressions
    if name in AGGREGATES or name in WINDOW_FUNCTIONS:
        return _aggregate(node, scope)
    if name == "struct":
        return struct(named_items(arguments, scope))
    if name in ("grouping", "grouping_id") and arguments:
        flags = typed(f"grouping({listed(map(scope.value, arguments))})", TINYINT if name == "grouping" else BIGINT)
        scope.aggregates.calls.append(flags.sql)
        return flags
    if name == "arrays_zip":
        names = [each.name if isinstance(each, exp.Column) else str(index) for index, each in enumerate(arguments)]
        return zip_arrays(names, [scope.value(each) for each in arguments])
    if name == "identifier" and len(arguments) == 1:
        return scope.resolve(identifier_parts(arguments[0], scope))
    if name in _TAKE_A_UNIT and len(arguments) == 3:
        if not isinstance(arguments[0], exp.Column):
            raise QueryError(f"the unit of {name}() is a bare word, such as DAY")
        name, arguments = _TAKE_A_UNIT[name], [exp.Literal.string(arguments[0].name), *arguments[1:]]
    return call_scalar(name, arguments, scope)


def call_scalar(name: str, nodes: Sequence[exp.Expr], scope: Scope) -> Value:
    if name not in SCALARS:  # before its arguments, whose faults would hide this one
        where = " inside an expression" if name in GENERATORS else ""
        raise UnsupportedError(f"the function {name}() is not supported{where}")
    result: Value = SCALARS.call(name, scope.context, [scope.value(node) for node in nodes], _folder(nodes, scope))
    return result


def _folder(nodes: Sequence[exp.Expr], scope: Scope) -> Fold:
    """Works out arguments such as concat('^', 'TX'), which a bound parameter often leaves behind."""

    def fold(index: int, value: Value) -> Value:
        varies = any(
            isinstance(node, exp.Column | exp.Query | exp.Window | exp.CurrentDate | exp.CurrentTimestamp)
            or (isinstance(node, exp.Anonymous) and (node.name.lower() in AGGREGATES or not node.expressions))
            for node in nodes[index].walk()
        )
        if varies or "\0" in value.sql:  # a lifted date must stay unread
            return value
        return replace(value, constant=scope.catalog.evaluate(value.sql))

    return fold


def identifier_parts(node: exp.Expr, scope: Scope) -> list[str]:
    """The name inside IDENTIFIER(...)."""
    text = _folder([node], scope)(0, scope.value(node)).constant
    if not isinstance(text, str):
        raise QueryError("IDENTIFIER() takes a constant string")
    part = r"`((?:[^`]|``)+)`|(\w+)"
    if not re.fullmatch(rf"\s*(?:{part})(?:\s*\.\s*(?:{part}))*\s*", text):
        raise QueryError(f"{text!r} is not a name")
    return [quoted.replace("``", "`") or bare for quoted, bare in re.findall(part, text)]


def expand_star(node: exp.Expr, scope: Scope) -> list[Field]:
    """`*`, `table.*` or `struct.*`, less any EXCEPT list."""
    star = node if isinstance(node, exp.Star) else node.expression if isinstance(node, exp.Dot) else node.this
    expect_only(star, "except_")
    qualifier = [part.name for part in node.parts[:-1]] if isinstance(node, exp.Column) else []
    fields = [] if isinstance(node, exp.Dot) else [each for each in scope.fields if each.is_under(qualifier)]
    if not fields:
        whole = scope.value(node.this) if isinstance(node, exp.Dot) else scope.resolve(qualifier or ["*"])
        if whole.type.kind != "struct":
            raise QueryError(f"cannot expand a value of type {whole.type}")
        fields = [Field(name, value) for name, value in fields_of(whole)]
    excluded = {scope.seeing(fields).value(each) for each in star.args.get("except_") or ()}
    if not excluded <= {each.value for each in fields}:
        raise unsupported(node)
    return [each for each in fields if each.value not in excluded]


def is_star(node: exp.Expr) -> bool:
    return isinstance(node, exp.Star | exp.Column | exp.Dot) and node.is_star


def named_items(nodes: Sequence[exp.Expr], scope: Scope) -> list[tuple[str, Value]]:
    """The fields of a struct."""
    items: list[tuple[str, Value]] = []
    for node in nodes:
        if is_star(node):
            items += [(each.name, each.value) for each in expand_star(node, scope)]
        else:
            named = isinstance(node, exp.Alias | exp.Column | exp.Dot)
            items.append((node.alias_or_name if named else f"col{len(items) + 1}", scope.value(node.unalias())))
    return items


def is_generator(node: exp.Expr) -> bool:
    return isinstance(node, exp.Anonymous) and node.name.lower() in GENERATORS


def generate(node: exp.Expr, names: Sequence[str], scope: Scope, *, outer: bool = False) -> list[Field]:
    """A generator's columns, for a select list. DuckDB unnests neighbouring lists in step."""
    if not is_generator(node):
        raise UnsupportedError(f"the table function {node.name.lower()}() is not supported")
    name, arguments = node.name.lower(), [scope.value(each) for each in node.expressions]
    columns: Columns = GENERATORS.call(name, scope.context, arguments, _folder(node.expressions, scope))
    if names and len(names) != len(columns):
        raise QueryError(f"{name}() gives {len(columns)} columns, not {len(names)}")
    template = "if(len($0) > 0, $0, [NULL])" if outer or name.endswith("_outer") else "$0"
    return [
        Field(names[index] if names else default, Value(f"unnest({fill(template, items)})", items.type.element))
        for index, (default, items) in enumerate(columns)
    ]


@EXPRESSIONS.handles(*_CLAUSES, parts="this expression partition_by order spec alias over")
def _aggregate(outermost: exp.Expr, scope: Scope) -> Value:
    name, nodes, clauses = _taken_apart(outermost)
    window, distinct = clauses.get(exp.Window), exp.Distinct in clauses
    if name in WINDOW_FUNCTIONS and (window is None or exp.Filter in clauses):
        raise QueryError(f"{name}() needs OVER, and cannot take FILTER")
    if distinct and window:
        raise QueryError(f"{name}() over a window cannot take DISTINCT")
    if exp.IgnoreNulls in clauses and name not in _MAY_IGNORE_NULLS:
        raise unsupported(outermost)

    if isinstance(outermost.find_ancestor(exp.Select, exp.Having, exp.Qualify, exp.Order), exp.Select):
        scope = replace(scope, aliases=())  # in a select list, earlier aliases do not reach inside
    rows = scope if window else replace(scope, preferred=None)  # inside an aggregate, a column wins over an alias
    tests = [condition(rows.value(clauses[exp.Filter].expression.this)).sql] if exp.Filter in clauses else []
    call = Aggregation(
        scope.context.ansi,
        scope.context.timezone,
        centre=lambda value, where: _centre(value, where, scope),
        overlaps=scope.aggregates.overlaps,
        distinct=distinct,
        where=" AND ".join(filter(None, [*tests, scope.pivot_filter])),
        over=over_clause(window, scope, ranks=name in WINDOW_FUNCTIONS) if window else "",
        ignore_nulls=exp.IgnoreNulls in clauses,
    )
    if exp.WithinGroup in clauses:
        call, nodes = _within_group(name, clauses[exp.WithinGroup].expression, call, nodes, rows)
    arguments = _arguments(name, nodes, distinct, rows)
    registry = WINDOW_FUNCTIONS if name in WINDOW_FUNCTIONS else AGGREGATES
    result: Value = registry.call(name, call, arguments, _folder(nodes, scope))
    if window:
        scope.aggregates.windowed = True
    else:
        scope.aggregates.calls.append(result.sql)
    return result


def _taken_apart(outermost: exp.Expr) -> tuple[str, list[exp.Expr], dict[type[exp.Expr], exp.Expr]]:
    """A call's name, its bare arguments, and the clauses that sqlglot wraps round it or round them."""
    node, clauses = outermost, dict[type[exp.Expr], exp.Expr]()
    while isinstance(node, _CLAUSES):
        clauses[type(node)], node = node, node.this
    name, nodes = node.name.lower(), list(node.expressions)
    if not isinstance(node, exp.Anonymous) or (name not in AGGREGATES and name not in WINDOW_FUNCTIONS):
        raise unsupported(outermost)
    if nodes and isinstance(nodes[-1], exp.IgnoreNulls | exp.RespectNulls):
        clauses[type(nodes[-1])], nodes[-1] = nodes[-1], nodes[-1].this
    if nodes and isinstance(nodes[0], exp.Distinct):
        expect_only(nodes[0], "expressions")
        clauses[exp.Distinct], nodes[:1] = nodes[0], nodes[0].expressions
    return name, nodes, clauses


def _arguments(name: str, nodes: list[exp.Expr], distinct: bool, scope: Scope) -> list[Value]:
    if name == "count" and len(nodes) == 1 and isinstance(nodes[0], exp.Star) and not distinct:
        return [EVERY_ROW]
    if name == "count" and distinct and len(nodes) == 1 and is_star(nodes[0]):
        return [each.value for each in expand_star(nodes[0], scope)]
    return [scope.value(node) for node in nodes]


def _within_group(
    name: str, order: exp.Expr, call: Aggregation, nodes: list[exp.Expr], scope: Scope
) -> tuple[Aggregation, list[exp.Expr]]:
    keys = order.expressions
    if name in ("listagg", "string_agg"):
        return replace(call, order=f" ORDER BY {sort_keys(order, scope.value)}"), nodes
    if name == "mode" and not nodes and len(keys) == 1:
        return replace(call, order=f" ORDER BY {sort_keys(order, scope.value)}"), [keys[0].this]
    if name in ("percentile_cont", "percentile_disc") and len(keys) == 1:
        return replace(call, descending=bool(keys[0].args.get("desc"))), [keys[0].this, *nodes]
    raise UnsupportedError(f"{name}() WITHIN GROUP is not supported")


def _centre(value: Value, where: str, scope: Scope) -> str:
    if any(call in value.sql or call in where for call in scope.aggregates.calls):
        return "0"  # a window over aggregates, whose values exist only after grouping
    finite = f"CASE WHEN isfinite({value}) THEN {value} END"
    mean = f"avg(CASE WHEN {where} THEN {finite} END)" if where else f"avg({finite})"
    if mean not in scope.aggregates.centres:
        scope.aggregates.centres.append(mean)
    return f"centres.mean{scope.aggregates.centres.index(mean)}"
