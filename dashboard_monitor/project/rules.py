"""The shape of `rules/alert_rules.yaml`."""

from collections import Counter
from enum import StrEnum
from typing import Self

from pydantic import Field, model_validator

from dashboard_monitor.project.yaml_files import Strict


class FlagType(StrEnum):
    CONSISTENCY = "CONSISTENCY"
    ANOMALY = "ANOMALY"
    SLICE_DEVIATION = "SLICE_DEVIATION"
    DRIFT = "DRIFT"
    FAILURE = "FAILURE"
    """Something could not be computed. No rule can switch this off."""


class Severity(StrEnum):
    INFO = "info"
    HIGH = "high"
    CRITICAL = "critical"

    @property
    def rank(self) -> int:
        return list(Severity).index(self)


class Rule(Strict):
    name: str
    type: FlagType
    severity: Severity = Severity.HIGH
    enabled: bool = True
    blocking: bool = False
    threshold: float = Field(ge=0)
    """Percent of the expected value; for DRIFT, points of null rate."""

    @model_validator(mode="after")
    def _is_for_a_detector(self) -> Self:
        if self.type is FlagType.FAILURE:
            raise ValueError("FAILURE flags take no rules")
        return self


class AlertRules(Strict):
    rules: tuple[Rule, ...] = ()

    @model_validator(mode="after")
    def _names_are_distinct(self) -> Self:
        if repeated := [name for name, count in Counter(rule.name for rule in self.rules).items() if count > 1]:
            raise ValueError(f"two rules are named {repeated[0]!r}")
        return self
