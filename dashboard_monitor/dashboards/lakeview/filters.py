"""Filter widgets' defaults, and a widget's own filters, as conditions on a dataset's rows."""

from sqlglot import exp

from dashboard_monitor.dashboards.lakeview.literals import is_blank, literal
from dashboard_monitor.dashboards.lakeview.model import Control, Range, Selection, Values
from dashboard_monitor.errors import UnsupportedError
from dashboard_monitor.sql.syntax import function_name, parse, show

_BY_EQUALITY = ("filter-single-select", "filter-multi-select", "filter-date-picker")
_BY_RANGE = ("filter-date-range-picker", "range-slider")


def field_condition(control: Control, default: Selection, field: exp.Expr, first: str | None) -> exp.Expr | None:
    """None when everything is selected. `first` is the SQL of the option that a filter without All selects."""
    column = show(field if isinstance(field, exp.Column | exp.Anonymous) else exp.paren(field))
    if first:
        return parse(f"{column} = {first}")
    if default.range and control.kind in _BY_RANGE:
        condition = _within(column, default.range)
    elif default.values and control.kind in _BY_EQUALITY:
        condition = _among(column, default.values, whole_days=control.kind == "filter-date-picker")
    elif default.values and not any(value.text for value in default.values.values):
        return None
    else:
        raise UnsupportedError(f"filter {control.widget}: this default on a {control.kind} is not understood")
    return parse(condition) if condition else None


def _within(column: str, chosen: Range) -> str:
    bounds = []
    if chosen.min.text:
        bounds.append(f"{column} >= {literal(chosen.min.text, chosen.data_type)}")
    if chosen.max.text:
        high = literal(chosen.max.text, chosen.data_type, "end")
        # On a timestamp field, the last day counts whole.
        bounds.append(f"{column} < DATE_ADD({high}, 1)" if chosen.data_type == "DATE" else f"{column} <= {high}")
    return " AND ".join(bounds)


def _among(column: str, chosen: Values, *, whole_days: bool) -> str:
    present = [value.text for value in chosen.values if not is_blank(value.text, chosen.data_type)]
    compared = f"CAST({column} AS DATE)" if whole_days and chosen.data_type == "DATE" else column
    options = [f"{compared} IN ({', '.join(literal(text, chosen.data_type) for text in present)})"] if present else []
    if any(value.text is None for value in chosen.values):
        options.append(f"{column} IS NULL")
    return " OR ".join(options)


def expand_in_range(condition: exp.Expr) -> exp.Expr:
    """`IN_RANGE(c, low, high)` includes both ends, and a NULL leaves that end open."""

    def expanded(node: exp.Expr) -> exp.Expr:
        if function_name(node) != "IN_RANGE" or len(node.expressions) != 3:
            return node
        column, low, high = (show(exp.paren(given)) for given in node.expressions)
        return parse(f"(({low} IS NULL OR {column} >= {low}) AND ({high} IS NULL OR {column} <= {high}))")

    return condition.transform(expanded)
