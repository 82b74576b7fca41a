"""The stages of a night, and proof that each ran."""

import datetime as dt
from dataclasses import dataclass
from enum import StrEnum

from dashboard_monitor.model.records import Record


class Outcome(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    ERROR = "error"
    NOT_EVALUATED = "not_evaluated"


TRIPPED = (Outcome.FAILED, Outcome.ERROR)


class Stage(StrEnum):
    """What makes observations and results. The monitor job's stages are named for the views that show their rows."""

    GATE = "gate"
    PROFILES = "profile_metrics"
    KPIS = "dashboard_kpi_snapshot"
    SLICES = "kpi_slice_snapshot"
    CHARTS = "chart_snapshot"
    FLAGS = "monitoring_flags"
    SECOND_LOOKS = "second_looks"
    """What a night saw of days that were flagged before it. Nobody is told of these."""
    LAST_MILE = "last_mile"


COLLECTORS = (Stage.PROFILES, Stage.KPIS, Stage.SLICES, Stage.CHARTS)
WIDGET_STAGES = (Stage.KPIS, Stage.CHARTS)
MONITOR_STAGES = (*COLLECTORS, Stage.FLAGS)


@dataclass(frozen=True, slots=True, kw_only=True)
class StageRun(Record):
    """It is written after the stage's rows, which carry its time. So rows count only once their run is on record."""

    TABLE = "runs"
    STAMP = "ran_at"
    date: dt.date
    stage: Stage
    outcome: Outcome
    """FAILED if some items did, and ERROR if it could not run at all."""
    observed: bool
    """The night's rows were taken on the night itself, and no backfill may supersede them."""
    ran_at: dt.datetime
