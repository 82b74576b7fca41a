"""Making a query read other rows in place of some tables that it names."""

from collections.abc import Callable, Mapping

from sqlglot import exp

from dashboard_monitor.sql.names import quote_dotted, same_table, stored_tables, table_name
from dashboard_monitor.sql.syntax import Replacement, parse, quote_name, splice


def copy_of(name: str, copies: Mapping[str, str]) -> str | None:
    return copies.get(name) or next((copy for table, copy in copies.items() if same_table(table, name)), None)


def redirect(sql: str, copies: Mapping[str, str]) -> str:
    return _replace_tables(sql, copies, lambda _, copy: quote_dotted(copy))


def leave_out(sql: str, rows: Mapping[str, str]) -> str:
    """`rows` has, for some tables, the condition that a row is one that the query must not see."""
    return _replace_tables(sql, rows, lambda table, out: f"(SELECT * FROM {table} WHERE NOT COALESCE({out}, FALSE))")


def _replace_tables(sql: str, by_table: Mapping[str, str], relation: Callable[[str, str], str]) -> str:
    """`relation` is given a table as it is written, and its entry."""
    if not any(name.rpartition(".")[2] in sql.lower() for name in by_table):
        return sql

    tree, edits = parse(sql), []
    columns = list(tree.find_all(exp.Column))
    qualifiers = {part.name.lower() for column in columns for part in column.parts[:-1]}
    for table in stored_tables(tree):
        if entry := copy_of(table_name(table), by_table):
            start, end = table.parts[0].meta["start"], table.parts[-1].meta["end"]
            alias = f" AS {quote_name(table.name)}" if not table.alias and table.name.lower() in qualifiers else ""
            edits.append(Replacement(start, end, relation(sql[start : end + 1], entry) + alias))
    for column in columns:
        # gold.claims.amount becomes claims.amount
        if column.db and copy_of(".".join(part.name for part in column.parts[:-1]).lower(), by_table):
            edits.append(Replacement(column.parts[0].meta["start"], column.parts[-2].meta["start"] - 1, ""))
    return splice(sql, edits)
