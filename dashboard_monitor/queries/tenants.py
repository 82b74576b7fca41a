"""One statement for many tenants, where all that sets them apart is `column = <the viewer>`.

The equality becomes a list, and the column is carried out through each enclosing query, joining every GROUP BY and
PARTITION BY on its way. Whatever that could give another answer for is refused, and is then run for each tenant.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import count

from sqlglot import exp

from dashboard_monitor.queries.aggregates import aggregates_in
from dashboard_monitor.queries.anatomy import conjuncts
from dashboard_monitor.queries.sources import depends_on_viewer
from dashboard_monitor.sql.syntax import function_name, parse, quote_text, show
from dashboard_monitor.sql.viewers import USER_FUNCTIONS

_NOT_CARRIED_THROUGH = ("offset", "sample", "windows", "pivots", "sort", "cluster", "distribute")


class _NotPlainError(Exception):
    pass


@lru_cache(maxsize=256)
def across_tenants(sql: str, tenants: tuple[str, ...]) -> str | None:
    """Each tenant's rows, with the tenant as a last column. One that it leaves out has the rows of an empty tenant."""
    holder = exp.Paren(this=parse(sql))
    try:
        _carry_out(holder, *_listed(holder, tenants))
    except _NotPlainError:
        return None
    return None if depends_on_viewer(holder) else show(holder.this)


def _listed(tree: exp.Expr, tenants: Sequence[str]) -> tuple[exp.Select, exp.Expr]:
    """Puts the list in place of the equality, and gives the query that it is in and the tenant's column."""
    for select in tree.find_all(exp.Select):
        where = select.args.get("where")
        for test in conjuncts(where and where.this):
            for column, viewer in (
                ((test.left, test.right), (test.right, test.left)) if isinstance(test, exp.EQ) else ()
            ):
                if _is_the_viewer(viewer) and not depends_on_viewer(column):
                    test.replace(parse(f"({show(column)}) IN ({', '.join(map(quote_text, tenants))})"))
                    return select, exp.cast(column, "STRING")
    raise _NotPlainError


def _is_the_viewer(node: exp.Expr) -> bool:
    is_a_name = isinstance(node, exp.Column | exp.CurrentUser | exp.SessionUser)
    return (is_a_name and depends_on_viewer(node)) or function_name(node) in USER_FUNCTIONS


def _carry_out(holder: exp.Expr, select: exp.Select, tenant: exp.Expr) -> None:
    has_a_total = False
    for level in count():
        # A total has a row even for an empty tenant, and a later filter may keep that row and drop another's.
        if has_a_total and any(map(select.args.get, ("where", "joins", "having", "qualify"))):
            raise _NotPlainError
        has_a_total |= _is_a_total(select)
        if _is_a_total(select) and select.args.get("having"):
            raise _NotPlainError
        name = f"__tenant{level}"
        select = _split_by(select, tenant, name)
        if select.parent is holder:
            return
        select, tenant = _reader_of(holder, select), exp.column(name)


def _is_a_total(select: exp.Select) -> bool:
    """It aggregates, and groups by nothing."""
    group = select.args.get("group")
    if group and not group.args.get("all"):
        return False
    columns = [each for each in select.selects if each.find(exp.Column) or aggregates_in(each)]
    return any(map(aggregates_in, columns)) and (not group or all(map(aggregates_in, columns)))


def _split_by(select: exp.Select, tenant: exp.Expr, name: str) -> exp.Select:
    """The same query, done for each tenant apart."""
    group, windows = select.args.get("group"), [w for w in select.find_all(exp.Window) if w.parent_select is select]
    if any(map(select.args.get, _NOT_CARRIED_THROUGH)) or (group and group.find(exp.Rollup, exp.Cube)):
        raise _NotPlainError
    if group and (sets := group.find(exp.GroupingSets)):
        members = (each.expressions if isinstance(each, exp.Tuple) else [each.unnest()] for each in sets.expressions)
        sets.set("expressions", [exp.Tuple(expressions=[*keys, tenant.copy()]) for keys in members])
    elif (group and not group.args.get("all")) or (not group and _is_a_total(select)):
        select.group_by(tenant.copy(), copy=False)
    for window in windows:
        window.append("partition_by", tenant.copy())
    if select.args.get("limit"):
        return _limited(select, tenant, name)
    return select.select(tenant.as_(name), copy=False)


def _limited(select: exp.Select, tenant: exp.Expr, name: str) -> exp.Select:
    """A LIMIT becomes a rank within each tenant."""
    order, most = select.args.get("order"), select.args["limit"].expression
    # Without an order of its own, it keeps the first rows in the order of what it reads.
    inherits_order = not order and any(each.args.get("order") for each in select.root().find_all(exp.Select))
    if inherits_order or select.args.get("distinct") or select.args.get("qualify") or not most.is_int:
        raise _NotPlainError
    keys = [show(_spelt_out(key, select)) for key in order.expressions] if order else [show(tenant)]
    rank = f"ROW_NUMBER() OVER (PARTITION BY {show(tenant)} ORDER BY {', '.join(keys)}) AS {name}_rank"
    ranked = select.copy().select(parse(f"SELECT {rank}").expressions[0], tenant.as_(name), copy=False)
    ranked.set("order", None)
    ranked.set("limit", None)
    limited = parse(f"SELECT * FROM ({show(ranked)}) WHERE {name}_rank <= {most.name} ORDER BY {name}_rank")
    assert isinstance(limited, exp.Select)
    return select.replace(limited)


def _spelt_out(key: exp.Expr, select: exp.Select) -> exp.Expr:
    """ORDER BY can name or number a selected column, and a window cannot."""
    selected = {each.alias.lower(): each.this for each in select.selects if isinstance(each, exp.Alias)}
    if key.this.is_int or (
        not isinstance(key.this, exp.Column) and any(c.name.lower() in selected for c in key.find_all(exp.Column))
    ):
        raise _NotPlainError
    spelt = key.copy()
    if isinstance(key.this, exp.Column) and not key.this.table and key.this.name.lower() in selected:
        spelt.set("this", selected[key.this.name.lower()].copy())
    return spelt


def _reader_of(holder: exp.Expr, select: exp.Select) -> exp.Select:
    """The one query that reads this one, and keeps none of its own rows that fail to match."""
    relation = select.parent
    if isinstance(relation, exp.CTE) and not relation.alias_column_names:
        name = relation.alias.lower()
        uses = [each for each in holder.find_all(exp.Table) if not each.db and each.name.lower() == name]
        relation = uses[0] if len(uses) == 1 else None
    if not isinstance(relation, exp.Table | exp.Subquery) or any(map(relation.args.get, _NOT_CARRIED_THROUGH)):
        raise _NotPlainError
    clause, reader = relation.parent, relation.parent_select
    is_kept_whole = isinstance(clause, exp.From) or (
        isinstance(clause, exp.Join) and not clause.side and clause.kind in ("", "INNER", "CROSS")
    )
    if not (reader and is_kept_whole) or any(join.side in ("RIGHT", "FULL") for join in reader.args.get("joins") or ()):
        raise _NotPlainError
    return reader
