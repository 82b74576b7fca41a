"""FROM: tables, joins and lateral views."""

from collections.abc import Sequence
from dataclasses import replace

from sqlglot import exp

from dashboard_monitor.errors import QueryError

from .calls import generate, identifier_parts
from .datatypes import quote_name
from .functions.predicates import condition
from .parsing import expect_only, unsupported
from .pivots import pivot, unpivot
from .scope import Field, Relation, Scope, Source, select
from .values import listed

_ONE_ROW = Source("(SELECT 1)", [])


def from_clause(node: exp.Select, scope: Scope) -> Source:
    source = _item(node.args["from_"].this, scope) if node.args.get("from_") else _ONE_ROW
    return _extended(source, node, scope)


def _extended(source: Source, node: exp.Expr, scope: Scope) -> Source:
    for join in node.args.get("joins") or ():
        source = _join(source, join, scope)
    for lateral in node.args.get("laterals") or ():
        expect_only(lateral, "this", "view", "outer", "alias")
        source = _with_generated(source, lateral, scope, outer=bool(lateral.args.get("outer")))
    for each in node.args.get("pivots") or ():
        source = _aliased((unpivot if each.args.get("unpivot") else pivot)(source, each, scope), each, scope)
    return source


def _item(node: exp.Expr, scope: Scope) -> Source:
    if isinstance(node, exp.Table):
        expect_only(node, "this", "db", "catalog", "alias", "joins", "laterals", "pivots")
        source = _table(node, scope)
    elif isinstance(node, exp.Values):
        source = _aliased(scope.relation(exp.Values(expressions=[row.copy() for row in node.expressions])), node, scope)
    elif isinstance(node, exp.Lateral) and node.args.get("view"):
        source = _with_generated(_ONE_ROW, node, scope, outer=bool(node.args.get("outer")))
    elif isinstance(node, exp.Subquery):
        expect_only(node, "this", "alias", "joins", "laterals", "pivots")
        if isinstance(node.this, exp.Table) or (isinstance(node.this, exp.Subquery) and node.this.alias):
            source = _item(node.this, scope)
            if node.alias:
                source = _aliased(select([f for f in source.fields if not f.hidden], f"FROM {source.sql}"), node, scope)
        else:
            source = _aliased(scope.relation(node.this), node, scope)
    else:
        raise unsupported(node)
    return _extended(source, node, scope)


def _table(node: exp.Table, scope: Scope) -> Source:
    if isinstance(node.this, exp.Anonymous) and node.this.name.lower() == "identifier" and not node.db:
        parts = identifier_parts(node.this.expressions[0], scope)
    elif isinstance(node.this, exp.Identifier):
        parts = [part.name for part in node.parts]
    else:
        return _aliased(select(generate(node.this, [], scope), ""), node, scope)
    name = tuple(part.lower() for part in parts)
    if len(name) == 1 and name[0] in scope.ctes:
        return _aliased(scope.ctes[name[0]], node, scope, name)
    table = scope.catalog.table(parts)
    # Where clocks go back, two instants share a wall clock, so a column of instants stays one.
    has_one_clock = scope.context.timezone == "UTC"
    columns = (quote_name(each.name) if each.is_instant and not has_one_clock else each.sql for each in table.columns)
    sql = f"SELECT {listed(columns)} FROM {table.sql}"
    return _aliased(Relation(sql, [(column.name, column.type) for column in table.columns]), node, scope, name)


def renamed(relation: Relation, names: Sequence[str]) -> Relation:
    if not names:
        return relation
    if len(names) != len(relation.columns):
        raise QueryError(f"{len(names)} names were given for {len(relation.columns)} columns")
    return replace(relation, columns=[(name, of) for name, (_, of) in zip(names, relation.columns, strict=True)])


def _aliased(relation: Relation, node: exp.Expr, scope: Scope, name: tuple[str, ...] = ()) -> Source:
    return scope.source(renamed(relation, node.alias_column_names), (node.alias.lower(),) if node.alias else name)


def _with_generated(source: Source, node: exp.Expr, scope: Scope, *, outer: bool) -> Source:
    """Unnesting in a select list keeps the rows' order, and is much faster than a lateral join."""
    generated = generate(node.this, node.alias_column_names, scope.seeing(source.fields), outer=outer)
    fields = [*source.fields, *(replace(each, table=(node.alias.lower(),)) for each in generated)]
    wrapped = scope.source(select(fields, f"FROM {source.sql}"))
    return Source(wrapped.sql, [replace(old, value=new.value) for old, new in zip(fields, wrapped.fields, strict=True)])


def _join(left: Source, join: exp.Join, scope: Scope) -> Source:
    expect_only(join, "this", "on", "using", "side", "kind", "method", "pivots")
    if join.method not in ("", "NATURAL") or join.kind not in ("", "INNER", "OUTER", "CROSS", "SEMI", "ANTI"):
        raise unsupported(join)
    node, on = join.this, join.args.get("on")
    if isinstance(node, exp.Lateral):
        expect_only(node, "this", "alias")
        if isinstance(node.this, exp.Anonymous) and on in (None, exp.true()) and join.kind not in ("SEMI", "ANTI"):
            return _with_generated(left, node, scope, outer=join.side == "LEFT")
        beside = scope.seeing(left.fields)
        lateral = (
            select(generate(node.this, [], beside), "")
            if isinstance(node.this, exp.Anonymous)
            else beside.relation(node.this)
        )
        right = _aliased(lateral, node, scope)
    else:
        right = _item(node, scope)
        if node.args.get("joins") or isinstance(node.this, exp.Table):
            right = replace(right, sql=f"({right.sql})")

    fields = [*left.fields, *right.fields]
    tests = [condition(scope.seeing(fields).value(on)).sql] if on else []
    if keys := _shared_names(left, right) if join.method else [key.name for key in join.args.get("using") or ()]:
        fields, tests = _using(keys, left, right, join.side, scope)
    kind = join.kind if join.kind in ("SEMI", "ANTI") else join.side
    if kind in ("SEMI", "ANTI"):
        kept = {each.value for each in left.fields}
        fields = [each for each in fields if each.value in kept]
    joined = Source(f"{left.sql} {kind} JOIN {right.sql} ON {' AND '.join(tests) or 'TRUE'}", fields)
    return _extended(joined, join, scope)


def _shared_names(left: Source, right: Source) -> list[str]:
    others = {each.name.lower() for each in right.fields if not each.hidden}
    return [each.name for each in left.fields if not each.hidden and each.name.lower() in others]


def _using(keys: list[str], left: Source, right: Source, side: str, scope: Scope) -> tuple[list[Field], list[str]]:
    """Each key shows once, in front. Qualified names still reach both sides' own."""
    pairs = [[replace(scope, fields=each.fields, outer=None).resolve([key]) for each in (left, right)] for key in keys]
    shown = [scope.call("coalesce", a, b) if side == "FULL" else b if side == "RIGHT" else a for a, b in pairs]
    used = {value for pair in pairs for value in pair}
    rest = [replace(each, hidden=True) if each.value in used else each for each in (*left.fields, *right.fields)]
    return [*map(Field, keys, shown), *rest], [scope.call("=", *pair).sql for pair in pairs]
