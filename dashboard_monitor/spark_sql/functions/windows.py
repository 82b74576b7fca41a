"""Functions that exist only over a window."""

from functools import partial

from ..casts import cast
from ..datatypes import DOUBLE, INT, Type
from ..values import Value, listed, typed
from .aggregates import Aggregation
from .registry import WINDOW_FUNCTIONS


def _rank(function: str, result: Type, call: Aggregation, *arguments: Value) -> Value:
    return typed(f"{function}({listed(arguments)}){call.over}", result)


def _other_row(function: str, call: Aggregation, value: Value, *offset_and_default: Value) -> Value:
    offset, default = offset_and_default[:1], [cast(each, value.type, call) for each in offset_and_default[1:]]
    arguments = listed([value, *offset, *default]) + " IGNORE NULLS" * call.ignore_nulls
    return Value(f"({function}({arguments}){call.over})", value.type)


for _name in ("row_number", "rank", "dense_rank"):
    WINDOW_FUNCTIONS.define(f"{_name}()")(partial(_rank, _name, INT))
for _name in ("percent_rank", "cume_dist"):
    WINDOW_FUNCTIONS.define(f"{_name}()")(partial(_rank, _name, DOUBLE))
for _name in ("lag", "lead"):
    WINDOW_FUNCTIONS.define(f"{_name}(any, int!?, any?)")(partial(_other_row, _name))
WINDOW_FUNCTIONS.define("ntile(int!)")(partial(_rank, "ntile", INT))
WINDOW_FUNCTIONS.define("nth_value(any, int!)")(partial(_other_row, "nth_value"))
