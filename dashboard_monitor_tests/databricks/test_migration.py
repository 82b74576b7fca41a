"""A ledger of format 1 in Delta tables, where no transaction can make a migration all or nothing."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from dashboard_monitor.engines.databricks import lease
from dashboard_monitor.engines.databricks.statements import Statements
from dashboard_monitor.ledger import migrations
from dashboard_monitor_tests.stores import assert_nothing_lost, every_table, unpack

WRITES = ("CREATE", "MERGE", "INSERT", "DROP")


class Killed(BaseException):
    pass


def upload(archive, remote, tmp_path):
    """That format made a table only when it first wrote to it."""
    tables = {name: table for name, table in every_table(unpack(archive, tmp_path / "old")).items() if table[1]}
    store = remote.ledger.store
    for name, (columns, rows) in tables.items():
        store.create_table(name, columns)
        store.insert(name, columns, rows)
    return tables


def test_two_processes_migrate_once_and_lose_nothing(remote, tmp_path, monkeypatch):
    before, migration, copies = upload("format-1-in-use", remote, tmp_path), migrations.MIGRATIONS[1], []
    counted = migration._replace(copy=lambda connection: copies.append(migration.copy(connection)))
    monkeypatch.setitem(migrations.MIGRATIONS, 1, counted)
    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(lambda _: len(remote.kpis()), range(2))) == [19 * 6] * 2
    assert len(copies) == 1
    assert_nothing_lost(before, remote.ledger)


def test_a_migration_that_is_killed_after_every_write_still_finishes(workspace, remote, tmp_path, monkeypatch):
    """Each try gets one write further. A killed process does not give up its turn, so the next waits it out."""
    before, run = upload("format-1", remote, tmp_path), Statements.run
    done, is_dead = set(), False

    def fatal(statements, sql):
        nonlocal is_dead
        if is_dead:
            raise Killed
        # A step that has succeeded twice is not sent a third time, which would only make the test slow.
        step = (sql[:200], len(sql)) if sql.startswith(WRITES) and "ledger_lease" not in sql else None
        if (step, 2) in done:
            return []
        rows = run(statements, sql)
        if step:  # the thread that renews the lease comes here too, and must not bring the dead back
            is_dead = (step, 1) not in done
            done.add((step, 1 if is_dead else 2))
        return rows

    kills, now = 0, lease._NOW
    with monkeypatch.context() as patched:
        patched.setattr(Statements, "run", fatal)
        while migrations.stored_formats(remote.ledger.store) != {migrations.FORMAT}:
            # The clock jumps past the dead one's turn. A short turn could run out before a slow machine had used it.
            patched.setattr(lease, "_NOW", f"({now} + {round(2000 * lease.TERM_SECONDS) * kills})")
            with suppress(Killed):
                remote.kpis()
            kills, is_dead = kills + is_dead, False
    assert kills > 30
    assert_nothing_lost(before, remote.ledger)
