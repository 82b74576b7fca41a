"""Literals, names, operators and the other syntax that is not a plain call."""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce

from sqlglot import exp

from dashboard_monitor.errors import QueryError

from . import literals
from .calls import call_scalar, named_items
from .casts import cast
from .datatypes import (
    BINARY,
    BOOLEAN,
    STRING,
    VARIANT,
    VOID,
    declared_type,
)
from .functions import json
from .functions.higher_order import LAMBDA, Lambda
from .functions.predicates import condition
from .names import OPERATORS
from .parsing import unsupported
from .scope import EXPRESSIONS, Scope, UnknownColumnError
from .values import Value, can_fail, string, struct

handles = EXPRESSIONS.handles

_BITWISE = (exp.BitwiseAnd, exp.BitwiseOr, exp.BitwiseXor, exp.BitwiseLeftShift, exp.BitwiseRightShift)

# Syntax that is a function by another spelling: its name, and the node's parts in the order of its arguments.
_SPELLED_OUT: dict[type[exp.Expr], tuple[str, str]] = {
    exp.Not: ("not", "this"),
    exp.BitwiseNot: ("~", "this"),
    exp.Pos: ("positive", "this"),
    exp.Between: ("between", "this low high"),
    exp.RegexpLike: ("rlike", "this expression"),
    exp.StrPosition: ("position", "substr this position"),
    exp.Overlay: ("overlay", "this expression from_ for_"),
    exp.CurrentDate: ("current_date", ""),
    exp.CurrentTimestamp: ("current_timestamp", ""),
    exp.CurrentUser: ("current_user", ""),
    exp.SessionUser: ("session_user", ""),
}


def _spelled_out(name: str, parts: str) -> Callable[[exp.Expr, Scope], Value]:
    return lambda node, scope: call_scalar(name, [node.args[p] for p in parts.split() if node.args.get(p)], scope)


for _kind, (_name, _parts) in _SPELLED_OUT.items():
    handles(_kind, parts=_parts)(_spelled_out(_name, _parts))
handles(exp.Substring, parts="this start length zero_start")(_spelled_out("substring", "this start length"))


@handles(exp.Literal, parts="this is_string")
def _literal(node: exp.Literal, scope: Scope) -> Value:
    return string(node.name) if node.is_string else literals.number(node.name)


@handles(exp.RawString)
def _raw_string(node: exp.RawString, scope: Scope) -> Value:
    return string(node.name)


@handles(exp.HexString)
def _bytes(node: exp.HexString, scope: Scope) -> Value:
    return Value(f"unhex({string(node.name)})", BINARY)


@handles(exp.Null)
def _null(node: exp.Null, scope: Scope) -> Value:
    return Value("NULL", VOID)


@handles(exp.Boolean)
def _boolean(node: exp.Boolean, scope: Scope) -> Value:
    return Value("TRUE" if node.this else "FALSE", BOOLEAN, node.this)


@handles(exp.Interval)
def _interval(node: exp.Interval, scope: Scope) -> Value:
    return literals.interval_literal(node.name)


@handles(exp.Paren)
def _parenthesized(node: exp.Paren, scope: Scope) -> Value:
    return scope.value(node.this)


@handles(exp.Column, parts="this table db catalog")
def _column(node: exp.Column, scope: Scope) -> Value:
    if node.is_star:
        raise QueryError("* is not allowed here")
    try:
        return scope.resolve([part.name for part in node.parts])
    except UnknownColumnError:
        if node.sql().lower() in ("current_timestamp", "current_date", "current_user", "user"):
            return scope.call(node.name.lower())
        raise


@handles(exp.Dot, parts="this expression")
def _dot(node: exp.Dot, scope: Scope) -> Value:
    if not isinstance(node.expression, exp.Identifier):
        raise unsupported(node)
    return scope.call(".", scope.value(node.this), string(node.expression.name))


@handles(exp.Bracket, parts="this expressions")
def _bracket(node: exp.Bracket, scope: Scope) -> Value:
    return call_scalar("[]", [node.this, *node.expressions], scope)


@handles(exp.Neg)
def _negative(node: exp.Neg, scope: Scope) -> Value:
    if isinstance(node.this, exp.Literal) and not node.this.is_string:
        return literals.number(f"-{node.this.name}")
    return scope.call("negative", scope.value(node.this))


@handles(*OPERATORS, parts="this expression safe")
def _binary(node: exp.Binary, scope: Scope) -> Value:
    if isinstance(node, _BITWISE) and isinstance(node.left, _BITWISE) and type(node.left) is not type(node):
        raise unsupported(node)  # sqlglot gives them all one precedence, and Spark does not
    return scope.call(OPERATORS[type(node)], scope.value(node.left), scope.value(node.right))


@handles(exp.And, exp.Or, parts="this expression")
def _connective(node: exp.Connector, scope: Scope) -> Value:
    """Flattened, since a generated chain can be longer than recursion is deep."""
    operands = [cast(_boolean_or_text(scope.value(each)), BOOLEAN, scope.context) for each in node.flatten()]
    joint, settled = f" {node.key.upper()} ", "FALSE" if isinstance(node, exp.And) else "TRUE"
    parts = [each.sql for each in operands]
    if not (isinstance(node.parent, exp.Join | exp.Where) and isinstance(node.parent.parent, exp.Select)):
        # Only in a filter does DuckDB stop at the operand that settles the answer.
        parts = [
            f"if(({joint.join(parts[:index])}) IS NOT {settled}, {part}, NULL)" if index and can_fail(part) else part
            for index, part in enumerate(parts)
        ]
    return Value(f"({joint.join(parts)})", BOOLEAN)


