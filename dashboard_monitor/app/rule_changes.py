"""What a change to the rules does to the protection that they give."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from dashboard_monitor.app.losses import Loss, keys_of, losses
from dashboard_monitor.model.wording import listed
from dashboard_monitor.project.rules import Rule, Scope


@dataclass(frozen=True)
class Change:
    name: str
    after: Rule | None
    """None deletes it."""
    in_force: Mapping[str, Rule]

    @property
    def before(self) -> Rule | None:
        return self.in_force.get(self.name)

    @property
    def gate_effects(self) -> list[str]:
        """A sentence for each way in which it changes what holds gold."""
        return [*self._own_effect(), *self._effects_on_others()]

    @cached_property
    def losses(self) -> list[Loss]:
        """What this rule or any other stops watching, though it stays on."""
        others = {name: rule for name, rule in self.in_force.items() if name != self.name}
        return list(losses(self.in_force, others | {self.name: self.after} if self.after else others))

    @property
    def could_be_an_exception(self) -> bool:
        """Whether its new scope is a part of the old one."""
        old, new = self.before, self.after
        return bool(old and new and old.kind == new.kind and keys_of(old.scope) < keys_of(new.scope))

    @property
    def needs_a_backtest(self) -> bool:
        return bool(self.gate_effects or self.losses)

    def _own_effect(self) -> Iterator[str]:
        old, new = (rule if blocks(rule) else None for rule in (self.before, self.after))
        if old and not new:
            yield f"{self.name} will no longer hold gold, so numbers that break it will be published."
        elif new and not old:
            exceptions = [rule.name for rule in self.in_force.values() if rule.enabled and self.name in rule.overrides]
            but = f", except under {listed(exceptions)}" if exceptions else ""
            yield f"{self.name} will hold gold whenever it is broken or cannot be evaluated{but}."
        elif old and new and (old.fingerprint, old.kind, old.scope) != (new.fingerprint, new.kind, new.scope):
            yield f"{self.name} holds gold, and this changes when it does so."

    def _effects_on_others(self) -> Iterator[str]:
        old, new = self._overridden(self.before), self._overridden(self.after)
        for name in sorted(old | new):
            if name not in new:
                yield f"{name} will hold gold again where {self.name} stood in for it."
            elif old.get(name) != new[name]:
                yield f"{name} will not hold gold where {self.name} stands in for it."

    def _overridden(self, rule: Rule | None) -> dict[str, Scope]:
        """Each blocking rule that it stands in for, and where."""
        if not (rule and rule.enabled):
            return {}
        others = (self.in_force[name] for name in rule.overrides if name in self.in_force)
        return {other.name: rule.scope for other in others if blocks(other) and other.kind == rule.kind}


def blocks(rule: Rule | None) -> bool:
    return rule is not None and rule.enabled and rule.blocking


def by_name(rules: Sequence[Rule]) -> dict[str, Rule]:
    return {rule.name: rule for rule in rules}
