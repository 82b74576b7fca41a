"""The earlier nights that a publish would show for the first time: which are judged, and what becomes of the rest."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from datetime import date
from typing import Generic, TypeVar

from dashboard_monitor.model.wording import counted

MOST_NIGHTS = 14
"""How many are judged again. Each costs about as many statements as tonight does, on every retry."""

Fault = TypeVar("Fault")


@dataclass
class Findings(Generic[Fault]):
    """What one check, or the tile gate of one table, makes of those nights."""

    faults: list[Fault] = field(default_factory=list)
    judged: list[date] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    """What was not judged. It holds nothing, and has not passed."""
    in_doubt: set[date] = field(default_factory=set)
    refusal: str | None = None
    """Why only a release can publish the table."""

    def not_judged(self, nights: Collection[date], why: str, *, was_held: bool) -> None:
        """A night that was held stays held until it is seen to be mended."""
        if was_held:
            self.refusal = f"{why}. The table was held then, so it needs a `release`"
        else:
            self.doubts.append(why)
            self.in_doubt.update(nights)

    def left_out(self, nights: Collection[date], *, was_held: bool) -> None:
        if nights:
            why = f"{in_words(nights)} went unjudged, as the gate goes back over at most {MOST_NIGHTS} nights"
            self.not_judged(nights, why, was_held=was_held)


def nights_to_judge(nights: Iterable[date], held: Collection[date]) -> list[date]:
    """Oldest first. If there are too many, it takes those that were held, and then the latest."""
    return sorted(sorted(nights, key=lambda each: (each in held, each))[-MOST_NIGHTS:])


def in_words(nights: Iterable[date]) -> str:
    first, *later = sorted(set(nights))
    return f"{counted(1 + len(later), 'night')} from {first} to {later[-1]}" if later else f"the night of {first}"
