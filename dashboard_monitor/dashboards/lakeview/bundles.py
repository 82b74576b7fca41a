"""The dashboards that a Databricks asset bundle deploys, as they would be in one of its targets."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from dashboard_monitor.dashboards.lakeview.bundle_values import bundle_values
from dashboard_monitor.dashboards.lakeview.dashboard import LakeviewDashboard
from dashboard_monitor.dashboards.lakeview.files import read_dashboard
from dashboard_monitor.dashboards.lakeview.model import Dataset
from dashboard_monitor.errors import InputError
from dashboard_monitor.project.yaml_files import read_yaml, suggest
from dashboard_monitor.sql.placeholders import fill, first_placeholder

_ROOT_FILES = ("databricks.yml", "databricks.yaml")


class _Resource(BaseModel):
    file_path: str | None = None
    dataset_catalog: str | None = None
    dataset_schema: str | None = None


class _Resources(BaseModel, extra="allow"):
    dashboards: dict[str, _Resource] | None = None


class _Layer(BaseModel, extra="allow"):
    """It keeps the keys that it does not know, as a reference can name any of them."""

    variables: dict[str, Any] | None = None
    resources: _Resources | None = None


class _File(_Layer):
    include: list[str] | None = None
    targets: dict[str, _Layer | None] | None = None


@dataclass(frozen=True)
class Bundled:
    name: str
    """Its key among the bundle's resources."""
    folder: Path
    """Its file's path is relative to this."""
    resource: _Resource
    layers: list[dict[str, Any]]
    target: str | None

    def read(self, overrides: dict[str, str]) -> LakeviewDashboard:
        variables = bundle_values(self.layers, self.target, overrides)
        resource = _Resource(**fill(self.resource.model_dump(), variables))
        if resource.file_path is None:
            raise InputError(f"the bundle's dashboard {self.name} has no file_path, and only files are supported")
        if unknown := first_placeholder(" ".join(filter(None, resource.model_dump().values()))):
            raise InputError(f"the bundle's dashboard {self.name} needs {unknown}: give it under `variables`")
        document = read_dashboard(self.folder / resource.file_path, variables).document
        given = {"default_catalog": resource.dataset_catalog, "default_schema": resource.dataset_schema}
        defaults = {name: value for name, value in given.items() if value}
        datasets = {
            name: dataset.model_copy(update=defaults) if isinstance(dataset, Dataset) else dataset
            for name, dataset in document.datasets.items()
        }
        return LakeviewDashboard(replace(document, name=self.name, datasets=datasets))


def bundled_dashboards(bundle: Path, target: str | None) -> list[Bundled]:
    files = dict(_files(bundle))
    target = _chosen(files, target)
    layers: list[tuple[Path, _Layer]] = list(files.items())
    layers += [(path, own) for path, file in files.items() if target and (own := (file.targets or {}).get(target))]
    contents = [layer.model_dump() for _, layer in layers]
    found: dict[str, Bundled] = {}
    for path, layer in layers:
        for name, resource in ((layer.resources and layer.resources.dashboards) or {}).items():
            earlier = found.get(name) or Bundled(name, path.parent, _Resource(), contents, target)
            merged = earlier.resource.model_copy(update=resource.model_dump(exclude_none=True))
            found[name] = replace(
                earlier, resource=merged, folder=path.parent if resource.file_path else earlier.folder
            )
    if not found:
        raise InputError(f"the bundle {bundle} has no dashboards among its resources")
    return list(found.values())


def _files(bundle: Path) -> Iterator[tuple[Path, _File]]:
    root = next((path for path in (bundle, *(bundle / name for name in _ROOT_FILES)) if path.is_file()), None)
    if root is None:
        raise InputError(f"{bundle} is not a bundle: it has no {_ROOT_FILES[0]}")
    main = read_yaml(root, _File)
    yield root, main
    for pattern in main.include or ():
        if Path(pattern).is_absolute():
            raise InputError(f"{root}: the include {pattern} must be relative")
        yield from ((path, read_yaml(path, _File)) for path in sorted(root.parent.glob(pattern)))


def _chosen(files: dict[Path, _File], target: str | None) -> str | None:
    targets = [pair for file in files.values() for pair in (file.targets or {}).items()]
    names = list(dict(targets))
    if target is None and len(names) > 1:
        # A bundle's default target is usually a developer's own copy, so it is not assumed.
        raise InputError(f"the bundle has several targets, so give `target`: one of {', '.join(names)}")
    if target is not None and target not in names:
        raise InputError(f"the bundle has no target {target}; {suggest(target, names)}")
    return target or next(iter(names), None)
