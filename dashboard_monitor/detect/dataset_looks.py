"""An earlier night's dataset, profiled on today's rows and judged by that night's rules and history."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import date

from dashboard_monitor.detect.baseline.arrays import known
from dashboard_monitor.detect.detectors import detect
from dashboard_monitor.detect.detectors.moves import moves
from dashboard_monitor.detect.history import History
from dashboard_monitor.detect.night import Examination
from dashboard_monitor.detect.recall import Read
from dashboard_monitor.detect.second_looks import UndecidedError
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.series import Series
from dashboard_monitor.project.rules import Severity, Watch

Reprofile = Callable[[Observation], Sequence[Observation]]
"""From a dataset's row count on some night, to its whole profile with the clock set back to that night."""

_log = logging.getLogger(__name__)


@dataclass
class DatasetLooks:
    reprofile: Reprofile
    read: Read
    most: int
    """How many profiles it may take."""
    _taken: dict[Observation, Examination | None] = field(default_factory=dict)

    def fault(self, then: Observation) -> Result | None:
        """A flag that the dataset would raise if that night were run now, and that late rows do not explain."""
        now = self._examined(then)
        flags = (each for each in detect(now, [moves]) if each.tripped and not each.suppressed)
        alerts = (each for each in flags if each.severity is not Severity.INFO)
        return next((each for each in alerts if not self._comes_with_age(each, now.history)), None)

    def _comes_with_age(self, flag: Result, history: History) -> bool:
        """Late rows and updates move a statistic by no more than they have moved that of an older, sound day."""
        if flag.value is None or not _may_come_late(flag) or not (older := _last_sound(history, flag)):
            return False
        was = _value(history, flag.series, older.date)
        now = _value(self._examined(older).history, flag.series, older.date)
        if was is None or now is None:
            return False
        when_new = flag.value * was / now if flag.watch is Watch.ROW_COUNT and now else flag.value - (now - was)
        if flag.low is not None and flag.value < flag.low:
            return when_new >= flag.low
        return flag.high is not None and when_new <= flag.high < flag.value

    def _examined(self, then: Observation) -> Examination:
        if then not in self._taken and len(self._taken) < self.most:
            self._taken[then] = None  # so that a failure is not tried again
            try:
                self._taken[then] = self.read(then, then.date, then.date, tuple(self.reprofile(then)))
            except Exception:  # a look only adds to what is said, so none may fail the night
                _log.info("%s could not be profiled for %s", then.series.entity, then.date, exc_info=True)
        if (examination := self._taken.get(then)) is None:
            raise UndecidedError(f"the dataset {then.definition.dataset_label} could not be checked")
        return examination


def _may_come_late(flag: Result) -> bool:
    """Values are filled in later, and not emptied. Nor does chance give every row a twin."""
    if flag.watch is Watch.NULL_RATE:
        return (flag.value or 0) < (flag.expected or 0)
    return not (flag.watch is Watch.DUPLICATES and flag.value == 100)


def _last_sound(history: History, flag: Result) -> Observation | None:
    """The dataset's row count on the latest earlier night that had rows, and no flag on its dashboard."""
    flagged = {each.date for each in history.results_before(flag.date) if each.tripped}
    counts = (night.whole_of(flag.series) for night in history.before(flag.date) if night.date not in flagged)
    return next((each for each in counts if each and each.value and each.definition.statement), None)


def _value(history: History, statistic: Series, night: date) -> float | None:
    panel = history.panel
    row = panel.rows.get(statistic)
    return None if row is None else known(panel.values[row, (night - panel.first).days])
