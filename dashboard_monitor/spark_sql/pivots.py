"""PIVOT and UNPIVOT."""

from dataclasses import replace

from sqlglot import exp

from dashboard_monitor.errors import QueryError

from .casts import cast
from .names import column_name
from .parsing import expect_only, unsupported
from .scope import Aggregates, Field, Relation, Scope, Source, select
from .values import Value, listed, string


def pivot(source: Source, node: exp.Pivot, scope: Scope) -> Relation:
    choice, scope = _choice(node), replace(scope, fields=source.fields, aggregates=Aggregates())
    keys = _others(source, [choice.this, *node.expressions], scope)
    subjects = [scope.value(each) for each in _members(choice.this)]
    cells = []
    for option in choice.expressions:
        written = option.this if isinstance(option, exp.PivotAlias) else option
        if len(_members(written)) != len(subjects):
            raise QueryError("each value of PIVOT needs one item for each of its columns")
        wanted = [cast(scope.value(w), s.type, scope.context) for w, s in zip(_members(written), subjects, strict=True)]
        test = " AND ".join(scope.call("<=>", *pair).sql for pair in zip(subjects, wanted, strict=True))
        values = [replace(scope, pivot_filter=test).value(each.unalias()) for each in node.expressions]
        # With only numbers to show, Spark aggregates first, so a cell with no rows is NULL even for a count.
        sparse = all(value.type.is_number or value.type.kind == "boolean" for value in values)
        for aggregate, value in zip(node.expressions, values, strict=True):
            name = _label(option) + (f"_{column_name(aggregate)}" if len(values) > 1 else "")
            cells.append(Field(name, Value(f"if(bool_or({test}), {value}, NULL)", value.type) if sparse else value))
    if scope.aggregates.centres:
        raise unsupported(node)
    return select([*keys, *cells], f"FROM {source.sql} GROUP BY ({listed(key.value for key in keys)})")


def unpivot(source: Source, node: exp.Pivot, scope: Scope) -> Relation:
    choice, scope = _choice(node), scope.seeing(source.fields)
    names = [each.name for each in _members(node.expressions[0])]
    rows = [_members(each.this if isinstance(each, exp.PivotAlias) else each) for each in choice.expressions]
    if any(len(row) != len(names) for row in rows):
        raise QueryError("each entry of UNPIVOT needs one column for each of its values")
    labels = [
        option.alias if isinstance(option, exp.PivotAlias) else "_".join(each.name for each in row)
        for option, row in zip(choice.expressions, rows, strict=True)
    ]
    arrays = {choice.this.name: scope.call("array", *map(string, labels))}
    arrays |= {
        name: scope.call("array", *(scope.value(row[index]) for row in rows)) for index, name in enumerate(names)
    }
    stacked = [Field(name, Value(f"unnest({items})", items.type.element)) for name, items in arrays.items()]
    long = scope.source(select([*_others(source, choice.expressions, scope), *stacked], f"FROM {source.sql}"))
    present = " OR ".join(f"{each.value} IS NOT NULL" for each in long.fields[-len(names) :])
    return select(long.fields, f"FROM {long.sql} WHERE {'TRUE' if node.args.get('include_nulls') else present}")


def _choice(node: exp.Pivot) -> exp.Expr:
    """The FOR ... IN (...) clause."""
    understood = "expressions fields unpivot include_nulls alias columns pivot_column_naming value_columns_first"
    expect_only(node, *understood.split())
    if len(node.fields) != 1:
        raise unsupported(node)
    expect_only(node.fields[0], "this", "expressions")
    return node.fields[0]


def _members(node: exp.Expr) -> list[exp.Expr]:
    return node.expressions if isinstance(node, exp.Tuple) else [node.unnest()]


def _label(option: exp.Expr) -> str:
    if isinstance(option, exp.PivotAlias):
        return option.alias
    if isinstance(option, exp.Tuple):
        return "{" + listed(map(_label, option.expressions)) + "}"
    return "null" if isinstance(option, exp.Null) else option.name or column_name(option)


def _others(source: Source, used: list[exp.Expr], scope: Scope) -> list[Field]:
    mentioned = {scope.value(column) for node in used for column in node.find_all(exp.Column)}
    return [each for each in source.fields if not each.hidden and each.value not in mentioned]
