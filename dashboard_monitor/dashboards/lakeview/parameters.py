"""What is selected for a dataset's parameters, as SQL."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from dashboard_monitor.dashboards.lakeview.literals import literal, sql_type
from dashboard_monitor.dashboards.lakeview.model import Parameter, Range, Selection, Value, Values
from dashboard_monitor.errors import QueryError, UnsupportedError
from dashboard_monitor.project.settings import ParameterRange, ParameterSet
from dashboard_monitor.sql.markers import bind_markers


@dataclass(frozen=True)
class Argument:
    """A parameter and what is selected for it."""

    parameter: Parameter
    selection: Selection


Arguments = Mapping[str, Argument]


def choose(parameters: Iterable[Parameter], *overrides: Mapping[str, Selection]) -> Arguments:
    """Each parameter's default, or the last override that sets it."""
    arguments = {}
    for parameter in parameters:
        given = [chosen[parameter.keyword] for chosen in overrides if parameter.keyword in chosen]
        selection = next((s for s in reversed(given) if not s.is_unset), parameter.default_selection)
        arguments[parameter.keyword] = Argument(parameter, selection)
    return arguments


def selections(parameter_set: ParameterSet) -> dict[str, Selection]:
    """A set from `monitor.yaml`, in the shape that a dashboard stores its own choices."""

    def selection(given: object) -> Selection:
        if isinstance(given, ParameterRange):
            return Selection(range=Range(min=Value(value=str(given.min)), max=Value(value=str(given.max))))
        items = given if isinstance(given, list) else [given]
        return Selection(values=Values(values=tuple(Value(value=i if isinstance(i, bool) else str(i)) for i in items)))

    return {keyword: selection(given) for keyword, given in parameter_set.items()}


def bind(sql: str, arguments: Arguments) -> str:
    def value(name: str, bound: str | None) -> str:
        try:
            return _value(arguments[name], bound)
        except QueryError as error:
            raise type(error)(f"parameter {name}: {error}") from error

    ranges = [name for name, argument in arguments.items() if argument.parameter.complex_type == "RANGE"]
    return bind_markers(sql, arguments, value, ranges)


def _value(argument: Argument, bound: str | None) -> str:
    data_type, selection = argument.parameter.data_type, argument.selection
    if selection.operator and selection.operator.args:
        raise UnsupportedError(f"a selection with the operator {selection.operator.operator} is not understood")
    texts = [value.text for value in selection.values.values] if selection.values else []
    if argument.parameter.complex_type == "RANGE":
        if texts:
            raise UnsupportedError("it takes a range, but single values are selected")
        return _range(selection.range, data_type, bound)
    if selection.range:
        raise UnsupportedError("a range is selected, but it takes single values")
    if argument.parameter.complex_type == "MULTI":
        items = ", ".join(literal(text, data_type) for text in texts)
        return f"ARRAY({items})" if texts else f"CAST(NULL AS ARRAY<{sql_type(data_type)}>)"
    if len(texts) > 1:
        raise UnsupportedError(f"it takes one value, but {len(texts)} are selected")
    return literal(texts[0] if texts else None, data_type)


def _range(chosen: Range | None, data_type: str, bound: str | None) -> str:
    low = literal(chosen.min.text if chosen else None, data_type)
    high = literal(chosen.max.text if chosen else None, data_type, "end")
    if bound:
        return low if bound == "min" else high
    if chosen is None:
        return f"CAST(NULL AS STRUCT<min: {sql_type(data_type)}, max: {sql_type(data_type)}>)"
    return f"NAMED_STRUCT('min', {low}, 'max', {high})"
