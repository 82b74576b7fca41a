"""Between wall clocks and instants. A timestamp is held as a wall clock, unless it comes from a TIMESTAMPTZ column."""

import re
from zoneinfo import ZoneInfo

from dashboard_monitor.errors import UnsupportedError

from .values import Context, Value, fill, quote

_JAVA_ALIASES = {
    **dict.fromkeys(("Z", "UT", "GMT", "Etc/UTC"), "UTC"),
    "PST": "America/Los_Angeles",
    "CST": "America/Chicago",
    "IST": "Asia/Kolkata",
    "JST": "Asia/Tokyo",
}


def zone_name(zone: str) -> str:
    """The name by which DuckDB knows a zone that Databricks accepts."""
    name = _JAVA_ALIASES.get(zone, zone)
    if _fixed_offset(zone) % 3_600_000_000:
        return zone
    if offset := re.fullmatch(r"(?:UTC|GMT|UT)?([+-]\d\d?)(?::?00)?", zone):
        name = f"Etc/GMT{-int(offset[1]):+d}" if int(offset[1]) else "UTC"
    if name != "UTC":
        try:
            ZoneInfo(name)
        except (KeyError, ValueError, OSError):
            raise UnsupportedError(f"the time zone {zone!r} is not supported") from None
    return name


def _fixed_offset(zone: str) -> int:
    """In microseconds, for a zone such as +05:30, which DuckDB has no name for."""
    found = re.fullmatch(r"([+-])(\d\d):(\d\d)", zone)
    return int(f"{found[1]}{int(found[2]) * 60 + int(found[3])}") * 60_000_000 if found else 0


def on_the_wall(moment: object) -> str:
    """The session's wall clock, whichever way a timestamp is held."""
    return f"CAST({moment} AS TIMESTAMP)"


def to_micros(moment: object, zone: str) -> str:
    """Microseconds since the epoch. Of an hour that happens twice, Java takes the first and DuckDB the second."""
    if zone == "UTC":
        return f"epoch_us({moment})"
    if offset := _fixed_offset(zone):
        return f"(epoch_us({on_the_wall(moment)}) - {offset})"
    later = f"epoch_us(timezone({quote(zone)}, {on_the_wall('$0')}))"
    earlier = f"{later} - 3600000000"
    instant = "WHEN typeof($0) = 'TIMESTAMP WITH TIME ZONE' THEN epoch_us($0)"
    return fill(f"(CASE {instant} WHEN {from_micros(earlier, zone)} = $0 THEN {earlier} ELSE {later} END)", moment)


def from_micros(micros: object, zone: str) -> str:
    if zone == "UTC":
        return f"make_timestamp(CAST({micros} AS BIGINT))"
    if offset := _fixed_offset(zone):
        return from_micros(f"{micros} + {offset}", "UTC")
    return f"timezone({quote(zone)}, make_timestamptz(CAST({micros} AS BIGINT)))"


def existing(moment: Value, context: Context) -> Value:
    """A time of day that the clocks skipped moves forward by the gap."""
    if moment.type.kind != "timestamp" or context.timezone == "UTC":
        return moment
    zone = quote(context.timezone)
    return Value(f"timezone({zone}, timezone({zone}, {on_the_wall(moment)}))", moment.type)
