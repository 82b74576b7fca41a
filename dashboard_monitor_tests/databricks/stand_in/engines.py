"""Apache Spark answers every query, those inside writes too, and pysail commits every write to a Delta table.

Spark has no Delta jars here, so it reads a Parquet copy of each table's latest version.
"""

import base64
import json
import os
import re
import shutil
import subprocess
import threading
import time
from datetime import UTC, date, datetime
from pathlib import Path
from uuid import uuid4

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.logger import PySparkLogger
from pyspark.sql import Row, SparkSession
from pyspark.sql.types import TimestampType
from ruamel.yaml import YAML

CATALOG = "main"

_SPARK = {
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:ReservedCodeCacheSize=256m",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.sql.shuffle.partitions": "1",
    "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
    "spark.sql.artifact.isolation.enabled": "false",
}
_SAIL = {
    "RUST_LOG": "error",
    "SAIL_EXECUTION__DEFAULT_PARALLELISM": "1",
    **{f"SAIL_TELEMETRY__EXPORT_{kind}": "false" for kind in ("TRACES", "METRICS", "LOGS")},
}
_NAME = r"(?P<table>[\w`.-]+)"
_WRITES = [
    re.compile(pattern, re.DOTALL)
    for pattern in (
        rf"CREATE (OR REPLACE TABLE|TABLE IF NOT EXISTS) {_NAME} USING DELTA( TBLPROPERTIES \(.*?\))? AS (?P<query>.*)",
        rf"INSERT OVERWRITE {_NAME} (?P<query>.*)",
        rf"INSERT INTO {_NAME} REPLACE WHERE (?P<where>.*?)\s(?P<query>SELECT .*)",
        rf"INSERT INTO {_NAME} (?P<query>.*)",
        rf"MERGE INTO {_NAME} AS \w+ USING \((?P<query>.*)\) AS \w+ ON .*",
        rf"(CREATE TABLE IF NOT EXISTS|DROP TABLE IF EXISTS) {_NAME}.*",
    )
]


class StatementFailedError(Exception):
    pass


