"""The outbox's formats. Each is an Alembic revision, in a file `versions/r<number>_<what it does>.py`.

To change the tables, edit `tables.py` and add the next file:

    revision = "3"
    down_revision = "2"

    def upgrade(op: Operations) -> None:
        op.add_column("notices", sa.Column("thread", sa.Text))

Use the `op` that is passed in, since `alembic.op` is shared by every thread. Name no schema, and never commit.
SQLite needs `op.batch_alter_table` to alter a column.
"""

from pathlib import Path

VERSIONS = Path(__file__).with_name("versions")


def known_formats() -> list[str]:
    """Oldest first. They are read from the files' names, since importing Alembic is slow."""
    return sorted((file.name.removeprefix("r").partition("_")[0] for file in VERSIONS.glob("r*.py")), key=int)
