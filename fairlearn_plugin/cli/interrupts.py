"""Ctrl-C without a traceback, at the two moments when catching it is not enough."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, NoReturn


def report_interrupt() -> int:
    """Returns the exit status that shells use for Ctrl-C."""
    print("Interrupted.", file=sys.stderr, flush=True)
    return 128 + signal.SIGINT


def exiting_at_once() -> AbstractContextManager[None]:
    """For imports: a compiled module turns an interrupt into another error, or swallows it."""

    def leave(*_: object) -> NoReturn:
        os._exit(report_interrupt())

    return _handling(leave)


def start_quiet_workers(n_jobs: int) -> None:
    """Start the workers that joblib will reuse, deaf to Ctrl-C. This process stops them."""
    from joblib import Parallel, delayed

    with _handling(signal.SIG_IGN):  # New processes inherit it.
        started = Parallel(n_jobs, return_as="generator")([delayed(int)()])
    list(started)


@contextmanager
def _handling(handler: Any) -> Iterator[None]:
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    signal.signal(signal.SIGINT, handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
