"""The API sends every value as text. This gives each its type back."""

import base64
import json
from collections.abc import Callable
from datetime import UTC, date, datetime, tzinfo
from decimal import Decimal
from functools import lru_cache
from typing import Any

from sqlglot import exp
from sqlglot.errors import SqlglotError

Decoder = Callable[[Any], Any]

_SIMPLE: dict[exp.DType, Decoder] = {
    **dict.fromkeys((exp.DType.TINYINT, exp.DType.SMALLINT, exp.DType.INT, exp.DType.BIGINT), int),
    **dict.fromkeys((exp.DType.FLOAT, exp.DType.DOUBLE), float),
    exp.DType.DECIMAL: Decimal,
    exp.DType.BOOLEAN: lambda text: {"true": True, "false": False}[str(text).lower()],
    exp.DType.DATE: date.fromisoformat,
    exp.DType.TIMESTAMPNTZ: lambda text: datetime.fromisoformat(text).replace(tzinfo=None),
    exp.DType.BINARY: base64.b64decode,
}
_INSTANTS = (exp.DType.TIMESTAMP, exp.DType.TIMESTAMPTZ, exp.DType.TIMESTAMPLTZ)


@lru_cache(maxsize=512)
def decoder(type_text: str, zone: tzinfo = UTC) -> Decoder:
    """For a column of this type. Instants become wall-clock times in `zone`; intervals and variants stay text."""
    try:
        return _decoder(exp.DataType.build(type_text, dialect="databricks"), zone)
    except SqlglotError:
        return lambda text: text


def _decoder(kind: exp.Expr, zone: tzinfo) -> Decoder:
    present = _nested(kind, zone) or _simple(kind, zone)
    return lambda value: None if value is None else present(value)


def _simple(kind: exp.Expr, zone: tzinfo) -> Decoder:
    def wall_clock(text: str) -> datetime:
        moment = datetime.fromisoformat(text)
        return moment.astimezone(zone).replace(tzinfo=None) if moment.tzinfo else moment

    return wall_clock if kind.this in _INSTANTS else _SIMPLE.get(kind.this, lambda text: text)


def _nested(kind: exp.Expr, zone: tzinfo) -> Decoder | None:
    if kind.this is exp.DType.ARRAY:
        element = _decoder(kind.expressions[0], zone)
        return lambda value: [element(item) for item in _parsed(value)]
    if kind.this is exp.DType.MAP:
        key, entry = (_decoder(part, zone) for part in kind.expressions)
        return lambda value: {key(name): entry(item) for name, item in _parsed(value).items()}
    if kind.this is exp.DType.STRUCT:
        fields = {field.name: _decoder(field.args["kind"], zone) for field in kind.expressions}
        return lambda value: {name: fields[name](item) for name, item in _parsed(value).items()}
    return None


def _parsed(value: Any) -> Any:
    """Only the outermost value is JSON text. Its numbers may or may not be quoted, and keep their digits either way."""
    return json.loads(value, parse_float=str) if isinstance(value, str) else value
