"""JSON Schemas of a project's YAML files, for editors. `make schemas` publishes them in the docs."""

import json
import sys
from pathlib import Path

from pydantic import BaseModel

from dashboard_monitor.project.metrics import Metrics
from dashboard_monitor.project.routing import Routing
from dashboard_monitor.project.rules import AlertRules
from dashboard_monitor.project.settings import Settings

MODELS: dict[str, type[BaseModel]] = {
    "monitor": Settings,
    "alert_rules": AlertRules,
    "metrics": Metrics,
    "routing": Routing,
}


def write_schemas(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, model in MODELS.items():
        (folder / f"{name}.schema.json").write_text(json.dumps(model.model_json_schema(), indent=1) + "\n")


if __name__ == "__main__":
    write_schemas(Path(sys.argv[1]))
