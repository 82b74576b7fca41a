"""The shape of `monitor.yaml`."""

from datetime import date, datetime, time, timedelta
from typing import Self
from zoneinfo import ZoneInfo

from pydantic import ConfigDict, Field, PositiveInt, model_validator

from dashboard_monitor.project.calendars import Country
from dashboard_monitor.project.channels import Reporting
from dashboard_monitor.project.connections import Connections
from dashboard_monitor.project.dbt.declared import DbtSettings
from dashboard_monitor.project.gating import Gating
from dashboard_monitor.project.hiding import Hidden
from dashboard_monitor.project.rules import FALSE_ALERTS_A_MONTH
from dashboard_monitor.project.tables import Names, TableName
from dashboard_monitor.project.viewers import ViewerSettings
from dashboard_monitor.project.yaml_files import Strict


class ProfileAlerts(Strict):
    missing_pct: float = Field(50, ge=0, le=100)
    constant_values: int = Field(1, ge=0)
    high_cardinality_values: int = Field(50, ge=0)
    unique_pct: float = Field(100, ge=0, le=100)
    imbalanced_pct: float = Field(90, ge=0, le=100)
    skewness: float = Field(2, ge=0)


class ProfileSettings(Strict):
    top_k: int = Field(10, ge=0)
    hide_values: Names = ()
    histogram_bins: PositiveInt = 10
    wide_columns: PositiveInt = 60
    large_rows: PositiveInt = 1_000_000
    """A dataset with more rows has its percentiles and histograms taken once a week."""
    feeds: bool = True
    """Whether each night reads the recent days of the tables behind widgets, to see a feed that stops."""
    alerts: ProfileAlerts = ProfileAlerts()

    @property
    def hidden(self) -> Hidden:
        return Hidden(self.hide_values)


ParameterValue = bool | int | float | date | datetime | str


class ParameterRange(Strict):
    min: ParameterValue
    max: ParameterValue


ParameterSet = dict[str, ParameterValue | list[ParameterValue] | ParameterRange]


class Deployment(Strict):
    """What turns a repository's copy of a dashboard into the ones that people view."""

    variables: dict[str, str] = {}
    dataset_catalog: str | None = None
    dataset_schema: str | None = None
    parameter_sets: dict[str, ParameterSet] = {}
    viewers: dict[str, ViewerSettings] = {}

    @property
    def hidden(self) -> Hidden:
        return Hidden()


class Settings(Connections, Deployment, Gating, Reporting):
    # A secret written in place of its name must not be quoted back in a traceback.
    model_config = ConfigDict(hide_input_in_errors=True)

    extensions: Names = ()
    """Python files that add kinds of check, detectors or channels."""
    dbt: DbtSettings | None = None
    slice_by: Names = ()
    max_slices: PositiveInt = 200
    max_marks: PositiveInt = 10_000
    false_alerts_a_month: float = Field(FALSE_ALERTS_A_MONTH, gt=0, le=30)
    """On how many nights a month, at most, chance alone may raise an alert on each dashboard."""
    holidays: Country | None = None
    """A country, such as US or US-TX, whose public holidays are no surprise and no working days."""
    profile: ProfileSettings = ProfileSettings()
    keep_nights: int | None = Field(None, ge=150)
    """Enough for a backtest's 90 nights and the bands behind its first."""
    status_table: TableName | None = None
    """Where each dashboard's state is written, for its banner to show."""
    start_date: date | None = None
    end_date: date | None = None
    today: date | None = None
    """Stops the clock on this day's morning, for a story set in the past. Later nights run only when asked for."""
    hour: int = Field(2, ge=0, le=23)
    timezone: ZoneInfo = ZoneInfo("UTC")

    @model_validator(mode="after")
    def _dates_are_in_order(self) -> Self:
        if self.start_date and self.end_date and self.end_date < self.start_date:
            raise ValueError("end_date is before start_date")
        return self

    @property
    def hidden(self) -> Hidden:
        return self.profile.hidden

    @model_validator(mode="after")
    def _slices_are_not_hidden(self) -> Self:
        """A slice is known by its value, in every flag and alert."""
        for column in (*self.slice_by, *(name for table in self.tables.values() for name in table.quarantine_by)):
            if self.profile.hidden.covers(column):
                raise ValueError(f"{column} is in profile.hide_values, so it cannot be in slice_by or quarantine_by")
        return self

    @model_validator(mode="after")
    def _principals_have_a_workspace(self) -> Self:
        for name, viewer in self.viewers.items():
            if viewer.client_id_env and not self.warehouse.databricks:
                raise ValueError(f"the viewer {name} has a service principal, which needs warehouse.databricks")
        return self

    @model_validator(mode="after")
    def _status_table_is_its_own(self) -> Self:
        if self.status_table in self.tables:
            raise ValueError(f"{self.status_table} is under tables, and status_table would overwrite it")
        return self

    def viewed_at(self, night: date) -> datetime:
        """When the dashboards are looked at for `night`, the day being closed."""
        return datetime.combine(night + timedelta(days=1), time(self.hour), self.timezone)

    @property
    def final_night(self) -> date | None:
        """The last that will ever fall due."""
        return min(filter(None, (self.end_date, self.today and self.today - timedelta(days=1))), default=None)

    def last_closed_night(self) -> date:
        yesterday = datetime.now(self.timezone).date() - timedelta(days=1)
        return min(yesterday, self.final_night or yesterday)
