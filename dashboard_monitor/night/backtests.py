"""What a backtest found for one version of the rules."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import date

from dashboard_monitor.detect.rulebook import covers
from dashboard_monitor.ledger.earlier_runs import unrepeated
from dashboard_monitor.model.results import Result, worst_first
from dashboard_monitor.model.wording import counted
from dashboard_monitor.night.rule_holds import RuleHold
from dashboard_monitor.project.rules import Rule


@dataclass(frozen=True)
class Backtest:
    """All but `elsewhere` is within the scope of the rule that was tested."""

    judged: Collection[date] = ()
    """The nights on which there was something to judge."""
    flags: Sequence[Result] = ()
    """Of each night's latest run."""
    elsewhere: Sequence[Result] = ()
    """The flags outside that scope, on the dashboards that were tested."""
    holds: Sequence[RuleHold] = ()
    """Those that the gate made under these same limits."""
    other_holds: Sequence[RuleHold] = ()
    """Those that it made under other limits. Whether these would have made them is not known."""
    untested: Sequence[str] = ()
    """The dashboards that there was no time for."""
    earlier: Sequence[Result] = ()
    """The further flags of runs that were superseded, as when a fault was mended and its night was run again."""
    untested_reruns: Sequence[date] = ()
    """The nights with a superseded run that there was no time for."""

    @property
    def nights(self) -> list[date]:
        """Those whose outcome is known. With none, the rule is untested rather than quiet."""
        return sorted({*self.judged, *self.alert_nights} - {*self.unknown_nights})

    @property
    def alerts(self) -> list[Result]:
        return [*self.latest_alerts, *self.earlier_alerts]

    @property
    def latest_alerts(self) -> list[Result]:
        return [flag for flag in self.flags if not flag.suppressed]

    @property
    def earlier_alerts(self) -> list[Result]:
        return [flag for flag in self.earlier if not flag.suppressed]

    @property
    def suppressions(self) -> list[str]:
        """Those that kept one of its flags from alerting."""
        return sorted({flag.suppression for flag in (*self.flags, *self.earlier) if flag.suppression})

    @property
    def alert_nights(self) -> list[date]:
        return sorted({*(flag.date for flag in self.alerts), *(hold.night for hold in self.holds)})

    @property
    def blocked_nights(self) -> list[date]:
        """Those on which a blocking rule is broken."""
        held = (hold.night for hold in self.holds if hold.rule.blocking)
        return sorted({*(flag.date for flag in self.alerts if flag.blocking), *held})

    @property
    def unknown_nights(self) -> list[date]:
        return sorted({hold.night for hold in self.other_holds} - {*self.alert_nights})

    @property
    def nights_elsewhere(self) -> list[date]:
        return sorted({flag.date for flag in self.elsewhere if not flag.suppressed})

    @property
    def outcomes(self) -> dict[date, str]:
        """In a word or two, for any night's latest run."""
        words = self._counts(self.latest_alerts) | dict.fromkeys(self.unknown_nights, "not known")
        words |= {hold.night: "held gold" if hold.rule.blocking else "flagged" for hold in self.holds}
        return words

    @property
    def earlier_outcomes(self) -> dict[date, str]:
        return self._counts(self.earlier_alerts)

    def _counts(self, alerts: Sequence[Result]) -> dict[date, str]:
        words = defaultdict(lambda: "not judged", dict.fromkeys(self.judged, "quiet"))
        words |= {day: counted(count, "flag") for day, count in Counter(flag.date for flag in alerts).items()}
        return words


def tally(tested: Rule, judging: Sequence[Rule], found: Backtest) -> Backtest:
    """Sorts out all that was `found` on one side, on which the rules in `judging` cover the scope that is tested."""

    def is_inside(flag: Result) -> bool:
        return (flag.type, flag.watch) == (tested.type, tested.watch) and covers(tested.scope, flag)

    flags, earlier = worst_first(found.flags), worst_first(unrepeated(found.earlier, found.flags))
    same, other = list[RuleHold](), list[RuleHold]()
    for hold in found.holds if judging else ():
        if rule := next(filter(hold.would_recur_under, judging), None):
            same.append(hold._replace(rule=rule))
        else:
            other.append(hold)
    return replace(
        found,
        judged=found.judged if judging else (),
        flags=list(filter(is_inside, flags)),
        earlier=list(filter(is_inside, earlier)),
        elsewhere=[flag for flag in (*flags, *earlier) if not is_inside(flag)],
        holds=same,
        other_holds=other,
    )
