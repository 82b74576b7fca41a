"""Databricks' types, and how each is held in DuckDB while a query runs."""

from dataclasses import dataclass

from sqlglot import exp

from dashboard_monitor.errors import QueryError, UnsupportedError

MAX_PRECISION = 38
INTEGER_BITS = {"tinyint": 8, "smallint": 16, "int": 32, "bigint": 64}
MONTHS_IN = {"year": 12, "month": 1}
MICROS_IN = {"day": 86_400_000_000, "hour": 3_600_000_000, "minute": 60_000_000, "second": 1_000_000}

_HELD_AS = {
    "string": "VARCHAR",
    "binary": "BLOB",
    "void": "INTEGER",
    "variant": "JSON",
    "timestamp": "TIMESTAMP",  # the wall clock in the session's zone
    "timestamp_ntz": "TIMESTAMP",
    "months": "INTEGER",  # a year-month interval
    "interval": "INTERVAL",  # months, days and time together, which can only be added to a date
    "micros": "BIGINT",  # a day-time interval
}


def quote_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


@dataclass(frozen=True)
class Type:
    kind: str
    precision: int = 0
    scale: int = 0
    children: tuple["Type", ...] = ()
    names: tuple[str, ...] = ()
    """A struct's fields, or an interval's first and last unit."""

    def __str__(self) -> str:
        if self.kind == "decimal":
            return f"decimal({self.precision},{self.scale})"
        if self.kind == "struct":
            return f"struct<{','.join(f'{name}:{child}' for name, child in self.fields)}>"
        if self.is_interval:
            return "interval " + " to ".join(dict.fromkeys(self.names))
        return f"{self.kind}<{','.join(map(str, self.children))}>" if self.children else self.kind

    @property
    def duckdb(self) -> str:
        match self.kind:
            case "array":
                return f"{self.element.duckdb}[]"
            case "map":
                return f"MAP({self.children[0].duckdb}, {self.children[1].duckdb})"
            case "struct":
                return f"STRUCT({', '.join(f'{quote_name(name)} {child.duckdb}' for name, child in self.fields)})"
        return _HELD_AS.get(self.kind) or str(self).upper()

    @property
    def element(self) -> "Type":
        return self.children[0]

    @property
    def fields(self) -> list[tuple[str, "Type"]]:
        return list(zip(self.names, self.children, strict=True))

    @property
    def is_integer(self) -> bool:
        return self.kind in INTEGER_BITS

    @property
    def is_float(self) -> bool:
        return self.kind in ("float", "double")

    @property
    def is_number(self) -> bool:
        return self.is_integer or self.is_float or self.kind == "decimal"

    @property
    def is_timestamp(self) -> bool:
        return self.kind in ("timestamp", "timestamp_ntz")

    @property
    def is_datetime(self) -> bool:
        return self.is_timestamp or self.kind == "date"

    @property
    def is_interval(self) -> bool:
        return self.kind in ("months", "micros")

    def holds(self, *kinds: str) -> bool:
        return self.kind in kinds or any(child.holds(*kinds) for child in self.children)


VOID, BOOLEAN, STRING, BINARY, VARIANT = map(Type, ("void", "boolean", "string", "binary", "variant"))
TINYINT, SMALLINT, INT, BIGINT, FLOAT, DOUBLE = map(Type, (*INTEGER_BITS, "float", "double"))
DATE, TIMESTAMP, TIMESTAMP_NTZ = map(Type, ("date", "timestamp", "timestamp_ntz"))
CALENDAR_INTERVAL = Type("interval")
YEAR_TO_MONTH = Type("months", names=("year", "month"))
DAY_TO_SECOND = Type("micros", names=("day", "second"))


def decimal(precision: int, scale: int) -> Type:
    return Type("decimal", min(precision, MAX_PRECISION), min(scale, MAX_PRECISION))


def array_of(element: Type) -> Type:
    return Type("array", children=(element,))


def map_of(key: Type, value: Type) -> Type:
    return Type("map", children=(key, value))


def struct_of(fields: list[tuple[str, Type]]) -> Type:
    if not fields or len({name.lower() for name, _ in fields}) < len(fields):
        raise UnsupportedError("a struct with no fields, or two of one name, is not supported")
    names, children = zip(*fields, strict=True)
    return Type("struct", children=children, names=names)


def interval(first: str, last: str) -> Type:
    for kind, units in (("months", MONTHS_IN), ("micros", MICROS_IN)):
        if first in units and last in units and units[first] >= units[last]:
            return Type(kind, names=(first, last))
    raise QueryError(f"there is no interval from {first} to {last}")


def as_decimal(number: Type) -> Type:
    """The decimal that holds every value of an exact type."""
    digits = {"tinyint": 3, "smallint": 5, "int": 10, "bigint": 20}
    return decimal(digits[number.kind], 0) if number.is_integer else number


_PARSED = {
    **dict.fromkeys(("TEXT", "VARCHAR", "CHAR"), STRING),
    **dict.fromkeys(("TIMESTAMPTZ", "TIMESTAMPLTZ"), TIMESTAMP),
    **{t.kind.upper(): t for t in (BOOLEAN, BINARY, VARIANT, TINYINT, SMALLINT, INT, BIGINT, FLOAT, DOUBLE, DATE)},
    "TIMESTAMPNTZ": TIMESTAMP_NTZ,
    "VOID": VOID,
}


def declared_type(node: exp.Expr) -> Type:
    """The type that a query spells out, as in a cast."""
    if isinstance(node.this, exp.Interval):
        units = [unit.name.lower() for unit in node.this.find_all(exp.Var)]
        return interval(units[0], units[-1])
    kind, parts = getattr(node.this, "name", ""), node.expressions
    if kind == "DECIMAL" and all(part.name.isdecimal() for part in parts):
        precision, scale = [*(int(part.name) for part in parts), 0][:2] if parts else (10, 0)
        if not max(scale, 1) <= precision <= MAX_PRECISION:
            raise QueryError(f"decimal({precision},{scale}) is not a valid type")
        return decimal(precision, scale)
    if kind == "ARRAY" and len(parts) == 1:
        return array_of(declared_type(parts[0]))
    if kind == "MAP" and len(parts) == 2:
        return map_of(declared_type(parts[0]), declared_type(parts[1]))
    if kind == "STRUCT" and all(isinstance(part, exp.ColumnDef) for part in parts):
        return struct_of([(part.name, declared_type(part.args["kind"])) for part in parts])
    if not all(isinstance(part, exp.DataType | exp.ColumnDef) or part.name.isdecimal() for part in parts):
        raise QueryError(f"the size of {kind} must be a whole number")
    if kind in _PARSED and not parts and not node.args.get("collate"):
        return _PARSED[kind]
    raise UnsupportedError(f"the type {node.sql('databricks')} is not supported")