class Engines:
    def __init__(self, folder, sail_python):
        self.folder = folder
        self._delta = folder / uuid4().hex
        self._turn = threading.RLock()
        self._schemas, self._tables, self._stale, self._volumes = set(), set(), set(), set()
        self._measures, self._views, self._upkeep = {}, {}, {}
        self._sail = subprocess.Popen(
            [sail_python, "-W", "ignore", Path(__file__).with_name("sail_worker.py")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            cwd=folder,
            env=os.environ | _SAIL,
        )
        os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
        settings = _SPARK | {"spark.sql.warehouse.dir": str(folder / "spark")}
        self._spark = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
        self._spark.sparkContext.setLogLevel("OFF")
        PySparkLogger.getLogger("SQLQueryContextLogger").disabled = True
        self.configure()

    def stop(self):
        self._sail.communicate(timeout=30)
        self._spark.stop()

    def configure(self, timezone="Etc/UTC", ansi_mode=True):
        """What an admin would set for all of a workspace's warehouses."""
        self._spark.conf.set("spark.sql.session.timeZone", timezone)
        self._spark.conf.set("spark.sql.ansi.enabled", ansi_mode)

    def reset(self):
        with self._turn:
            for schema in self._schemas:
                self._spark.sql(f"DROP SCHEMA `{schema}` CASCADE")
                self._ask_sail(f"DROP SCHEMA `{schema}` CASCADE")
            for known in (
                self._schemas,
                self._tables,
                self._stale,
                self._volumes,
                self._measures,
                self._views,
                self._upkeep,
            ):
                known.clear()
            for made in (self._delta, self.folder / "copies", self.folder / "Volumes"):
                shutil.rmtree(made, ignore_errors=True)
            # pysail remembers a table by its path and version, and would take the next test's for this one's.
            self._delta = self.folder / uuid4().hex
            self.configure()

    def history(self, table):
        """A Delta table's commits, oldest first, each as its list of actions."""
        log = sorted(self._delta.joinpath(*table.split("."), "_delta_log").glob("*.json"))
        return [[json.loads(line) for line in commit.read_text().splitlines()] for commit in log]

    def optimize(self, table):
        """A commit that changes no row, as predictive optimization makes."""
        self._upkeep.setdefault(table, []).append((time.time_ns() // 10**6, "OPTIMIZE"))

    def exists(self, full_name):
        catalog, _, rest = full_name.partition(".")
        return catalog == CATALOG and (not rest or rest in self._schemas | self._tables)

    def volume_path(self, path):
        _, _, _, schema, volume, *_ = path.split("/")
        return self.folder / path.lstrip("/") if f"{schema}.{volume}" in self._volumes else None

    def execute(self, statement):
        """The result's columns, as names and types, and its rows, as text."""
        sql = re.sub(r"^/\*.*?\*/\s*", "", statement)
        sql = re.sub(rf"(?<![\w.`])`?{CATALOG}`?\.(?=[\w`]+(\.[\w`]+|$))", "", sql)
        with self._turn:
            try:
                return self._execute(sql)
            except (PySparkException, Py4JJavaError) as error:
                raise StatementFailedError(str(getattr(error, "java_exception", error))) from None

    def _execute(self, sql):
        if clone := re.fullmatch(r"CREATE TABLE IF NOT EXISTS (\S+) SHALLOW CLONE (\S+)", sql):
            sql = f"CREATE TABLE IF NOT EXISTS {clone[1]} USING DELTA AS SELECT * FROM {clone[2]}"
        if made := re.fullmatch(r"CREATE SCHEMA IF NOT EXISTS `?(\w+)`?", sql):
            self._spark.sql(sql)
            self._ask_sail(f"{sql} LOCATION '{self._delta / made[1]}'")
            self._schemas.add(made[1])
        elif made := re.fullmatch(rf"CREATE VOLUME IF NOT EXISTS {_NAME}", sql):
            self._volumes.add(self._in_a_schema(made["table"]))
        elif write := next(filter(None, (pattern.fullmatch(sql) for pattern in _WRITES)), None):
            self._write(sql, write)
        else:
            frame = self._query(sql)
            types = [field.dataType for field in frame.schema]
            names = [field.dataType().sql() for field in frame._jdf.schema().fields()]
            rows = [list(map(_text, row, types)) for row in frame.collect()]
            return list(zip(frame.columns, names, strict=True)), self._with_measures_marked(sql, rows)
        return [], []

    def _with_measures_marked(self, sql, rows):
        """Databricks describes a metric view's measures as such, and Spark does not."""
        if view := re.match(rf"CREATE VIEW {_NAME} WITH METRICS.*?\$\$(?P<yaml>.*)\$\$", sql.strip(), re.DOTALL):
            self._measures[view["table"]] = {m["name"] for m in YAML(typ="safe").load(view["yaml"])["measures"]}
        measures = self._measures.get(sql.removeprefix("DESCRIBE TABLE ").replace("`", ""), ())
        return [[row[0], f"{row[1]} measure", row[2]] if row[0] in measures else row for row in rows]

    def _query(self, sql):
        words = set(re.findall(r"\w+", sql.lower()))
        if view := re.match(rf"CREATE (?:VIEW|FUNCTION) IF NOT EXISTS {_NAME}", sql):
            self._views[view["table"].rpartition(".")[2].strip("`")] = words
        words = words.union(*(read for name, read in self._views.items() if name in words))
        for table in [t for t in self._stale if t.partition(".")[2] in words or sql.startswith("SHOW")]:
            self._copy_to_spark(table)
        sql = re.sub(rf"DESCRIBE HISTORY {_NAME} LIMIT (?P<limit>\d+)", self._described_history, sql)
        return self._spark.sql(re.sub(r"read_files\((.*)\)", self._read_files, sql))

    def _described_history(self, call):
        """From the table's real log. Commits of upkeep that a test has added follow those that were there then."""
        table = call["table"].replace("`", "")
        if table not in self._tables:
            self._spark.table(table)  # it fails if there is nothing of that name
            raise StatementFailedError(f"[DELTA_ONLY_OPERATION] {table} is not a Delta table.")
        infos = [
            next(action["commitInfo"] for action in commit if "commitInfo" in action) for commit in self.history(table)
        ]
        commits = sorted([(info["timestamp"], info["operation"]) for info in infos] + self._upkeep.get(table, []))
        rows = [f"({number}L, timestamp_millis({at}), '{operation}')" for number, (at, operation) in enumerate(commits)]
        return f"SELECT * FROM VALUES {', '.join(rows[-int(call['limit']) :])} AS t(version, timestamp, operation)"

    def _write(self, sql, write):
        if not sql.startswith(("CREATE", "DROP")) and write["table"].replace("`", "") not in self._tables:
            raise StatementFailedError(f"[TABLE_OR_VIEW_NOT_FOUND] The table {write['table']} cannot be found.")
        table = self._in_a_schema(write["table"])
        if query := write.groupdict().get("query"):
            staged = self.folder / "copies" / uuid4().hex
            frame = self._query(query)
            if (
                sql.startswith("CREATE")
                and "columnMapping" not in sql
                and re.search(r"[ ,;{}()\n\t=]", "".join(frame.columns))
            ):
                raise StatementFailedError("[DELTA_INVALID_CHARACTERS_IN_COLUMN_NAMES] Found invalid character(s).")
            frame.coalesce(1).write.parquet(str(staged))
            (file,) = staged.glob("*.parquet")
            rows = f"SELECT * FROM parquet.`{file}`"
            if (where := write.groupdict().get("where")) and self._ask_sail(f"{rows} WHERE ({where}\n) IS NOT TRUE"):
                raise StatementFailedError("[DELTA_REPLACE_WHERE_MISMATCH] Written data does not match the predicate.")
            sql = sql[: write.start("query")] + rows + sql[write.end("query") :]
            if where:  # Delta keeps the rows for which the condition is NULL, and pysail would drop them
                sql = sql.replace(where, f"({where}\n) IS TRUE", 1)
        if sql.startswith("CREATE OR REPLACE"):
            sql = sql.replace("USING DELTA", "USING DELTA OPTIONS (overwriteSchema 'true')", 1)
        self._ask_sail(sql)
        if sql.startswith("DROP"):
            self._tables.discard(table)
            shutil.rmtree(self._delta.joinpath(*table.split(".")), ignore_errors=True)
        else:
            self._tables.add(table)
        self._stale.add(table)

    def _in_a_schema(self, name):
        plain = name.replace("`", "")
        if plain.partition(".")[0] not in self._schemas:
            raise StatementFailedError(f"[SCHEMA_NOT_FOUND] The schema of {name} cannot be found.")
        return plain

    def _copy_to_spark(self, table):
        self._stale.discard(table)
        self._spark.sql(f"DROP TABLE IF EXISTS {table}")
        if table in self._tables:
            copy = self.folder / "copies" / f"{uuid4().hex}.parquet"
            copy.parent.mkdir(exist_ok=True)
            self._ask_sail(f"SELECT * FROM {table}", into=str(copy))
            self._spark.sql(f"CREATE TABLE {table} USING parquet LOCATION '{copy}'")

    def _read_files(self, call):
        """Databricks' table function, on Spark's own readers."""
        named = re.findall(r"(?:(\w+) => )?('[^']*')", call[1])
        values = self._spark.sql(f"SELECT {', '.join(value for _, value in named)}").first()
        options = dict(zip((name for name, _ in named), values, strict=True))
        folder, view = self.volume_path(options.pop("")), f"files_{uuid4().hex}"
        self._spark.read.load(str(folder), **options).createTempView(view)
        return view

    def _ask_sail(self, sql, into=None):
        reads = next(iter(re.findall(r"parquet\.`(.*?)`", sql)), None)
        print(json.dumps({"sql": sql, "reads": reads, "into": into}), file=self._sail.stdin, flush=True)
        reply = json.loads(self._sail.stdout.readline())
        if "error" in reply:
            raise StatementFailedError(f"pysail: {reply['error']}")
        return reply["rows"]


def _text(value, kind):
    cell = _cell(value, kind)
    return json.dumps(cell) if isinstance(cell, list | dict) else cell


def _cell(value, kind):
    """As the API writes values. It drops a timestamp's microseconds."""
    if isinstance(value, Row):
        return {field.name: _cell(item, field.dataType) for field, item in zip(kind, value, strict=True)}
    if isinstance(value, list):
        return [_cell(item, kind.elementType) for item in value]
    if isinstance(value, dict):
        return {_cell(key, kind.keyType): _cell(item, kind.valueType) for key, item in value.items()}
    if isinstance(value, datetime):
        instant = isinstance(kind, TimestampType)
        moment = value.astimezone(UTC).replace(tzinfo=None) if instant else value
        return moment.isoformat(timespec="milliseconds") + ("Z" if instant else "")
    if isinstance(value, bool | float):
        return json.dumps(value).replace("e", "E") if isinstance(value, float) else json.dumps(value)
    if isinstance(value, bytes | bytearray):
        return base64.b64encode(value).decode()
    return value if value is None else value.isoformat() if isinstance(value, date) else str(value)
