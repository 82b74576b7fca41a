"""Making a query read other tables in place of some that it names."""

from collections.abc import Mapping

from sqlglot import exp

from dashboard_monitor.sql.names import quote_dotted, same_table, stored_tables, table_name
from dashboard_monitor.sql.syntax import Replacement, parse, quote_name, splice


def copy_of(name: str, copies: Mapping[str, str]) -> str | None:
    return copies.get(name) or next((copy for table, copy in copies.items() if same_table(table, name)), None)


def redirect(sql: str, copies: Mapping[str, str]) -> str:
    if not any(name.rpartition(".")[2] in sql.lower() for name in copies):
        return sql

    tree, edits = parse(sql), []
    columns = list(tree.find_all(exp.Column))
    qualifiers = {part.name.lower() for column in columns for part in column.parts[:-1]}
    for table in stored_tables(tree):
        if copy := copy_of(table_name(table), copies):
            alias = f" AS {quote_name(table.name)}" if not table.alias and table.name.lower() in qualifiers else ""
            edits.append(
                Replacement(table.parts[0].meta["start"], table.parts[-1].meta["end"], quote_dotted(copy) + alias)
            )
    for column in columns:
        # gold.claims.amount becomes claims.amount
        if column.db and copy_of(".".join(part.name for part in column.parts[:-1]).lower(), copies):
            edits.append(Replacement(column.parts[0].meta["start"], column.parts[-2].meta["start"] - 1, ""))
    return splice(sql, edits)
