"""Queries inside expressions, and IN."""

from dataclasses import replace

from sqlglot import exp

from dashboard_monitor.errors import QueryError

from .calls import call_scalar
from .casts import cast
from .coercion import common_type
from .datatypes import BOOLEAN
from .scope import EXPRESSIONS, Scope, select
from .values import Value, listed

handles = EXPRESSIONS.handles


@handles(exp.Subquery)
def _scalar_subquery(node: exp.Subquery, scope: Scope) -> Value:
    relation = scope.relation(node.this)
    if len(relation.columns) != 1:
        raise QueryError("a subquery used as a value must have one column")
    return Value(f"({relation.sql})", relation.columns[0][1])


@handles(exp.Exists)
def _exists(node: exp.Exists, scope: Scope) -> Value:
    return Value(f"(EXISTS ({scope.relation(node.this).sql}))", BOOLEAN)


@handles(exp.In, parts="this expressions query")
def _in(node: exp.In, scope: Scope) -> Value:
    query = node.args.get("query")
    if query is None:
        return call_scalar("in", [node.this, *node.expressions], scope)
    values = list(map(scope.value, node.this.expressions if isinstance(node.this, exp.Tuple) else [node.this]))
    source = scope.source(scope.relation(query))
    if len(values) != len(source.fields):
        raise QueryError("the two sides of IN have different numbers of columns")
    types = [common_type([v.type, f.value.type], scope.context) for v, f in zip(values, source.fields, strict=True)]
    sought = listed(cast(value, to, scope.context) for value, to in zip(values, types, strict=True))
    fields = [replace(f, value=cast(f.value, to, scope.context)) for f, to in zip(source.fields, types, strict=True)]
    return Value(_never_null(f"(({sought}) IN ({select(fields, f'FROM {source.sql}').sql}))", node), BOOLEAN)


def _never_null(test: str, node: exp.Expr) -> str:
    """Spark pushes NOT inwards and then joins, so both IN and NOT IN are false where the standard says unknown."""
    negated, around = False, node.parent
    while around and (isinstance(around, exp.Paren | exp.Connector | exp.Not) or _is_equals_false(around)):
        negated ^= isinstance(around, exp.Not | exp.EQ)
        around = around.parent
    return test if isinstance(around, exp.Where) else f"coalesce({test}, {str(negated).upper()})"


def _is_equals_false(node: exp.Expr) -> bool:
    return isinstance(node, exp.EQ) and exp.false() in (node.left, node.right)
