"""A manifest's models, seeds, snapshots and sources, as the tables that a project declares."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from dashboard_monitor.errors import InputError
from dashboard_monitor.project.connections import WarehouseSettings
from dashboard_monitor.project.dbt.checks import NotUnderstoodError, Tested, checks_for
from dashboard_monitor.project.dbt.declared import Declared, LeftOut
from dashboard_monitor.project.dbt.manifest import Manifest, Node, read_manifest
from dashboard_monitor.project.tables import Layer, Table, TableName, layer_in_name
from dashboard_monitor.project.yaml_files import describe_errors

PUBLISH_TO = "publish_to"
"""The key in a model's `meta` that names the schema where the gate publishes it."""

_DIALECTS = {"duckdb": "duckdb", "databricks": "databricks", "spark": "databricks"}
_RELATIONS = ("model", "seed", "snapshot", "source")
_TABLES = TypeAdapter(dict[TableName, Table])


def read_dbt(path: Path, warehouse: WarehouseSettings) -> Declared:
    manifest = read_manifest(path)
    try:
        return _Reader(manifest, warehouse).read()
    except ValidationError as error:
        raise InputError(f"{path}: {describe_errors(error)}") from error
    except ValueError as error:
        raise InputError(f"{path}: {error}") from error


class _Reader:
    def __init__(self, manifest: Manifest, warehouse: WarehouseSettings) -> None:
        if (adapter := manifest.metadata.adapter_type or "databricks") not in _DIALECTS:
            raise ValueError(f"it is for {adapter}, and the monitor reads only DuckDB and Databricks")
        self._manifest, self._warehouse, self._dialect = manifest, warehouse, _DIALECTS[adapter]
        self._nodes = {id: node for id, node in (manifest.sources | manifest.nodes).items() if node.config.enabled}
        stored = {
            id: node
            for id, node in self._nodes.items()
            if node.resource_type in _RELATIONS and node.config.materialized != "ephemeral"
        }
        self._built_as = {id: self._name(node, node.schema_name) for id, node in stored.items()}
        self._gated = {
            id: self._name(n, str(n.notes[PUBLISH_TO])) for id, n in stored.items() if n.notes.get(PUBLISH_TO)
        }
        self._names = self._built_as | self._gated
        self._has_macro = any(m.name == "ref" and PUBLISH_TO in m.macro_sql for m in manifest.macros.values())

    def read(self) -> Declared:
        self._refuse_bad_staging()
        # A source may name a table that a model builds, and then the model describes it.
        entries = {name: self._entry(id) for id, name in self._names.items()}
        left_out = []
        for test in (node for node in self._nodes.values() if node.resource_type == "test"):
            try:
                table = self._tested(test)
                tested = Tested(table, test.config.where, self._dialect, partial(self._table_of, test))
                entries[table]["checks"] += checks_for(test, tested)
            except NotUnderstoodError as error:
                left_out.append(LeftOut(test.name, str(error)))
        staged = {name: self._built_as[id] for id, name in self._gated.items()}
        nodes = {name: id for id, name in self._gated.items()}
        keys = {name: self._nodes[id].asset_key for id, name in self._names.items() if id not in self._gated}
        return Declared(_TABLES.validate_python(entries), staged, tuple(sorted(left_out)), nodes, keys)

    def _name(self, node: Node, schema: str) -> str:
        """Without its catalog, if that is the warehouse's own."""
        catalog, databricks = (node.database or "").lower(), self._warehouse.databricks
        attached = map(str.lower, self._warehouse.attach)
        is_other = catalog not in ("", databricks.catalog.lower()) if databricks else catalog in attached
        return ".".join([catalog] * is_other + [schema, node.alias or node.identifier or node.name]).lower()

    def _entry(self, id: str) -> dict[str, Any]:
        node, name = self._nodes[id], self._names[id]
        layer = node.notes.get("layer") or (Layer.GOLD if id in self._gated else layer_in_name(name) or Layer.SILVER)
        # ref() gives the staged table, except where the macro redirects it, which is never inside an ephemeral model.
        directly = self._names if self._has_macro or id in self._gated else self._built_as
        inlined = self._names if id in self._gated else self._built_as
        read = {directly[each] for each in node.depends_on.nodes if each in self._names}
        ephemeral = [each for each in node.depends_on.nodes if each in self._nodes and each not in self._names]
        read |= {inlined[parent] for each in ephemeral for parent in self._parents(each)}
        return {
            "layer": layer,
            "description": node.description or None,
            "owner": self._owner(node),
            "upstream": sorted(read - {name}),
            # dbt passes an empty table, and only one that would replace what viewers see is a fault by default.
            "allow_empty": layer != Layer.GOLD,
            "checks": [],
        }

    def _owner(self, node: Node) -> str | None:
        groups = (group.owner for group in self._manifest.groups.values() if group.name == node.config.group)
        owner = node.notes.get("owner") or next(groups, None)
        owner = (owner.get("name") or owner.get("email")) if isinstance(owner, dict) else owner
        return ", ".join(map(str, owner)) if isinstance(owner, list) else owner and str(owner)

    def _parents(self, id: str) -> Iterator[str]:
        """An ephemeral model is no table, so its own parents take its place."""
        for parent in self._nodes[id].depends_on.nodes:
            if parent in self._names:
                yield parent
            elif parent in self._nodes:
                yield from self._parents(parent)

    def _refuse_bad_staging(self) -> None:
        built = {self._built_as[id] for id in self._built_as if self._nodes[id].resource_type != "source"}
        for id, name in self._gated.items():
            if name in built or list(self._gated.values()).count(name) > 1:
                raise ValueError(f"dbt itself would write {name}, which the gate publishes: build it in another schema")
            behind = [each for each in self._parents(id) if each not in self._gated]
            for between in behind:
                parents = [each for each in self._parents(between) if each not in behind]
                if gated := [self._gated[each] for each in parents if each in self._gated]:
                    raise ValueError(
                        f"{name} would be a night behind, as it reads the published {gated[0]} through "
                        f"{self._names[between]}: give that model {PUBLISH_TO} too, or make it ephemeral"
                    )
                behind += parents

    def _tested(self, test: Node) -> str:
        if test.test_metadata is None:
            raise NotUnderstoodError("it is a singular test")
        if test.attached_node in self._names:
            return self._names[test.attached_node]
        return self._table_of(test, str(test.test_metadata.arguments.get("model")))

    def _table_of(self, test: Node, call: str) -> str:
        found = re.search(r"\b(ref|source)\(([^)]*)\)", call)
        names = re.findall(r"""(?:^|,)\s*['"]([^'"]+)['"]""", found[2]) if found else []
        for id in test.depends_on.nodes if found and names else ():
            source = names[0] if found and found[1] == "source" else None
            if id in self._names and (self._nodes[id].source_name, self._nodes[id].name) == (source, names[-1]):
                return self._names[id]
        raise NotUnderstoodError(f"{found[0] if found else call} is no table that dbt stores")
