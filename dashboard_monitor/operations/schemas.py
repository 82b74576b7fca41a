"""JSON Schemas of a project's YAML files, for editors. `make schemas` publishes them in the docs."""

import json
import sys
from pathlib import Path
from typing import Any

from pydantic import BaseModel, TypeAdapter

from dashboard_monitor.gate.checks.kinds import declarable_kinds, settings_type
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
        schema = model.model_json_schema()
        if model is Settings:
            _describe_checks(schema["$defs"])
        (folder / f"{name}.schema.json").write_text(json.dumps(schema, indent=1) + "\n")


def _describe_checks(definitions: dict[str, Any]) -> None:
    """The model of an entry keeps a kind's settings raw, so each kind's own description takes their place."""
    kinds = {}
    for key, kind in declarable_kinds().items():
        settings = TypeAdapter(settings_type(kind)).json_schema()
        definitions.update(settings.pop("$defs", {}))
        kinds[key] = {"anyOf": [settings | {"title": kind.__name__}, {"type": "null"}]}
    entry = definitions["CheckEntry"]
    del entry["properties"]["settings_by_kind"], entry["required"], entry["description"]
    entry["properties"] = kinds | entry["properties"]


if __name__ == "__main__":
    write_schemas(Path(sys.argv[1]))
