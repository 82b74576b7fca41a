"""Laying out the demo project."""

import shutil
from pathlib import Path

from dashboard_monitor.errors import InputError

DEFAULT_FOLDER = Path("dashboard-monitor-demo")
TEMPLATE = Path(__file__).with_name("project")

_MARKER = ".dashboard-monitor-demo"
_MADE_BY_RUNS = ("landing", ".monitor", "warehouse.duckdb", "warehouse.duckdb.wal")


def lay_out(folder: Path) -> Path:
    """A fresh copy. It removes only what an earlier demo made, and refuses any other folder that is in use."""
    if folder.exists() and not (folder / _MARKER).exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} is not empty and is not an earlier demo: choose another --dir")
    for made in (folder / name for name in _MADE_BY_RUNS):
        if made.is_dir():
            shutil.rmtree(made)
        made.unlink(missing_ok=True)
    shutil.copytree(TEMPLATE, folder, dirs_exist_ok=True, copy_function=shutil.copyfile)
    (folder / _MARKER).write_text("`dashboard-monitor demo` resets this folder.\n")
    return folder


def default_demo() -> Path:
    return DEFAULT_FOLDER if (DEFAULT_FOLDER / _MARKER).exists() else lay_out(DEFAULT_FOLDER)
