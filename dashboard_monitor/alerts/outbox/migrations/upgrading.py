"""Running the revisions that an outbox lacks."""

import sqlalchemy as sa
from alembic.operations import Operations
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from dashboard_monitor.alerts.outbox import migrations


def upgrade(connection: sa.Connection, schema: str | None) -> None:
    """Within the caller's transaction. Alembic's own command is avoided, since it sets process-wide proxies."""
    if schema:
        if not sa.inspect(connection).has_schema(schema):
            connection.execute(sa.schema.CreateSchema(schema))
        # Alembic's ALTER statements ignore the engine's schema_translate_map.
        quoted = connection.dialect.identifier_preparer.quote_identifier(schema)
        connection.exec_driver_sql(f"SET LOCAL search_path TO {quoted}")
    scripts = ScriptDirectory(str(migrations.VERSIONS.parent))
    context = MigrationContext.configure(connection)
    newest_first = list(scripts.iterate_revisions("head", context.get_current_revision()))
    for script in reversed(newest_first):
        script.module.upgrade(Operations(context))
    context.stamp(scripts, "head")
