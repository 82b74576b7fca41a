"""A project is a folder: its settings, and the files that they point to."""

import glob
import re
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from dashboard_monitor.errors import InputError
from dashboard_monitor.project.connections import WarehouseSettings
from dashboard_monitor.project.dbt.declared import Declared
from dashboard_monitor.project.extensions import Extensions
from dashboard_monitor.project.kept import Kept, Thing
from dashboard_monitor.project.metrics import GovernedMetrics, Metrics
from dashboard_monitor.project.routing import Routing
from dashboard_monitor.project.rules import AlertRules, Rule
from dashboard_monitor.project.settings import Settings
from dashboard_monitor.project.yaml_files import BUILT_IN_RULES, read_yaml

SETTINGS_FILE = "monitor.yaml"
PROJECT_VARIABLE = "DASHBOARD_MONITOR_PROJECT"


@dataclass(frozen=True)
class Project:
    root: Path
    settings: Settings
    seed_rules: tuple[Rule, ...]
    metrics: GovernedMetrics
    routing: Routing = field(default_factory=Routing)
    dbt: Declared = field(default_factory=Declared)
    """Its tables are also in `settings`."""
    cache_folder: Path = Path(".monitor")
    kept: Kept | None = field(default=None, compare=False)
    """Only the project of one run has this."""

    @property
    def name(self) -> str:
        return self.settings.name or re.sub(r"[^\w.-]+", "-", self.root.name)[:40]

    @property
    def extensions(self) -> Extensions:
        return Extensions(tuple(map(self.path, self.settings.extensions)))

    def path(self, relative: Path | str) -> Path:
        return self.root / Path(relative).expanduser()

    def cached(self, name: str) -> Path:
        return self.path(self.cache_folder) / name

    def on(self, warehouse: WarehouseSettings) -> Self:
        return replace(self, settings=self.settings.model_copy(update={"warehouse": warehouse}))

    def for_one_run(self, kept: Kept | None = None) -> Self:
        """It reads its dashboards once, and its ledger remembers."""
        return replace(self, kept=kept or Kept())

    def keep(self, key: Hashable, make: Callable[[], Thing]) -> Thing:
        return self.kept.get(key, make) if self.kept else make()

    def find(self, pattern: str) -> list[Path]:
        # Path.glob refuses absolute patterns.
        found = glob.glob(str(Path(pattern).expanduser()), root_dir=self.root, recursive=True)  # noqa: PTH207
        return sorted(path for name in found if (path := self.root / name).is_file())


def load_project(folder: Path | str) -> Project:
    root = Path(folder).expanduser().resolve()
    if not (root / SETTINGS_FILE).is_file():
        raise InputError(
            f"{root} is not a project: it has no {SETTINGS_FILE}. Name the project's folder with --project"
        )
    project = Project(
        root=root,
        settings=read_yaml(root / SETTINGS_FILE, Settings),
        seed_rules=read_yaml(_rules_file(root, "alert_rules.yaml"), AlertRules).rules,
        metrics=GovernedMetrics(read_yaml(_rules_file(root, "metrics.yaml"), Metrics).metrics),
    )
    if project.settings.dbt:
        project = _with_dbt(project, project.path(project.settings.dbt.manifest))
    return replace(project, routing=read_yaml(_rules_file(root, "routing.yaml"), Routing, context=project.extensions))


def _with_dbt(project: Project, manifest: Path) -> Project:
    from dashboard_monitor.project.dbt.models import read_dbt  # it imports sqlglot, which is slow to start

    dbt = read_dbt(manifest, project.settings.warehouse)
    settings = project.settings.model_copy(update={"tables": dbt.under(project.settings.tables)})
    return replace(project, settings=settings, dbt=dbt)


def _rules_file(root: Path, name: str) -> Path:
    own = root / "rules" / name
    if own.exists():
        return own
    if (near_miss := own.with_suffix(".yml")).exists():
        raise InputError(f"{near_miss} would be ignored: rename it to {name}")
    return BUILT_IN_RULES / name