def _boolean_or_text(value: Value) -> Value:
    return value if value.type in (STRING, VOID) else condition(value)


@handles(exp.NullSafeNEQ, parts="this expression")
def _distinct_from(node: exp.NullSafeNEQ, scope: Scope) -> Value:
    return scope.call("not", call_scalar("<=>", [node.left, node.right], scope))


@handles(exp.Is, parts="this expression")
def _is(node: exp.Is, scope: Scope) -> Value:
    if isinstance(node.expression, exp.Null):
        return scope.call("isnull", scope.value(node.this))
    if not isinstance(node.expression, exp.Boolean):
        raise unsupported(node)
    return call_scalar("<=>", [node.this, node.expression], scope)


@handles(exp.Like, exp.ILike, parts="this expression negate")
def _like(node: exp.Expr, scope: Scope, *escape: exp.Expr) -> Value:
    quantified = isinstance(node.expression, exp.Any | exp.All)
    patterns = node.expression.this if quantified else node.expression
    tests = [
        call_scalar(node.key, [node.this, pattern, *escape], scope)
        for pattern in (patterns.expressions if isinstance(patterns, exp.Tuple) else [patterns])
    ]
    if node.args.get("negate"):
        tests = [scope.call("not", test) for test in tests]
    return reduce(lambda a, b: scope.call("or" if isinstance(node.expression, exp.Any) else "and", a, b), tests)


@handles(exp.Escape, parts="this expression")
def _escaped_like(node: exp.Escape, scope: Scope) -> Value:
    if not isinstance(node.this, exp.Like | exp.ILike):
        raise unsupported(node)
    return _like(node.this, scope, node.expression)


@handles(exp.Case, parts="this ifs default")
def _case(node: exp.Case, scope: Scope) -> Value:
    subject, parts = node.this and scope.value(node.this), []
    for branch in node.args["ifs"]:
        test = scope.value(branch.this)
        parts += [scope.call("=", subject, test) if subject else test, scope.value(branch.args["true"])]
    return scope.call("case", *parts, *([scope.value(node.args["default"])] if node.args.get("default") else []))


@handles(exp.Cast, exp.TryCast, parts="this to safe requires_string")
def _cast(node: exp.Cast, scope: Scope) -> Value:
    value, target = scope.value(node.this), declared_type(node.to)
    if node.meta.get("literal"):
        result = cast(value, target, replace(scope.context, ansi=True))
        return replace(result, constant=value.constant) if target.is_integer else result
    result = cast(value, target, scope.context, attempt=isinstance(node, exp.TryCast))
    return replace(result, constant=None) if target.is_integer else result


@handles(exp.Extract, parts="this expression")
def _extract(node: exp.Extract, scope: Scope) -> Value:
    return scope.call("extract", string(node.name), scope.value(node.expression))


@handles(exp.Trim, parts="this expression position")
def _trim(node: exp.Trim, scope: Scope) -> Value:
    name = {"LEADING": "ltrim", "TRAILING": "rtrim"}.get(node.text("position") or node.args.get("position", ""), "trim")
    return call_scalar(name, [each for each in (node.expression, node.this) if each], scope)


@handles(exp.Tuple, parts="expressions")
def _row(node: exp.Tuple, scope: Scope) -> Value:
    return struct(named_items(node.expressions, scope))


@handles(exp.Lambda, parts="this expressions")
def _lambda(node: exp.Lambda, scope: Scope) -> Value:
    names = [parameter.name.lower() for parameter in node.expressions]

    def apply(values: list[Value]) -> Value:
        if len(names) != len(values):
            raise QueryError(f"this lambda must have {len(values)} parameters")
        return replace(scope, variables=(*scope.variables, dict(zip(names, values, strict=True)))).value(node.this)

    return Value("", LAMBDA, Lambda(len(scope.variables), len(names), apply))


@handles(exp.JSONExtract, parts="this expression variant_extract requires_json")
def _json_path(node: exp.JSONExtract, scope: Scope) -> Value:
    value = scope.value(node.this)
    if not node.args.get("variant_extract") or value.type not in (STRING, VARIANT):
        raise unsupported(node)
    steps = node.expression.expressions[1:]
    if value.type == STRING:
        return Value(f"json_extract_string({_follow_in_string(json.document(value), steps)}, '$')", STRING)
    if not all(isinstance(step.this, str | int) for step in steps):
        raise unsupported(node)
    return Value(reduce(json.member, (step.this for step in steps), value.sql), VARIANT)


def _follow_in_string(found: str, steps: list[exp.Expr]) -> str:
    for index, step in enumerate(steps):
        if isinstance(step.this, exp.JSONPathWildcard) and isinstance(step, exp.JSONPathSubscript):
            return json.each_item(found, _follow_in_string("e", steps[index + 1 :]))
        if not isinstance(step.this, str | int):
            raise unsupported(step)
        any_case = isinstance(step, exp.JSONPathKey) and not step.meta.get("bracketed")
        found = json.member_in_any_case(found, str(step.this)) if any_case else json.member(found, step.this)
    return found
