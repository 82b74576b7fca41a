"""Only the main thread hears of an interruption. This passes it on to the threads that wait for statements."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

interrupted = threading.Event()


@contextmanager
def passing_on_signals() -> Iterator[None]:
    """Around work that starts threads and waits for them."""
    is_main = threading.current_thread() is threading.main_thread()
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM) if is_main}
    heeded = {number: handler for number, handler in handlers.items() if handler not in (None, signal.SIG_IGN)}

    def interrupt(number: int, frame: FrameType | None) -> None:
        interrupted.set()
        handler = heeded[signal.Signals(number)]
        if not callable(handler):
            raise SystemExit(128 + number)
        handler(number, frame)

    for number in heeded:
        signal.signal(number, interrupt)
    try:
        yield
    finally:
        for number, handler in heeded.items():
            signal.signal(number, handler)
        if is_main:
            interrupted.clear()  # so that the run can still record what it did
