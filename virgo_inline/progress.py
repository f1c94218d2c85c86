"""Telling the user of a command what it is doing, whenever it has been silent for a while."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread
from time import monotonic

SHORTEST_SILENCE, LONGEST_SILENCE = 3.0, 60.0  # seconds before a line; it grows with the job
SILENT_SHARE = 0.1  # of the time so far

log = logging.getLogger("virgo_inline")
_steps: list[str] = []


@contextmanager
def doing(step: str) -> Iterator[None]:
    """Name a step, as a block or as a function's decorator."""
    _steps.append(step)
    try:
        yield
    finally:
        _steps.remove(step)


@contextmanager
def showing_progress() -> Iterator[None]:
    """Log the steps under way after each silence in the log."""
    started = spoken = monotonic()

    def heard(_: logging.LogRecord) -> bool:
        nonlocal spoken
        spoken = monotonic()
        return True

    def watch() -> None:
        while not done.wait(SHORTEST_SILENCE / 6):
            silence = min(max(SILENT_SHARE * (spoken - started), SHORTEST_SILENCE), LONGEST_SILENCE)
            if monotonic() - spoken > silence and (steps := ": ".join(dict.fromkeys(_steps))):
                log.info("%s (%.0f s so far)", steps, monotonic() - started)

    done, watcher = Event(), Thread(target=watch, daemon=True)
    log.addFilter(heard)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()
        log.removeFilter(heard)
