"""A detector takes an examination and gives results: a flag for what is wrong, and a pass for what was seen right."""

from collections.abc import Callable, Iterable, Sequence

from dashboard_monitor.detect.detectors.consistency import disagreements, unreconciled_slices
from dashboard_monitor.detect.detectors.definitions import governed_edits
from dashboard_monitor.detect.detectors.moves import moves
from dashboard_monitor.detect.detectors.restatements import restatements
from dashboard_monitor.detect.detectors.structure import structural_drift
from dashboard_monitor.detect.detectors.whole_periods import whole_periods
from dashboard_monitor.detect.night import Examination
from dashboard_monitor.model.past import Aspect, underlying
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import Outcome
from dashboard_monitor.project.rules import FlagType, Rule

__all__ = ["DETECTORS", "Detector", "Examination", "FlagType", "detect", "detectors_applying"]

Detector = Callable[[Examination], Iterable[Result]]

DETECTORS: tuple[Detector, ...] = (
    disagreements,
    restatements,
    moves,
    whole_periods,
    structural_drift,
    governed_edits,
    unreconciled_slices,
)

_RULES_APPLIED: dict[Detector, set[FlagType]] = {
    disagreements: {FlagType.CONSISTENCY},
    restatements: {FlagType.RESTATEMENT},
    moves: {FlagType.ANOMALY, FlagType.SLICE_DEVIATION, FlagType.DRIFT},
    whole_periods: {FlagType.ANOMALY, FlagType.SLICE_DEVIATION},
    structural_drift: {FlagType.DRIFT},
    governed_edits: {FlagType.DRIFT},
    unreconciled_slices: set(),
}


def detectors_applying(rules: Iterable[Rule]) -> list[Detector]:
    """Those that could raise a flag under one of these rules."""
    types = {rule.type for rule in rules}
    return [detector for detector in DETECTORS if _RULES_APPLIED[detector] & types]


def detect(examination: Examination, detectors: Sequence[Detector] = DETECTORS) -> list[Result]:
    """Flags are marked if they are suppressed. Those that came with no cause have yet to be explained."""
    found = [result for detector in detectors for result in detector(examination)] if examination.tonight else []
    return [
        examination.night.rulebook.suppressed(result) if result.tripped else _qualified(examination, result)
        for result in found
        if result.tripped
        or (result.outcome is Outcome.PASSED and (result.since or result.series in examination.followed))
    ]


def _qualified(examination: Examination, result: Result) -> Result:
    past = examination.past.get(underlying(result.series)) if Aspect.NEWEST_PERIOD.has(result.series) else None
    return past.qualified(result) if past else result
