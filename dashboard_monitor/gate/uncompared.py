"""What the tile gate says where a blocking threshold or band had nothing to compare with."""

from collections.abc import Iterator, Sequence

from dashboard_monitor.gate.gate import Gate
from dashboard_monitor.gate.unseen_nights import in_words
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.wording import listed
from dashboard_monitor.night.comparisons import Comparison
from dashboard_monitor.night.rule_holds import dataset_label


def doubts(gate: Gate, table: str, comparisons: Sequence[Comparison]) -> Iterator[str]:
    """They hold nothing, and have not passed. `comparisons` are of tonight and of the earlier nights judged."""
    uncompared = [each for each in comparisons if not each.has_baseline and reads(gate, each.total, table)]
    for rule in sorted({each.rule for each in uncompared}):
        lacking = [each.total for each in uncompared if each.rule == rule]
        said = f"the rule {rule} had nothing to compare {listed(list(dict.fromkeys(map(name_of, lacking))))} with"
        nights = {each.date for each in lacking}
        yield said if nights == {gate.night} else f"{said} for {in_words(nights)}"


def name_of(total: Observation) -> str:
    return f"{total.title if total.widget else dataset_label(total.definition.dataset).lower()} on {total.dashboard}"


def reads(gate: Gate, total: Observation, table: str) -> bool:
    return table in gate.lineage.read_by(total.definition.tables)
