"""An outbox of any earlier format opens with no command, whatever interrupts or races its migration."""

import itertools
import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from dashboard_monitor.alerts.outbox import migrations, tables
from dashboard_monitor.alerts.outbox.queue import unsent
from dashboard_monitor.alerts.outbox.store import open_outbox
from dashboard_monitor.errors import EngineError, InputError
from dashboard_monitor_tests.alerts.servers import DATABASE_PASSWORD

LATEST = migrations.known_formats()[-1]
NEXT = str(int(LATEST) + 1)
NEXT_REVISION = f"""
import sqlalchemy as sa

revision, down_revision = "{NEXT}", "{LATEST}"

def upgrade(op):
    op.add_column("notices", sa.Column("added", sa.Text))
    with op.batch_alter_table("leases") as batch:
        batch.alter_column("until", nullable=True)
    op.execute("UPDATE notices SET attempts = attempts + 100")
"""
forking = multiprocessing.get_context("fork")


@pytest.fixture
def project(either_store, empty_folder):
    return empty_folder.project


@contextmanager
def connected(project):
    """Straight to the store, with no migration."""
    if project.settings.outbox.url_env:
        url = sa.make_url(os.environ["OUTBOX_URL"]).set(drivername="postgresql+psycopg")
        url = url.update_query_dict({"options": f"-c search_path=dashboard_monitor_{project.name}"})
    else:
        url = f"sqlite:///{project.path(project.settings.outbox.sqlite)}"
    with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
        yield connection


@pytest.fixture
def released(project):
    """The outbox that the first release wrote, which has two unsent notices."""
    with zipfile.ZipFile(Path(__file__).parents[1] / "stores" / "format-1.zip") as archive:
        file = archive.extract(".monitor/outbox.sqlite", project.root)
    if project.settings.outbox.url_env:
        stored = sa.MetaData()
        with sa.create_engine(f"sqlite:///{file}", poolclass=sa.NullPool).begin() as source, connected(project) as copy:
            stored.reflect(source)
            copy.execute(sa.schema.CreateSchema(f"dashboard_monitor_{project.name}"))
            for table in stored.sorted_tables:
                for column in table.columns:
                    column.type = column.type.as_generic()
                table.create(copy)
                for row in source.execute(table.select()).mappings():
                    copy.execute(table.insert().values(**row))
    return project


@pytest.fixture
def next_revision(tmp_path, monkeypatch):
    """As in a later release."""
    versions = shutil.copytree(migrations.VERSIONS, tmp_path / "migrations" / "versions")
    monkeypatch.setattr(migrations, "VERSIONS", versions)
    (file := versions / f"r{NEXT}_trial.py").write_text(NEXT_REVISION)
    return file


def opened(project):
    with open_outbox(project) as outbox:
        return outbox.marks()["format"], [notice.attempts // 100 for notice in unsent(outbox)]


def contents(project):
    with connected(project) as connection:
        names = sa.inspect(connection).get_table_names()
        return {name: sorted(map(str, connection.exec_driver_sql(f"SELECT * FROM {name}"))) for name in names}


def differences(project):
    with connected(project) as connection:
        context = MigrationContext.configure(connection, opts={"compare_server_default": True})
        keys = {
            name: sa.inspect(connection).get_pk_constraint(name)["constrained_columns"]
            for name in tables.metadata.tables
        }
        assert keys == {name: table.primary_key.columns.keys() for name, table in tables.metadata.tables.items()}
        return compare_metadata(context, tables.metadata)


def test_a_new_outbox_has_the_declared_tables(project):
    assert opened(project) == (LATEST, [])
    assert differences(project) == []
    assert contents(project)["alembic_version"] == [str((LATEST,))]


def test_a_released_outbox_ends_with_the_declared_tables(released):
    assert opened(released) == (LATEST, [0, 0])
    assert differences(released) == []


def test_a_revision_is_one_file_and_earlier_releases_refuse_its_outbox(released, next_revision):
    assert opened(released) == (NEXT, [1, 1])
    migrated = contents(released)
    assert migrated["alembic_version"] == [str((NEXT,))]
    next_revision.unlink()
    with pytest.raises(InputError, match=f"format {NEXT}, from a newer release"):
        opened(released)
    assert contents(released) == migrated


def test_a_migration_that_is_killed_at_any_step_changes_nothing(released, next_revision):
    def open_until(last_step):
        steps = itertools.count(1)

        def step(connection, cursor, statement, *_):
            is_write = statement.split()[0] in ("CREATE", "ALTER", "DROP", "INSERT", "UPDATE", "DELETE")
            if is_write and next(steps) == last_step:
                os.kill(os.getpid(), signal.SIGKILL)

        sa.event.listen(sa.Engine, "after_cursor_execute", step)
        opened(released)

    before = contents(released)
    for last_step in itertools.count(1):
        (process := forking.Process(target=open_until, args=(last_step,))).start()
        process.join()
        if process.exitcode != -signal.SIGKILL:
            break
        assert contents(released) == before
    assert last_step > 6 and process.exitcode == 0
    assert opened(released) == (NEXT, [1, 1])


def test_processes_that_start_together_migrate_once(released, next_revision):
    next_revision.write_text(f"{NEXT_REVISION}    import time; time.sleep(0.5)\n")
    processes = [forking.Process(target=opened, args=(released,)) for _ in range(3)]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    assert [process.exitcode for process in processes] == [0, 0, 0]
    assert opened(released) == (NEXT, [1, 1])


def test_threads_migrate_several_outboxes_at_once(either_store, empty_folder, next_revision):
    projects = []
    for number in range(3):
        place = {"url_env": "OUTBOX_URL"} if either_store == "postgresql" else {"sqlite": f"{number}.sqlite"}
        empty_folder.configure(name=f"Threads-{number}.a", outbox=place)
        projects += [empty_folder.project] * 2
    with ThreadPoolExecutor(len(projects)) as threads:
        assert list(threads.map(opened, projects)) == [(NEXT, [])] * len(projects)


def test_a_failed_migration_changes_nothing_and_quotes_no_secret(released, next_revision, either_store):
    next_revision.write_text(f"{NEXT_REVISION}    op.execute('DROP TABLE \"{DATABASE_PASSWORD}\"')\n")
    before = contents(released)
    with pytest.raises(EngineError, match="the outbox cannot be used") as raised:
        opened(released)
    assert either_store == "sqlite" or DATABASE_PASSWORD not in str(raised.value)
    assert contents(released) == before


def test_a_current_outbox_opens_without_alembic(project):
    opened(project)
    program = (
        "import sys\n"
        "from dashboard_monitor.alerts.outbox.store import open_outbox\n"
        "from dashboard_monitor.project.folder import load_project\n"
        "with open_outbox(load_project(sys.argv[1])): print('alembic' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program, project.root], text=True) == "False\n"
