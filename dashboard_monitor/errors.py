"""What can go wrong, told apart by who has to act on it."""


class MonitorError(Exception):
    """Its message is written for a person and needs no traceback."""


class InputError(MonitorError):
    """A file, setting or argument is wrong."""


class EngineError(MonitorError):
    """A warehouse or store cannot be reached. This says nothing about the data."""


class HeldError(MonitorError):
    """A table was not written, and still holds its last good data."""


class OutOfTurnError(HeldError):
    """A step was asked for before the steps that it needs, or for a night that is past. Nothing was changed."""


class QueryError(MonitorError):
    """One piece of SQL is invalid or failed on the data. Other statements can still run."""


class UnsupportedError(QueryError):
    """The SQL or dashboard may be valid, but its answer cannot be reproduced for certain."""


class NoViewerError(UnsupportedError):
    """Its rows depend on who is viewing, and there is nobody to watch it as."""


class TimedOutError(QueryError):
    """A statement was cancelled for running too long."""


def status_of(outcome: object) -> str:
    """`ok`, `error` or `unsupported`, for a result that may be the error that took its place."""
    if isinstance(outcome, UnsupportedError):
        return "unsupported"
    return "error" if isinstance(outcome, QueryError) else "ok"
