"""SELECT, set operations, VALUES and WITH."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from sqlglot import exp

from dashboard_monitor.errors import QueryError, UnsupportedError

from .calls import expand_star, generate, identifier_parts, is_generator, is_star
from .casts import cast
from .coercion import common_type, named_like, unify
from .datatypes import Type
from .functions.predicates import condition
from .grouping import Grouping, at_position, group_by, has_sets, join_centres
from .names import column_name
from .ordering import direction, sort_keys
from .parsing import expect_only
from .scope import QUERIES, Field, Relation, Scope, select
from .sources import from_clause, renamed
from .values import Value, listed, sort_key, typed

_ANY_QUERY = "with_ order limit offset"


@QUERIES.handles(
    exp.Select,
    parts=f"{_ANY_QUERY} expressions distinct hint from_ joins laterals pivots where group having qualify windows"
    " sort distribute",
)
def _select(node: exp.Select, scope: Scope) -> Relation:
    prefix, scope = _with(node, scope)
    source = from_clause(node, scope)
    scope = replace(scope, fields=source.fields, windows={w.name.lower(): w for w in node.args.get("windows") or ()})
    scope.aggregates.overlaps = has_sets(node.args.get("group"))
    where = _filter("where", node, scope)
    outputs = _select_list(node.expressions, scope)
    scope = replace(scope, aliases=outputs)
    grouping = group_by(node.args.get("group"), outputs, scope)
    outputs = [replace(each, value=grouping.as_key(each.value)) for each in outputs]
    grouped = replace(scope, aliases=outputs, preferred=frozenset(grouping.keys))
    clauses = [
        where,
        grouping.sql,
        _having(node, grouping, grouped),
        _filter("qualify", node, grouped if scope.aggregates.calls or grouping.keys else scope),
        _order_and_limit(node, outputs, scope),
    ]
    if distinct := node.args.get("distinct"):
        expect_only(distinct)
        _require_comparable((each.value.type for each in outputs), "DISTINCT")
    rows = join_centres(source.sql, where, grouping, scope.aggregates) if scope.aggregates.centres else source.sql
    relation = select(outputs, " ".join(filter(None, [f"FROM {rows}", *clauses])), distinct=bool(distinct))
    return replace(relation, sql=prefix + relation.sql)


def _select_list(nodes: Sequence[exp.Expr], scope: Scope) -> list[Field]:
    outputs: list[Field] = []
    aliases: list[Field] = []  # later items may refer to these
    scope, generators = replace(scope, aliases=aliases), 0
    for node in nodes:
        inner = node.this if isinstance(node, exp.Alias | exp.Aliases) else node
        if is_star(node):
            outputs += expand_star(node, scope)
        elif is_generator(inner.unnest()):
            names = [each.name for each in node.expressions] if isinstance(node, exp.Aliases) else [node.alias]
            generated = generate(inner.unnest(), list(filter(None, names)), scope)
            outputs += generated
            aliases += generated
            generators += 1
        else:
            outputs.append(Field(_output_name(node, scope), scope.value(node.unalias())))
            if isinstance(node, exp.Alias):
                value = outputs[-1].value
                aliases.append(Field(node.alias, replace(value, constant=None) if value.type.is_integer else value))
    if generators > 1 or (generators and scope.aggregates.windowed):
        raise UnsupportedError("a generator beside another, or beside a window function, is not supported")
    if not outputs:
        raise QueryError("the query selects nothing")
    return outputs


def _output_name(node: exp.Expr, scope: Scope) -> str:
    if isinstance(node, exp.Anonymous) and node.name.lower() == "identifier" and node.expressions:
        return identifier_parts(node.expressions[0], scope)[-1]
    return column_name(node)


def _filter(clause: str, node: exp.Expr, scope: Scope) -> str:
    test = node.args.get(clause)
    return f"{clause.upper()} {condition(scope.value(test.this))}" if test else ""


def _having(node: exp.Select, grouping: Grouping, scope: Scope) -> str:
    having = _filter("having", node, scope)
    if scope.aggregates.overlaps and grouping.keys:  # over no rows, Spark's grouping sets have no grand total
        return f"{having} AND count(*) > 0" if having else "HAVING count(*) > 0"
    return having


def _require_selected(key: exp.Expr, outputs: Sequence[Field], scope: Scope) -> None:
    selected = {each.value.sql for each in outputs}
    if any(scope.value(column).sql not in selected for column in key.find_all(exp.Column)):
        raise QueryError("SELECT DISTINCT can be ordered only by what it selects")


def _require_comparable(types: Iterable[Type], operation: str) -> None:
    if any(each.holds("map", "variant") for each in types):
        raise QueryError(f"{operation} cannot compare maps or variants")


def _order_and_limit(node: exp.Expr, outputs: Sequence[Field], scope: Scope) -> str:
    scope = replace(scope, aliases=outputs, preferred=frozenset())
    positions = {each.value.sql: position for position, each in enumerate(outputs, start=1)}

    def key(item: exp.Expr) -> Value:
        value = at_position(item, outputs) or scope.value(item)
        if node.args.get("distinct") and value.sql not in positions:
            _require_selected(item, outputs, scope)
        if value.sql in positions and not value.type.children:
            return replace(value, sql=str(positions[value.sql]))
        return typed(value, value.type)

    clauses = []
    if order := node.args.get("order") or node.args.get("sort"):  # there is only one partition to sort
        first = order.expressions[0]
        if isinstance(first.this, exp.Var) and first.name.upper() == "ALL":
            keys = (sort_key(key(exp.Literal.number(position))) for position in positions.values())
            clauses.append(f"ORDER BY {listed(f'{each} {direction(first)}' for each in keys)}")
        else:
            clauses.append(f"ORDER BY {sort_keys(order, key)}")
    for clause in ("limit", "offset"):
        if (count := node.args.get(clause)) and not isinstance(count.expression, exp.Var):  # LIMIT ALL
            expect_only(count, "expression")
            rows = scope.value(count.expression)
            if not rows.type.is_integer:
                raise QueryError(f"{clause.upper()} takes a whole number")
            clauses.append(f"{clause.upper()} {rows}")
    return " ".join(clauses)


def _with(node: exp.Expr, scope: Scope) -> tuple[str, Scope]:
    """The WITH clause, and a scope that knows its queries."""
    clause, definitions = node.args.get("with_"), []
    if clause is None:
        return "", scope
    if clause.args.get("recursive"):
        raise UnsupportedError("WITH RECURSIVE is not supported")
    expect_only(clause, "expressions")
    if len({cte.alias.lower() for cte in clause.expressions}) < len(clause.expressions):
        raise QueryError("WITH defines one name twice")
    for cte in clause.expressions:
        expect_only(cte, "this", "alias")
        name, relation = f"cte{next(scope.serials)}", renamed(scope.relation(cte.this), cte.alias_column_names)
        definitions.append(f"{name} AS ({relation.sql})")
        scope = replace(scope, ctes={**scope.ctes, cte.alias.lower(): replace(relation, sql=f"SELECT * FROM {name}")})
    return f"WITH {listed(definitions)} ", scope


def _finished(relation: Relation, prefix: str, node: exp.Expr, scope: Scope) -> Relation:
    """Put WITH, ORDER BY and LIMIT round a query that is not a SELECT."""
    if not any(map(node.args.get, _ANY_QUERY.split())):
        return relation
    source = scope.source(relation)
    result = select(source.fields, f"FROM {source.sql} {_order_and_limit(node, source.fields, scope)}")
    return replace(result, sql=prefix + result.sql)


@QUERIES.handles(exp.Subquery, parts=f"{_ANY_QUERY} this")
def _parenthesized(node: exp.Subquery, scope: Scope) -> Relation:
    prefix, scope = _with(node, scope)
    return _finished(scope.relation(node.this), prefix, node, scope)


@QUERIES.handles(exp.Union, exp.Intersect, exp.Except, parts=f"{_ANY_QUERY} this expression distinct")
def _set_operation(node: exp.SetOperation, scope: Scope) -> Relation:
    prefix, scope = _with(node, scope)
    sides = [scope.relation(side) for side in (node.this, node.expression)]
    if len(sides[0].columns) != len(sides[1].columns):
        raise QueryError(f"the two sides of {node.key.upper()} have different numbers of columns")
    pairs = zip(sides[0].columns, sides[1].columns, strict=True)
    columns = [
        (name, common_type([left, named_like(right, left)], scope.context)) for (name, left), (_, right) in pairs
    ]

    def widened(side: Relation) -> str:
        if all(have == want for (_, have), (_, want) in zip(side.columns, columns, strict=True)):
            return side.sql
        source = scope.source(side)
        fields = [Field(n, cast(f.value, to, scope.context)) for f, (n, to) in zip(source.fields, columns, strict=True)]
        return select(fields, f"FROM {source.sql}").sql

    operator = node.key.upper() + ("" if node.args.get("distinct") else " ALL")
    if operator != "UNION ALL":
        _require_comparable((of for _, of in columns), operator)
    return _finished(Relation(f"({widened(sides[0])}) {operator} ({widened(sides[1])})", columns), prefix, node, scope)


@QUERIES.handles(exp.Values, parts=f"{_ANY_QUERY} expressions alias")
def _values(node: exp.Values, scope: Scope) -> Relation:
    rows = [[scope.value(cell.unalias()) for cell in row.expressions] for row in node.expressions]
    if len({len(row) for row in rows}) != 1:
        raise QueryError("the rows of VALUES have different lengths")
    columns = [unify(column, scope.context) for column in zip(*rows, strict=True)]
    names = [cell.alias or f"col{index}" for index, cell in enumerate(node.expressions[0].expressions, start=1)]
    sql = "VALUES " + listed(f"({listed(row)})" for row in zip(*columns, strict=True))
    relation = Relation(sql, [(name, column[0].type) for name, column in zip(names, columns, strict=True)])
    return _finished(renamed(relation, node.alias_column_names), "", node, scope)
