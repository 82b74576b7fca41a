"""How a record becomes a row, and a row a record. A field's type decides its columns."""

import dataclasses
import datetime as dt
from collections.abc import Callable, Iterator, Mapping, Sequence
from enum import StrEnum
from operator import itemgetter
from types import NoneType, UnionType
from typing import Any, Generic, TypeVar, get_args, get_type_hints

from pydantic import TypeAdapter

from dashboard_monitor.engines.interface import Row
from dashboard_monitor.model.costs import Cost
from dashboard_monitor.model.decisions import Acceptance, Acknowledgement, RuleVersion, SuppressionVersion
from dashboard_monitor.model.definitions import Definition, Listing, Placement, PublishedDashboard, TableDefinition
from dashboard_monitor.model.gate import Alias, Build, HoldEvent, Publication, Waiver
from dashboard_monitor.model.incidents import Incident
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.past import PeriodValue
from dashboard_monitor.model.records import Record
from dashboard_monitor.model.results import Learning, Result
from dashboard_monitor.model.runs import StageRun

R = TypeVar("R", bound=Record)

TABLES: tuple[type[Record], ...] = (
    *(Definition, Placement, PublishedDashboard, Observation, Result, Learning, StageRun, Incident),
    *(Acknowledgement, Acceptance, RuleVersion, SuppressionVersion, Build, Publication, HoldEvent, Waiver),
    *(TableDefinition, PeriodValue, Listing, Cost, Alias),
)

_SQL_TYPES = {str: "STRING", float: "DOUBLE", int: "BIGINT", bool: "BOOLEAN", dt.date: "DATE", dt.datetime: "TIMESTAMP"}

Definitions = Mapping[str, Definition]
_Cells = Sequence[Any]
"""One column of many rows. Working by column lets each distinct value be converted once."""


@dataclasses.dataclass(frozen=True)
class _Codec:
    columns: dict[str, str]
    dump: Callable[[_Cells], list[_Cells]]
    load: Callable[[Iterator[_Cells], Definitions], _Cells]
    """Takes its own columns from the iterator."""


class Schema(Generic[R]):
    def __init__(self, table: type[R]) -> None:
        hints = get_type_hints(table)
        self._table = table
        stored = (field.name for field in dataclasses.fields(table) if field.metadata.get("is_stored", True))
        self._codecs = {name: _codec(name, hints[name]) for name in stored}
        self.columns = {name: kind for codec in self._codecs.values() for name, kind in codec.columns.items()}
        self.places = {name: place for place, name in enumerate(self.columns)}
        self._refers_to_definitions = Definition in hints.values()

    def definitions_in(self, rows: Sequence[Row]) -> set[str]:
        return set(map(itemgetter(self.places["definition"]), rows)) if self._refers_to_definitions else set()

    def columns_of(self, field: str) -> list[str]:
        return list(self._codecs[field].columns)

    def loaded(self, field: str, cell: Any) -> Any:
        """The value of a field that has one column."""
        return self._codecs[field].load(iter([[cell]]), {})[0]

    def rows(self, records: Sequence[R]) -> list[Row]:
        columns = (codec.dump([getattr(each, name) for each in records]) for name, codec in self._codecs.items())
        return list(zip(*(cells for group in columns for cells in group), strict=True))

    def records(self, rows: Sequence[Row], definitions: Definitions) -> list[R]:
        if not rows:
            return []
        columns = zip(*rows, strict=True)
        fields = [codec.load(columns, definitions) for codec in self._codecs.values()]
        return [self._table(**dict(zip(self._codecs, values, strict=True))) for values in zip(*fields, strict=True)]


_schemas: dict[type, Schema[Any]] = {}


def schema_of(table: type[R]) -> Schema[R]:
    if table not in _schemas:
        _schemas[table] = Schema(table)
    return _schemas[table]


def _codec(name: str, hint: Any) -> _Codec:
    """A named tuple has a column for each of its fields, and anything else that is not a plain value is JSON."""
    kind = next(each for each in get_args(hint) if each is not NoneType) if isinstance(hint, UnionType) else hint
    if kind in _SQL_TYPES:
        return _Codec({name: _SQL_TYPES[kind]}, lambda cells: [cells], lambda columns, _: next(columns))
    if kind is Definition:
        return _Codec(
            {name: "STRING"},
            lambda cells: [[definition.id for definition in cells]],
            lambda columns, definitions: [definitions[each] for each in next(columns)],
        )
    if isinstance(kind, type) and issubclass(kind, StrEnum):
        return _as_text(name, str, kind)
    if hasattr(kind, "_fields"):
        return _spread(kind)
    adapter = TypeAdapter(kind)
    return _as_text(name, lambda value: adapter.dump_json(value).decode(), adapter.validate_json)


def _as_text(name: str, write: Callable[[Any], str], read: Callable[[str], Any]) -> _Codec:
    def load(columns: Iterator[_Cells], _: Definitions) -> _Cells:
        cells = next(columns)
        values = {text: None if text is None else read(text) for text in set(cells)}
        return [values[text] for text in cells]

    return _Codec({name: "STRING"}, lambda cells: [[None if each is None else write(each) for each in cells]], load)


def _spread(kind: Any) -> _Codec:
    codecs = [_codec(name, hint) for name, hint in get_type_hints(kind).items()]

    def dump(cells: _Cells) -> list[_Cells]:
        return [column for place, codec in enumerate(codecs) for column in codec.dump([each[place] for each in cells])]

    def load(columns: Iterator[_Cells], definitions: Definitions) -> _Cells:
        return list(map(kind, *(codec.load(columns, definitions) for codec in codecs)))

    return _Codec({name: sql for codec in codecs for name, sql in codec.columns.items()}, dump, load)
