"""What happens on each of the demo's nights. Every fault is planted for one night and gone the next."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import date, timedelta

import pandas as pd

from dashboard_monitor.demo.feed import Feed
from dashboard_monitor.project.rules import FlagType

HISTORY = date(2013, 1, 1), date(2013, 2, 2)


def _flown_on(feed: Feed, night: date) -> "pd.Series[bool]":
    return (feed.flights.month == night.month) & (feed.flights.day == night.day)


def _scale_distance(feed: Feed, rows: "pd.Series[bool]", factor: float) -> Feed:
    distance = feed.flights.distance
    return replace(feed, flights=feed.flights.assign(distance=distance.mask(rows, (distance * factor).astype(int))))


def _round_trips_for_one_carrier(feed: Feed, night: date) -> Feed:
    return _scale_distance(feed, _flown_on(feed, night) & (feed.flights.carrier == "WN"), 2)


def _kilometres(feed: Feed, night: date) -> Feed:
    return _scale_distance(feed, _flown_on(feed, night), 1.609)


def _planes_cut_short(feed: Feed, night: date) -> Feed:
    """The file ends early, after the planes that flew 14% of the day's flights."""
    tails = feed.flights.tailnum[_flown_on(feed, night)]
    flights_known = feed.planes.tailnum.map(tails.value_counts()).fillna(0) * feed.planes.year.notna()
    return replace(feed, planes=feed.planes[flights_known.cumsum() <= 0.14 * len(tails)])


def _airport_listed_twice(feed: Feed, night: date) -> Feed:
    renamed = feed.airports[feed.airports.faa == "ORD"].assign(name="O'Hare International")
    return replace(feed, airports=pd.concat([feed.airports, renamed]))


def _week_of_january_lost(feed: Feed, night: date) -> Feed:
    flights = feed.flights
    return replace(feed, flights=flights[~((flights.month == 1) & (flights.day <= 7) & (flights.carrier == "UA"))])


def _seats_as_text(feed: Feed, night: date) -> Feed:
    return replace(feed, planes=feed.planes.assign(seats=feed.planes.seats.astype(str) + " seats"))


@dataclass(frozen=True)
class Episode:
    night: date
    event: str
    spoil: Callable[[Feed, date], Feed] = lambda feed, night: feed
    edit: tuple[str, str] | None = None
    """Text to replace in the dashboards and the tables' SQL, and its replacement."""
    sign: Mapping[str, object] = field(default_factory=dict)
    """The fields of the flag that would show it was noticed."""
    must_hold: bool = False


EPISODES = (
    Episode(date(2013, 2, 3), "An ordinary Sunday"),
    Episode(
        date(2013, 2, 4),
        "Planted: an airport is listed twice, so a join fans out",
        _airport_listed_twice,
        must_hold=True,
    ),
    Episode(
        date(2013, 2, 5),
        "Planted: distances arrive in kilometres",
        _kilometres,
        sign={"type": FlagType.ANOMALY, "widget": "average_distance"},
    ),
    Episode(
        date(2013, 2, 6),
        "Planted: an edit makes one dashboard count 30 minutes late as on time",
        edit=("`arr_delay` < 15", "`arr_delay` < 30"),
        sign={"type": FlagType.CONSISTENCY},
    ),
    Episode(
        date(2013, 2, 7),
        "Planted: the aircraft file is cut short",
        _planes_cut_short,
        sign={"type": FlagType.DRIFT, "column": "aircraft_built"},
    ),
    Episode(
        date(2013, 2, 8),
        "Real: a blizzard hits the north-east",
        sign={"type": FlagType.ANOMALY, "widget": "cancellation_rate"},
    ),
    Episode(
        date(2013, 2, 9),
        "Planted: a week of one carrier's flights goes from January, a closed month, until the next load",
        _week_of_january_lost,
        sign={"type": FlagType.RESTATEMENT, "widget": "flights_by_month"},
    ),
    Episode(
        date(2013, 2, 10),
        "Planted: a tidy-up renames a gold column, and every table check passes",
        edit=("p.aircraft_built,", "p.aircraft_built AS built_in,"),
        must_hold=True,
    ),
    Episode(date(2013, 2, 11), "The storm has passed"),
    Episode(
        date(2013, 2, 12),
        "Planted: one carrier reports round-trip miles, and the total hardly moves",
        _round_trips_for_one_carrier,
        sign={"type": FlagType.SLICE_DEVIATION, "widget": "average_distance", "slice": "WN"},
    ),
    Episode(
        date(2013, 2, 12),
        "Planted: seat counts arrive as text, which breaks only a chart",
        _seats_as_text,
        must_hold=True,
    ),
)

STORM = date(2013, 2, 8), date(2013, 2, 10)
"""The nights whose flags the blizzard caused."""
NIGHTS = sorted({episode.night for episode in EPISODES})
NEXT_NIGHT = NIGHTS[-1] + timedelta(days=1)
