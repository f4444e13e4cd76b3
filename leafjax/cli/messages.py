"""Logging and exit statuses, the same for every command."""

import contextlib
import io
import logging
import sys
from collections.abc import Iterator

from tqdm import tqdm

from leafjax.errors import LeafjaxError

SOME_FAILED, _UNUSABLE, _INTERRUPTED = 1, 2, 130


class _AboveTheBar(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._warned: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        if record.levelno < logging.WARNING:
            tqdm.write(message, file=sys.stderr)
        elif message not in self._warned:  # a table may be read several times
            self._warned.add(message)
            tqdm.write(f"Warning: {message}", file=sys.stderr)


@contextlib.contextmanager
def reporting() -> Iterator[None]:
    """Show leafjax's log, and end with a message and no traceback on what the user can mend."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name in any script, on any terminal
        sys.stdout.reconfigure(errors="backslashreplace")
    logger, handler = logging.getLogger("leafjax"), _AboveTheBar()
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    logger.propagate = False  # libraries add root handlers, which would repeat every line
    try:
        yield
    except (LeafjaxError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(_UNUSABLE)
    except KeyboardInterrupt:
        print("Interrupted. Run the same command again to finish.", file=sys.stderr)
        sys.exit(_INTERRUPTED)
    finally:
        logger.removeHandler(handler)
        logger.propagate = True
