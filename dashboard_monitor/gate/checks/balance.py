"""`balance`: each group's total equals the same group's total in another table."""

from dashboard_monitor.gate.checks.totals import TotalCheck, TotalSettings


class Balance(TotalCheck):
    class Settings(TotalSettings):
        sum: str
        against_sum: str | None = None

    key = "balance"
    settings: Settings

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.settings.sum,)

    @property
    def judged_value(self) -> str:
        return self.settings.sum

    @property
    def quantity(self) -> str:
        return f"sum of {self.settings.sum}"

    @property
    def terms(self) -> tuple[str, str]:
        return self.settings.sum, self.settings.against_sum or self.settings.sum
