"""Messages on standard error, in the command and in every process that it starts."""

import logging
import sys
import threading

from tqdm import tqdm

BAR_LOCK = threading.RLock()


class Console(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tqdm.write(self.format(record), file=sys.stderr)  # which keeps clear of progress bars


def lock_bars_locally() -> None:
    """tqdm's own lock is a semaphore, which costs a watching process and leaks if this one is killed."""
    tqdm.set_lock(BAR_LOCK)


def show_messages() -> None:
    lock_bars_locally()
    logger = logging.getLogger("semae")
    if not any(isinstance(handler, Console) for handler in logger.handlers):
        logger.addHandler(Console(logging.INFO))
        logger.setLevel(logging.DEBUG)  # for the log in the run folder
        logger.propagate = False
