"""A project's own Python files, which add kinds of check, detectors and channels."""

import hashlib
import sys
import threading
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any, Literal

from dashboard_monitor.errors import InputError

ExtensionPoint = Literal["CHECKS", "DETECTORS", "CHANNELS"]

_one_at_a_time = threading.RLock()


@dataclass(frozen=True)
class Extensions:
    """A file is run only when something is asked of it, so a command that needs none never runs it."""

    files: tuple[Path, ...] = ()

    def registered(self, point: ExtensionPoint) -> list[Any]:
        """Everything that the files list under this name, in order."""
        found: list[Any] = []
        for file in self.files:
            listed = getattr(_module(file), point, ())
            if not isinstance(listed, Iterable) or isinstance(listed, str):
                raise InputError(f"{file}: {point} must be a list")
            found += listed
        return found


def _module(file: Path) -> ModuleType:
    """Each version of a file is run once, so that its classes stay the same and an edit needs no restart."""
    try:
        source = file.read_bytes()
    except OSError as error:
        raise InputError(f"the extension {file} cannot be read: {error.strerror}") from error
    name = f"dashboard_monitor_extension_{hashlib.sha256(bytes(file) + source).hexdigest()[:16]}"
    with _one_at_a_time:
        if name not in sys.modules:
            spec = spec_from_file_location(name, file)
            if spec is None:
                raise InputError(f"the extension {file} is not a Python file")
            module = sys.modules[name] = module_from_spec(spec)
            try:
                exec(compile(source, file, "exec"), vars(module))
            except (Exception, SystemExit) as error:
                del sys.modules[name]
                raise InputError(f"the extension {file} failed: {type(error).__name__}: {error}") from error
    return sys.modules[name]
