"""The rest of the workspace: dashboards, jobs, query history, alerts and grants."""

import json
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import PurePosixPath

from .server import ApiError, route
from .statements import WAREHOUSE

USER = "monitor@example.com"


def millis(moment):
    return int(moment.timestamp() * 1000)


class Lakeview:
    def __init__(self):
        self.drafts, self.published, self.schedules, self.forbidden = {}, {}, {}, set()
        self.queries = []
        self._minutes = count()

    def save(self, identity, definition, name=None, folder="/Shared"):
        name = name or self.drafts.get(identity, {}).get("display_name", identity)
        self.drafts[identity] = {
            "dashboard_id": identity,
            "display_name": name,
            "path": f"{folder}/{name}.lvdash.json",
            "lifecycle_state": "ACTIVE",
            "serialized_dashboard": json.dumps(definition),
            "update_time": self._now(),
        }

    def publish(self, identity, definition=None, **place):
        if definition:
            self.save(identity, definition, **place)
        name = self.drafts[identity]["display_name"]
        self.published[identity] = {
            "display_name": name,
            "revision_create_time": self._now(),
            "warehouse_id": WAREHOUSE,
        }

    def rename(self, identity, name):
        self.drafts[identity] |= {"display_name": name, "update_time": self._now()}

    def trash(self, identity):
        self.drafts[identity]["lifecycle_state"] = "TRASHED"
        self.published.pop(identity, None)

    def viewed(self, identity, at, status="FINISHED"):
        times = {"query_start_time_ms": millis(at) - 1000, "query_end_time_ms": millis(at)}
        self.queries.append({"query_source": {"dashboard_id": identity}, "status": status, **times})

    def _now(self):
        moment = datetime(2026, 3, 1, tzinfo=UTC) + timedelta(minutes=next(self._minutes))
        return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")

    def _visible(self):
        return [
            d
            for d in self.drafts.values()
            if d["lifecycle_state"] == "ACTIVE" and d["dashboard_id"] not in self.forbidden
        ]

    def _one(self, known, identity):
        if identity in self.forbidden:
            raise ApiError(403, "You do not have permission to view this dashboard.")
        if identity not in known:
            raise ApiError(404, f"Unable to find dashboard [{identity}]")
        return known[identity]

    @route("GET", "/api/2.0/lakeview/dashboards")
    def _list(self, request):
        page, following = request.page(self._visible())
        return {"dashboards": [{key: d[key] for key in ("dashboard_id", "display_name")} for d in page], **following}

    @route("GET", "/api/2.0/lakeview/dashboards/(\\w+)")
    def _draft(self, request, identity):
        return self._one(self.drafts, identity)

    @route("GET", "/api/2.0/lakeview/dashboards/(\\w+)/published")
    def _published(self, request, identity):
        return self._one(self.published, identity)

    @route("GET", "/api/2.0/lakeview/dashboards/(\\w+)/schedules")
    def _schedules(self, request, identity):
        return {"schedules": self.schedules.get(identity, [])}

    @route("GET", "/api/2.0/workspace/list")
    def _folder(self, request):
        folder, objects = PurePosixPath(request.query["path"][0]), {}
        for dashboard in self._visible():
            path = PurePosixPath(dashboard["path"])
            if path.parent == folder:
                objects[dashboard["dashboard_id"]] = {
                    "object_type": "DASHBOARD",
                    "resource_id": dashboard["dashboard_id"],
                }
            elif folder in path.parents:
                child = str(folder / path.relative_to(folder).parts[0])
                objects[child] = {"object_type": "DIRECTORY", "path": child}
        if not objects:
            raise ApiError(404, f"Path ({folder}) doesn't exist.")
        return {"objects": [*objects.values(), {"object_type": "NOTEBOOK", "path": f"{folder}/notes"}]}

    @route("GET", "/api/2.0/sql/history/queries")
    def _history(self, request):
        if int(request.query["max_results"][0]) >= 1000:
            raise ApiError(400, "max_results must be less than 1000.")
        page, following = request.page(self.queries)
        return {"res": page, "has_next_page": bool(following), **following}


class Jobs:
    def __init__(self):
        self.jobs, self.runs, self.started = {}, [], {}

    def add(self, job, refreshing=None):
        self.jobs[job] = [{"task_key": "t", **({"dashboard_task": {"dashboard_id": refreshing}} if refreshing else {})}]

    def ran(self, job, start, end=None, result="SUCCESS"):
        """With no `end`, it is still running."""
        state = {"life_cycle_state": "TERMINATED", "result_state": result} if end else {"life_cycle_state": "RUNNING"}
        facts = {"start_time": millis(start), "end_time": millis(end) if end else 0, "state": state}
        tasks = [task | facts for task in self.jobs[job]]
        self.runs.append({"job_id": job, "run_id": len(self.runs) + 1, "tasks": tasks, **facts})

    def _known(self, job):
        if int(job) not in self.jobs:
            raise ApiError(400, f"Job {job} does not exist.")
        return int(job)

    @route("GET", "/api/2.2/jobs/get")
    def _get(self, request):
        job = self._known(request.query["job_id"][0])
        return {"job_id": job, "settings": {"name": f"job {job}", "tasks": self.jobs[job]}}

    @route("GET", "/api/2.2/jobs/runs/list")
    def _list_runs(self, request):
        job = self._known(request.query["job_id"][0])
        first, last = (
            int(request.query.get(f"start_time_{end}", [usual])[0]) for end, usual in (("from", 0), ("to", 2**62))
        )
        runs = [run for run in self.runs if run["job_id"] == job and first <= run["start_time"] <= last]
        page, following = request.page(sorted(runs, key=lambda run: -run["start_time"]))
        return {"runs": page, **following}

    @route("POST", "/api/2.2/jobs/run-now")
    def _run_now(self, request):
        key = self._known(request.body["job_id"]), request.body.get("idempotency_token") or len(self.started)
        return {"run_id": self.started.setdefault(key, 1000 + len(self.started))}


