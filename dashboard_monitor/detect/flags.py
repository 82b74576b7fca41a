"""All of a night's flags: each dashboard's own, and then those that span dashboards."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, datetime

from dashboard_monitor.detect.causes import Finding, Inquiry, Upstream, edit_origin
from dashboard_monitor.detect.consistency import Comparison, slices_that_do_not_add_up
from dashboard_monitor.detect.edits import Edit, Rerun, governed_edits, recent_edits
from dashboard_monitor.detect.history import History
from dashboard_monitor.detect.judging import Judgement
from dashboard_monitor.detect.moves import moves, still_learning
from dashboard_monitor.detect.rulebook import Rulebook
from dashboard_monitor.detect.series import LOOKBACK_NIGHTS
from dashboard_monitor.detect.structure import structural_drift
from dashboard_monitor.ledger.records.monitoring import Flag, KpiSnapshot, Learning, TileKey
from dashboard_monitor.project.rules import FlagType, Rule


@dataclass
class Detection:
    """One night. It takes the dashboards one at a time, so that only one's history is ever in memory."""

    night: date
    viewed_at: datetime
    rulebook: Rulebook
    upstream: Upstream = field(default_factory=Upstream)
    rerun: Rerun | None = None
    learning: list[Learning] = field(default_factory=list)
    _findings: list[Finding] = field(default_factory=list)
    _tiles: list[KpiSnapshot] = field(default_factory=list)
    _previous: dict[TileKey, KpiSnapshot] = field(default_factory=dict)
    _edits: dict[TileKey, Edit] = field(default_factory=dict)

    def examine(self, history: History) -> None:
        tonight, rulebook = history.nights[self.night], self.rulebook
        if not (tonight.tiles or tonight.profiles):
            return
        judgement, edits = Judgement(history, self.night, rulebook), recent_edits(history, self.night, self.rerun)
        raised: list[tuple[Flag, Rule | None]] = [*moves(judgement, self.viewed_at)]
        raised += [(flag, None) for flag in structural_drift(history, self.night, rulebook)]
        inquiry = Inquiry(judgement, edits, [flag for flag, _ in raised if flag.watch], self.upstream)
        self._findings += [
            *(inquiry.explain(flag, rule) for flag, rule in raised),
            *(Finding(flag, edit_origin(flag)) for flag in governed_edits(history, self.night, rulebook, self.rerun)),
            *slices_that_do_not_add_up(tonight, rulebook),
        ]
        self.learning += still_learning(judgement)
        self._tiles += tonight.tiles.values()
        self._edits |= edits
        for past in reversed(history.before(self.night, LOOKBACK_NIGHTS)):
            self._previous |= past.tiles

    def findings(self, *others: Finding) -> list[Finding]:
        """Once every dashboard has been examined."""
        comparison = Comparison(self.rulebook, self._previous, self._edits, self.upstream)
        found = [*others, *comparison.disagreements(self._tiles), *self._findings]
        return [finding._replace(flag=self.rulebook.suppressed(finding.flag)) for finding in found]


def worst_first(flags: Sequence[Flag]) -> list[Flag]:
    return sorted(
        flags, key=lambda f: (f.date, -f.severity.rank, list(FlagType).index(f.type), f.dashboard or "", f.message)
    )
