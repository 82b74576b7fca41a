"""The Statement Execution API, the warehouse behind it, and the files in its volumes."""

import json
import re
import time
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from uuid import uuid4

from .engines import CATALOG, StatementFailedError
from .server import ApiError, route

WAREHOUSE = "abc123"

_STATEMENT = "/api/2.0/sql/statements/([\\w-]+)"
_LONGEST_STATEMENT = 16 * 2**20


@dataclass
class Statement:
    request: dict
    token: str
    id: str = field(default_factory=lambda: str(uuid4()))
    state: str = "PENDING"
    error: dict | None = None
    columns: list = field(default_factory=list)
    rows: list = field(default_factory=list)
    truncated: bool = False
    work: object = None
    sent_at: float = field(default_factory=time.monotonic)
    ended_at: float | None = None

    @property
    def sql(self):
        return self.request["statement"]

    @property
    def purpose(self):
        return json.loads(self.sql.partition("\n")[0].strip("/* "))["purpose"]


class Warehouse:
    def __init__(self, host, engines):
        self._host, self._engines = host, engines
        self._queue = ThreadPoolExecutor(1)
        self._scripted = []
        self.statements = {}
        self.row_filters = {}
        """By token and table, the condition on the rows that its holder sees."""
        self.polls_until_started = 0
        self.chunk_rows = 500
        self.most_bytes = {"INLINE": 25 * 2**20, "EXTERNAL_LINKS": 100 * 2**30}

    def stop(self):
        self._queue.shutdown()

    def script(self, matching, state, message="", code="BAD_REQUEST", times=1):
        """The next statements that match do not run, and reach this state instead. RUNNING lasts until cancelled."""
        self._scripted += [(matching, state, {"error_code": code, "message": message})] * times

    def sent(self, matching):
        return [statement for statement in self.statements.values() if re.search(matching, statement.sql)]

    @route("GET", "/api/2.0/sql/warehouses/(\\w+)")
    def _describe(self, request, warehouse):
        if warehouse != WAREHOUSE:
            raise ApiError(404, f"SQL warehouse {warehouse} does not exist.")
        return {"id": WAREHOUSE, "name": "Nightly", "state": "STOPPED" if self.polls_until_started else "RUNNING"}

    @route("POST", "/api/2.0/sql/statements/")
    def _submit(self, request):
        statement = Statement(request.body, request.token)
        self._describe(request, statement.request["warehouse_id"])
        if len(statement.sql.encode()) > _LONGEST_STATEMENT or statement.request["catalog"] != CATALOG:
            raise ApiError(400, "The statement is too long, or its catalog does not exist.")
        self.statements[statement.id] = statement
        if not self.polls_until_started:
            self._start(statement)
        seconds = int(statement.request["wait_timeout"].removesuffix("s"))
        if seconds and not 5 <= seconds <= 50:
            raise ApiError(400, "The wait_timeout field must be 0 seconds, or between 5 and 50 seconds.")
        if not seconds:
            return {"statement_id": statement.id, "status": {"state": "PENDING"}}
        return self._status(request, statement, seconds)

    @route("GET", _STATEMENT)
    def _poll(self, request, identity):
        statement = self.statements[identity]
        if statement.state == "PENDING":
            self.polls_until_started = max(0, self.polls_until_started - 1)
            if not self.polls_until_started:
                self._start(statement)
        return self._status(request, statement, 2)

    def _status(self, request, statement, seconds):
        if statement.work and wait([statement.work], timeout=seconds).done:
            statement.work.result()
        identity, state = statement.id, statement.state
        reply = {"statement_id": identity, "status": {"state": state, "error": statement.error}}
        if state != "SUCCEEDED":
            return reply
        columns = [
            {"name": name, "position": position, "type_text": kind}
            for position, (name, kind) in enumerate(statement.columns)
        ]
        manifest = {"schema": {"columns": columns}, "total_row_count": len(statement.rows)}
        return reply | {
            "manifest": manifest | {"format": "JSON_ARRAY", "truncated": statement.truncated},
            "result": self._chunk(request, identity, 0) if statement.rows else {},
        }

    @route("GET", f"{_STATEMENT}/result/chunks/(\\d+)")
    def _chunk(self, request, identity, index):
        statement, index = self.statements[identity], int(index)
        more = (index + 1) * self.chunk_rows < len(statement.rows)
        place = {"chunk_index": index} | ({"next_chunk_index": index + 1} if more else {})
        if statement.request["disposition"] == "INLINE":
            return place | {"data_array": self._rows(identity, index)}
        return {"external_links": [place | {"external_link": f"{self._host}/storage/{identity}/{index}?signed=secret"}]}

    @route("GET", "/storage/([\\w-]+)/(\\d+)")
    def _download(self, request, identity, index):
        if "Authorization" in request.headers:
            raise ApiError(400, "Only one auth mechanism allowed.")
        return self._rows(identity, int(index))

    @route("POST", f"{_STATEMENT}/cancel")
    def _cancel(self, request, identity):
        if self.statements[identity].state in ("PENDING", "RUNNING"):
            self.statements[identity].state = "CANCELED"
        return {}

    @route("PUT", "/api/2.0/fs/files(/Volumes/.+)")
    def _upload(self, request, path):
        file = self._engines.volume_path(path)
        if file is None:
            raise ApiError(404, "The volume does not exist.")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(request.content)
        return {}

    @route("DELETE", "/api/2.0/fs/(files|directories)(/Volumes/.+)")
    def _delete(self, request, kind, path):
        found = self._engines.volume_path(path)
        found.unlink() if kind == "files" else found.rmdir()
        return {}

    def _rows(self, identity, index):
        return self.statements[identity].rows[index * self.chunk_rows : (index + 1) * self.chunk_rows]

    def _start(self, statement):
        if scripted := next((one for one in self._scripted if re.search(one[0], statement.sql)), None):
            self._scripted.remove(scripted)
            _, statement.state, statement.error = scripted
        else:
            statement.state = "RUNNING"
            statement.work = self._queue.submit(self._run, statement)

    def _filtered(self, statement):
        sql = statement.sql
        for table, condition in self.row_filters.get(statement.token, {}).items():
            name = r"\.".join(f"`?{part}`?" for part in table.split("."))
            sql = re.sub(rf"(`?{CATALOG}`?\.)?{name}", f"(SELECT * FROM {table} WHERE {condition})", sql)
        return sql

    def _run(self, statement):
        try:
            statement.columns, statement.rows = self._engines.execute(self._filtered(statement))
        except StatementFailedError as error:
            statement.error, statement.state = {"error_code": "BAD_REQUEST", "message": str(error)}, "FAILED"
            return
        finally:
            statement.ended_at = time.monotonic()
        limit = min(statement.request["byte_limit"], self.most_bytes[statement.request["disposition"]])
        while statement.rows and len(json.dumps(statement.rows)) > limit:
            statement.rows, statement.truncated = statement.rows[: len(statement.rows) // 2], True
        statement.state = "SUCCEEDED"
