"""A dataset with its parameters bound: the rows that tiles and profiles are computed from."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import lru_cache
from zoneinfo import ZoneInfo

from sqlglot import exp

from dashboard_monitor.engines.calls import own_calls
from dashboard_monitor.engines.interface import DEFAULT_SESSION, Session
from dashboard_monitor.queries.scripts import Names, reduce_script
from dashboard_monitor.sql import clock
from dashboard_monitor.sql.bounds import ends_at_clock
from dashboard_monitor.sql.names import Namespace, stored_tables, table_name
from dashboard_monitor.sql.syntax import function_name, parse, quote_name, quote_text, spelling
from dashboard_monitor.sql.viewers import EXTERNAL_VALUE, GROUP_FUNCTIONS, USER_FUNCTIONS, Viewer, bind_viewer

DATASET = "__dataset"

_VIEWER_FUNCTIONS = {*USER_FUNCTIONS, *GROUP_FUNCTIONS, "CURRENT_RECIPIENT"}
_LARGEST_TOP_N = 1000
"""A greater LIMIT is a guard against a runaway result."""


@dataclass(frozen=True)
class Source:
    """Equal sources hold the same rows, whichever dashboards they came from."""

    sql: str
    session: Session = DEFAULT_SESSION
    asset: str | None = None
    """Set when the dataset is a whole table or view. A metric view can only be queried directly."""
    viewer: Viewer | None = None
    viewers: tuple[Viewer, ...] = field(default=(), compare=False, repr=False)
    """Everyone for whom the same SQL is run."""
    tables: frozenset[str] = field(default=frozenset(), compare=False)
    calls: frozenset[str] = field(default=frozenset(), compare=False)
    """The functions that it calls, other than those built in. Any tables that they read are not in `tables`."""
    names: Names = field(default=Names(), compare=False, repr=False)
    """What the names of functions mean in a formula over it."""
    columns_named: frozenset[str] = field(default=frozenset(), compare=False)
    is_ordered: bool = field(default=False, compare=False)
    order_by: str | None = field(default=None, compare=False)
    """The dataset's ORDER BY in terms of its own columns, where it can be put that way."""
    ends_at_clock: bool = field(default=False, compare=False)
    depends_on_viewer: bool = field(default=False, compare=False)
    is_top_n: bool = field(default=False, compare=False)

    @property
    def relation(self) -> str:
        return self.asset or DATASET

    def statement(self, select: str, **steps: str) -> str:
        """A whole statement: `select` may read `relation` and the named steps, which may read earlier ones."""
        named = ({} if self.asset else {DATASET: self.sql}) | steps
        prefix = ",\n".join(f"{name} AS (\n{sql}\n)" for name, sql in named.items())
        return f"WITH {prefix}\n{select}" if prefix else select

    def with_columns(self, columns: dict[str, str]) -> "Source":
        added = ", ".join(f"{sql} AS {name}" for name, sql in columns.items())
        calls = self.calls.union(*(own_calls(parse(sql), self.names.namespace) for sql in columns.values()))
        return replace(self, sql=f"SELECT *, {added} FROM (\n{self.sql}\n)", asset=None, calls=calls)

    def bind_viewer(self, sql: str) -> str:
        return bind_viewer(sql, self.viewer) if self.viewer else sql

    def pin(self, sql: str | clock.Unpinned, now: datetime) -> str:
        """Sets the clock and the viewer."""
        return self.bind_viewer(self.pin_clock(sql, now))

    def pin_clock(self, sql: str | clock.Unpinned, now: datetime) -> str:
        return clock.pin(sql, now.astimezone(ZoneInfo(self.session.timezone)) if self.session.timezone else now)

    def runnable(self, sql: str | clock.Unpinned, now: datetime) -> str:
        """What a person can paste into a SQL editor."""
        return self.in_session(self.pin(sql, now))

    def in_session(self, sql: str) -> str:
        """A script that first sets up the session."""
        ansi = "" if self.session.ansi_mode is None else f"SET ansi_mode = {str(self.session.ansi_mode).lower()};\n"
        zone = f"SET TIME ZONE {quote_text(self.session.timezone)};\n" if self.session.timezone else ""
        return ansi + zone + sql


@lru_cache(maxsize=2048)
def compile_source(script: str, namespace: Namespace) -> Source:
    sql, session, names = reduce_script(script, namespace)
    tree = parse(sql)
    return Source(
        sql,
        session,
        tables=frozenset(map(table_name, stored_tables(tree))),
        calls=frozenset(own_calls(tree, names.namespace)),
        names=names,
        columns_named=frozenset(name.lower() for name in tree.named_selects)
        if isinstance(tree, exp.Query)
        else frozenset(),
        is_ordered=_ordered_query(tree) is not None,
        order_by=_order_by(tree),
        ends_at_clock=ends_at_clock(tree),
        depends_on_viewer=depends_on_viewer(tree),
        is_top_n=_is_top_n(tree),
    )


def depends_on_viewer(tree: exp.Expr) -> bool:
    return any(
        isinstance(node, exp.CurrentUser | exp.SessionUser)
        or function_name(node) in _VIEWER_FUNCTIONS
        or (isinstance(node, exp.Column) and node.name.lower() == EXTERNAL_VALUE)
        for node in tree.walk()
    )


def _is_top_n(tree: exp.Expr) -> bool:
    """It keeps only its first rows or ranks. One row alone is the latest of something, and no ranking."""
    ranks = {alias.alias.lower() for alias in tree.find_all(exp.Alias) if isinstance(alias.this, exp.Window)}
    counts = [limit.expression for limit in tree.find_all(exp.Limit)]
    counts += [
        test.right
        for test in tree.find_all(exp.LT, exp.LTE)
        if isinstance(test.left, exp.Window) or (isinstance(test.left, exp.Column) and test.left.name.lower() in ranks)
    ]
    return any(not count.is_int or 1 < int(count.name) <= _LARGEST_TOP_N for count in counts)


def _ordered_query(tree: exp.Expr) -> exp.Query | None:
    if isinstance(tree, exp.Query) and tree.args.get("order"):
        return tree
    return _ordered_query(tree.this) if isinstance(tree, exp.Subquery) else None


def _order_by(tree: exp.Expr) -> str | None:
    query = _ordered_query(tree)
    if query is None:
        return None
    keys = []
    for ordered in query.args["order"].expressions:
        name = _selected_as(ordered.this, query)
        if not name:
            return None
        nulls = "FIRST" if ordered.args.get("nulls_first") else "LAST"
        keys.append(f"{quote_name(name)} {'DESC' if ordered.args.get('desc') else 'ASC'} NULLS {nulls}")
    return ", ".join(keys)


def _selected_as(key: exp.Expr, query: exp.Query) -> str | None:
    if key.is_int and not query.is_star and 0 < int(key.name) <= len(query.selects):
        return query.selects[int(key.name) - 1].output_name
    if isinstance(key, exp.Column) and not key.table and key.name.lower() in map(str.lower, query.named_selects):
        return key.name
    named = next((item.output_name for item in query.selects if spelling(item.unalias()) == spelling(key)), None)
    return named or (key.name if isinstance(key, exp.Column) and query.is_star else None)
