"""Which tables a query reads, and under what full names."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from sqlglot import exp

from dashboard_monitor.errors import QueryError, UnsupportedError
from dashboard_monitor.sql.placeholders import first_placeholder, unfilled_placeholder
from dashboard_monitor.sql.syntax import (
    Replacement,
    calls,
    function_name,
    parse,
    quote_name,
    show,
    splice,
    text_of,
    tokenize,
)

_PART = r"`(?:[^`]|``)+`|[\w-]+"
_SYSTEM_SCHEMAS = ("builtin", "session")
_TEXT_FUNCTIONS: dict[str, Callable[[str], str]] = {"LOWER": str.lower, "UPPER": str.upper}


@dataclass(frozen=True)
class Namespace:
    """Where names that lack a catalog or a schema are looked up."""

    catalog: str | None = None
    schema: str | None = None


def quote_dotted(name: str) -> str:
    """A name given as text, such as `main.gold.claims`, quoted so that it can be nothing but a name."""
    if placeholder := first_placeholder(name):
        raise unfilled_placeholder(placeholder)
    if not re.fullmatch(rf"\s*({_PART})(\s*\.\s*({_PART}))*\s*", name):
        raise QueryError(f"{name!r} is not a name")
    parts = re.findall(_PART, name)
    return quote_name(*(part[1:-1].replace("``", "`") if part.startswith("`") else part for part in parts))


def resolve_identifiers(sql: str) -> str:
    """Turn each `IDENTIFIER('a' || '.b')` into the name that it spells."""
    if "identifier" not in sql.lower():
        return sql
    return splice(
        sql,
        (
            Replacement(found.start, found.end, quote_dotted(_constant_text(parse(text_of(sql, found.arguments[0])))))
            for found in calls(tokenize(sql), ["IDENTIFIER"])
            if len(found.arguments) == 1
        ),
    )


def _constant_text(node: exp.Expr) -> str:
    name = function_name(node)
    if isinstance(node, exp.Literal):
        return node.name
    if isinstance(node, exp.Paren):
        return _constant_text(node.this)
    if isinstance(node, exp.Trim) and not node.expression and not node.args.get("position"):
        return _constant_text(node.this).strip(" ")
    if isinstance(node, exp.DPipe):
        return _constant_text(node.this) + _constant_text(node.expression)
    if isinstance(node, exp.Concat) or name == "CONCAT":
        return "".join(map(_constant_text, node.expressions))
    if name == "CONCAT_WS" and node.expressions:
        separator, *parts = map(_constant_text, node.expressions)
        return separator.join(parts)
    if name == "REPLACE" and len(node.expressions) == 3:
        text, old, new = map(_constant_text, node.expressions)
        return text.replace(old, new) if old else text
    if name in _TEXT_FUNCTIONS and len(node.expressions) == 1:
        return _TEXT_FUNCTIONS[name](_constant_text(node.expressions[0]))
    if isinstance(node, exp.Case) or name in ("IF", "IFF"):
        return _constant_text(_chosen_branch(node))
    raise UnsupportedError(f"IDENTIFIER() over {show(node)} is not understood")


def _chosen_branch(node: exp.Expr) -> exp.Expr:
    if isinstance(node, exp.Case):
        branches, otherwise = [(b.this, b.args["true"]) for b in node.args["ifs"]], node.args.get("default")
        if node.this:
            branches = [(exp.EQ(this=node.this.copy(), expression=test.copy()), then) for test, then in branches]
    else:
        branches, otherwise = [(node.expressions[0], node.expressions[1])], node.expressions[-1]
    chosen: exp.Expr = next((then for test, then in branches if _holds(test)), otherwise or exp.null())
    return chosen


def _holds(test: exp.Expr) -> bool:
    test = test.unnest()
    if isinstance(test, exp.EQ | exp.NEQ):
        return (_constant_text(test.this) == _constant_text(test.expression)) == isinstance(test, exp.EQ)
    raise UnsupportedError(f"IDENTIFIER() over the condition {show(test)} is not understood")


def stored_tables(tree: exp.Expr) -> Iterator[exp.Table]:
    """References to tables and views, leaving out the query's own WITH names and table functions."""
    for table in tree.find_all(exp.Table):
        if isinstance(table.this, exp.Identifier) and (table.db or not _names_a_cte(table)):
            yield table


def _names_a_cte(table: exp.Table) -> bool:
    node: exp.Expr = table
    while (parent := node.parent) is not None:
        if isinstance(parent, exp.With):
            # A WITH item sees the ones before it, and itself only when recursive.
            visible = parent.expressions[: (node.index or 0) + bool(parent.args.get("recursive"))]
        else:
            clause = parent.args.get("with_")
            visible = clause.expressions if clause is not None and clause is not node else []
        if any(cte.alias.lower() == table.name.lower() for cte in visible):
            return True
        node = parent
    return False


def table_name(table: exp.Table) -> str:
    return ".".join(part.name for part in table.parts).lower()


def qualify(
    sql: str,
    namespace: Namespace,
    temporary: frozenset[str] = frozenset(),
    is_own: Callable[[str], bool] = lambda name: False,
) -> str:
    """Spell out the default catalog and schema, since a warehouse keeps no USE between statements.

    `sql` is a query or an expression. A function with no schema gets one if it `is_own`, and so is not built in.
    """
    if not (namespace.catalog or namespace.schema):
        return sql
    tree, edits = parse(sql), []

    def prefix(first: exp.Expr, *missing: str | None) -> None:
        start = first.meta["start"]
        edits.append(Replacement(start, start - 1, "".join(f"{quote_name(part)}." for part in missing if part)))

    for table in stored_tables(tree):
        if table.catalog or (not table.db and table.name.lower() in temporary):
            continue
        prefix(table.parts[0], namespace.catalog, None if table.db else namespace.schema or "default")
    for call in function_calls(tree):
        written = qualifiers(call)
        if len(written) == 1 and written[0].name.lower() not in _SYSTEM_SCHEMAS:
            prefix(written[0], namespace.catalog)
        elif not written and is_own(call.name):
            prefix(call, namespace.catalog, namespace.schema or "default")
    return splice(sql, edits)


def function_calls(tree: exp.Expr) -> Iterator[exp.Anonymous]:
    """A hint, such as REPARTITION(3), only looks like one."""
    return (call for call in tree.find_all(exp.Anonymous) if not call.find_ancestor(exp.Hint))


def qualifiers(call: exp.Anonymous) -> list[exp.Expr]:
    """The catalog and the schema of a function, as far as they are written."""
    if isinstance(call.parent, exp.Table) and call.arg_key == "this":
        return [part for key in ("catalog", "db") if (part := call.parent.args.get(key))]
    if isinstance(call.parent, exp.Dot) and call.arg_key == "expression":
        return list(call.parent.left.find_all(exp.Identifier, bfs=False))
    return []


def same_table(one: str, other: str) -> bool:
    """A name without a catalog matches that name in any catalog."""
    shared = min(one.count("."), other.count(".")) + 1
    return one == other or (shared > 1 and one.split(".")[-shared:] == other.split(".")[-shared:])
