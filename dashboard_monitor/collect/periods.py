"""The days that tiles and datasets cover, however their SQL spells them."""

from collections.abc import Iterable, Sequence
from datetime import date, timedelta

from dashboard_monitor.collect.running import Runner
from dashboard_monitor.model.periods import Period
from dashboard_monitor.queries.sources import Source
from dashboard_monitor.queries.windows import DAYS_PROBED, Confinement, probe_statement

_NO_TABLE = Source("SELECT 1")


def collect_periods(confinements: Iterable[Confinement], runner: Runner) -> dict[Confinement, Period]:
    today = runner.now.date()

    def probe(some: Sequence[Confinement]) -> list[tuple[date | None, date | None]]:
        (row,) = runner.query(_NO_TABLE, probe_statement(some))
        return list(zip(row[::2], row[1::2], strict=True))

    distinct = list(dict.fromkeys(confinements))
    known = runner.known.days
    unasked = [each for each in distinct if each.probed and (each, runner.now) not in known]
    answers = dict(zip(unasked, runner.together_or_apart(_NO_TABLE, unasked, probe) if unasked else [], strict=True))
    known.update({(each, runner.now): found for each, found in answers.items() if isinstance(found, tuple)})
    edges = answers | {each: known[each, runner.now] for each in distinct if (each, runner.now) in known}
    periods = {}
    for confinement in distinct:
        found, terms = edges.get(confinement, (None, today)), confinement.opaque
        if not isinstance(found, tuple):
            found, terms = (None, None), (*terms, *confinement.probed)
        elif found[1] is None:  # no day at all, as for "this month until yesterday" on the 1st
            found, terms = (today, today - timedelta(days=1)), (*terms, *confinement.probed)
        first = None if found[0] == today - timedelta(days=DAYS_PROBED) else found[0]
        periods[confinement] = Period(first, found[1], " AND ".join(terms) or None)
    return periods
