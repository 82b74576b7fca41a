"""A threshold or a range, as it applies to one whole period of a chart."""

from typing import NamedTuple

from dashboard_monitor.project.rules import Rule


class PeriodLimits(NamedTuple):
    low: float | None
    high: float | None
    is_broken_by_a_blank: bool

    def is_broken_by(self, value: float | None) -> bool:
        if value is None:
            return self.is_broken_by_a_blank
        return (self.low is not None and value < self.low) or (self.high is not None and value > self.high)


def fixed_limits(rule: Rule, last_good: float | None, *, is_a_mark: bool) -> PeriodLimits | None:
    """None for a band, and for a threshold with no earlier value to move from."""
    if rule.is_range:
        return PeriodLimits(rule.min, rule.max, is_broken_by_a_blank=not is_a_mark)
    if rule.threshold is None or last_good is None:
        return None
    # Rounding error must not push a move of exactly the threshold over it.
    reach, falls = abs(last_good) * (rule.threshold / 100 + 1e-9), rule.direction != "up"
    return PeriodLimits(
        low=last_good - reach if falls else None,
        high=last_good + reach if rule.direction != "down" else None,
        is_broken_by_a_blank=falls,
    )