class Alerts:
    def __init__(self):
        self.alerts = {}
        self._numbers = count(1)

    @route("GET", "/api/2.0/alerts")
    def _list(self, request):
        page, following = request.page(list(self.alerts.values()))
        return {"alerts": page, **following}

    @route("POST", "/api/2.0/alerts")
    def _create(self, request):
        identity = str(next(self._numbers))
        self.alerts[identity] = request.body | {"id": identity, "owner_user_name": USER, "lifecycle_state": "ACTIVE"}
        return self.alerts[identity]

    @route("PATCH", "/api/2.0/alerts/(\\w+)")
    def _update(self, request, identity):
        self.alerts[identity] |= {field: request.body[field] for field in request.query["update_mask"][0].split(",")}
        return self.alerts[identity]

    @route("DELETE", "/api/2.0/alerts/(\\w+)")
    def _trash(self, request, identity):
        del self.alerts[identity]
        return {}


class Access:
    """What Unity Catalog says that the caller may do. The engines enforce none of it."""

    def __init__(self, engines):
        self._engines = engines
        self.user = USER
        self.grants = {"main": ["ALL_PRIVILEGES"]}
        self.owners = {}
        self.own_entitlements = ["workspace-access", "databricks-sql-access"]
        """The server's may also come from a group."""
        self._removed = set()
        self.details = {}
        """More of what the catalog says of a table, such as its row filter, and all that it says of a function."""

    @route("GET", "/api/2.0/preview/scim/v2/Me")
    def _me(self, request):
        entitlements = [{"value": each} for each in self.own_entitlements]
        return {"userName": self.user, "groups": [{"display": "data-team"}], "entitlements": entitlements}

    @route("GET", "/api/2.1/unity-catalog/(?:catalogs|schemas|tables)/([\\w.]+)")
    def _securable(self, request, name):
        """What is inside a catalog or a schema that the caller may not use is refused, whether or not it exists."""
        parts = name.split(".")
        for depth, privilege in enumerate(("USE_CATALOG", "USE_SCHEMA", "SELECT")[: len(parts)], 1):
            step = ".".join(parts[:depth])
            if step in self._removed or not (self._engines.exists(step) or name in self.details):
                raise ApiError(404, f"{step} does not exist.")
            is_owned = self.owners.get(step) in (self.user, "data-team")
            if not (is_owned or {privilege, "ALL_PRIVILEGES"} & set(self._privileges(step))):
                raise ApiError(403, f"User does not have {privilege.replace('_', ' ')} on '{step}'.")
        return {"full_name": name, "owner": self.owners.get(name, "admins"), **self.details.get(name, {})}

    @route("GET", "/api/2.1/unity-catalog/functions/([\\w.]+)")
    def _function(self, request, name):
        name = name.replace("spark_catalog.", "main.")  # which is where Spark says that a view was written
        if name not in self.details:
            raise ApiError(404, f"Routine or Model '{name}' does not exist.")
        if not {"EXECUTE", "ALL_PRIVILEGES"} & set(self._privileges(name)):
            raise ApiError(403, f"User does not have EXECUTE on Routine or Model '{name}'.")
        return {"full_name": name, **self.details[name]}

    @route("GET", "/api/2.1/unity-catalog/effective-permissions/\\w+/([\\w.]+)")
    def _effective(self, request, name):
        self._securable(request, name)
        privileges = [{"privilege": privilege} for privilege in self._privileges(name)]
        return {"privilege_assignments": [{"principal": self.user, "privileges": privileges}]}

    @route("DELETE", "/api/2.1/unity-catalog/schemas/([\\w.]+)")
    def _remove(self, request, name):
        """The engines keep the emptied schema until they are reset."""
        self._securable(request, name)
        views, everything = (
            {row[1] for row in self._engines.execute(f"SHOW {kind} IN {name}")[1] if row[0]}
            for kind in ("VIEWS", "TABLES")
        )
        if everything and request.query.get("force") != ["true"]:
            raise ApiError(400, f"Schema '{name}' is not empty.")
        for each in everything:
            self._engines.execute(f"DROP {'VIEW' if each in views else 'TABLE'} IF EXISTS {name}.{each}")
        self._removed.add(name)
        return {}

    def _privileges(self, name):
        return [each for on, granted in self.grants.items() if f"{name}.".startswith(f"{on}.") for each in granted]


def depending_on(*names):
    """A list of dependencies as Unity Catalog writes it. A name that ends in () is a function's."""
    kinds = {name.removesuffix("()"): "function" if name.endswith("()") else "table" for name in names}
    return {"dependencies": [{kind: {f"{kind}_full_name": name}} for name, kind in kinds.items()]}


def view_entry(sql, *dependencies, kind="VIEW"):
    return {"table_type": kind, "view_definition": sql, "view_dependencies": depending_on(*dependencies)}


def function_entry(sql, *dependencies):
    return {"routine_body": "SQL", "routine_definition": sql, "routine_dependencies": depending_on(*dependencies)}
