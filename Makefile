PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
DEMO := dashboard-monitor-demo
# The oldest version that pyproject.toml allows. `make test` has the newest, in pure Python.
COMPILED_SQLGLOT := 30.35.0
WITH_COMPILED := PYTHONPATH="$(CURDIR)/.venv-sqlglot" $(BIN)/python
PARSING_TESTS := sql spark_sql dashboards collect engines gate/test_tile_gate.py
# dbt-core 1.12 has a dependency whose install downloads a program from outside the package index.
DBT := dbt-core==1.11.17 dbt-duckdb==1.12.0 dagster-dbt==0.29.27 dagster-dg-cli==1.13.27 create-dagster==1.13.27

export DAGSTER_DISABLE_TELEMETRY := 1

.PHONY: demo dev test test-compiled test-databricks test-dbt lint bench statements spark-answers schemas pins

demo: $(INSTALLED)
	$(BIN)/dashboard-monitor demo --dir $(DEMO)

dev: $(INSTALLED)
	test -f $(DEMO)/.monitor/ledger.duckdb || $(BIN)/dashboard-monitor demo --dir $(DEMO)
	$(BIN)/dashboard-monitor dev --project $(DEMO)

test: $(INSTALLED)
	$(BIN)/pytest -n auto

# The tests that parse SQL, on the build of sqlglot that dagster-dbt installs.
test-compiled: $(INSTALLED) .venv-sqlglot/installed
	$(WITH_COMPILED) -c 'from sqlglot import parser; assert parser.__file__.endswith(".so"), parser.__file__'
	$(WITH_COMPILED) -m pytest $(addprefix dashboard_monitor_tests/,$(PARSING_TESTS))

# The real Databricks SDK against a stand-in workspace that runs on Apache Spark and pysail. Needs Java 17.
test-databricks: .venv-databricks/installed .venv-sail/installed
	.venv-databricks/bin/mypy --cache-dir .mypy_cache/databricks
	.venv-databricks/bin/pytest -n 2 --dist worksteal dashboard_monitor_tests/databricks

# The manual's recipes, with real dbt in the same environment as the product.
# They start dbt many times, so it keeps its bytecode.
test-dbt: .venv-dbt/installed
	PYTHONDONTWRITEBYTECODE= .venv-dbt/bin/pytest dashboard_monitor_tests/dbt

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(INSTALLED) .venv-ydata/installed
	$(BIN)/python -m benchmarks.tiles
	$(BIN)/python -m benchmarks.profiles .venv-ydata/bin/python
	$(BIN)/python -m benchmarks.night
	$(BIN)/python -m benchmarks.charts
	$(BIN)/python -m benchmarks.detection
	$(BIN)/python -m benchmarks.scale
	$(BIN)/python -m benchmarks.app

# Counts what a night of the demo sends to a warehouse. Needs Java 17.
statements: .venv-databricks/installed .venv-sail/installed
	@.venv-databricks/bin/python -m benchmarks.statements

# Asks real Spark for the answers that the DuckDB adapter is tested against. Needs Java 17.
spark-answers: .venv-spark/installed
	.venv-spark/bin/python -m dashboard_monitor_tests.spark_sql.freeze_spark_answers

schemas: $(INSTALLED)
	$(BIN)/python -m dashboard_monitor.operations.schemas docs/schemas

# Moves every pin to the newest version that pyproject.toml allows.
pins:
	$(PYTHON) -m venv --clear .venv-pins
	.venv-pins/bin/pip install --quiet '.[dev,databricks]'
	.venv-pins/bin/pip freeze --exclude dashboard-monitor > constraints.txt

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	$(BIN)/python -m compileall -q dashboard_monitor
	touch $@

# Only sqlglot, in a folder that goes in front of .venv on the import path.
.venv-sqlglot/installed: Makefile | $(INSTALLED)
	rm -rf .venv-sqlglot
	$(BIN)/pip install --quiet --target .venv-sqlglot --only-binary :all: 'sqlglot[c]==$(COMPILED_SQLGLOT)'
	touch $@

.venv-databricks/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv-databricks
	.venv-databricks/bin/pip install --quiet --no-compile --constraint constraints.txt --editable '.[dev,databricks]'
	touch $@

# dbt and dagster-dbt need older versions of two pinned packages.
.venv-dbt/installed: pyproject.toml constraints.txt Makefile
	$(PYTHON) -m venv .venv-dbt
	grep -Ev '^(pathspec|sqlglot)==' constraints.txt > .venv-dbt/constraints.txt
	.venv-dbt/bin/pip install --quiet --no-compile --constraint .venv-dbt/constraints.txt --editable . pytest $(DBT)
	touch $@

# pysail needs an older Spark client than the Spark that answers queries.
.venv-sail/installed: constraints.txt
	$(PYTHON) -m venv .venv-sail
	.venv-sail/bin/pip install --quiet --no-compile --constraint constraints.txt pysail==0.7.2 pyspark-client==4.2.1
	touch $@

.venv-spark/installed:
	$(PYTHON) -m venv .venv-spark
	.venv-spark/bin/pip install --quiet pyspark==4.3.0
	touch $@

.venv-ydata/installed:
	$(PYTHON) -m venv .venv-ydata
	.venv-ydata/bin/pip install --quiet ydata-profiling pyarrow 'setuptools<81'
	touch $@
