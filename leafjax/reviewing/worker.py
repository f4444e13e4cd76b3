"""One thread for all slow work: bringing the tables up to date, and what the user asks for."""

import logging
import threading
import time
from collections.abc import Callable
from typing import Any

from leafjax.errors import LeafjaxError

log = logging.getLogger(__name__)

_QUIET_SECONDS = 1.5
_UPDATING = "Updating the tables"


class _OvertakenError(Exception):
    """An update gives way to what the user asks for. It later goes on from where it was."""


class Worker(threading.Thread):
    def __init__(
        self, is_behind: Callable[[], bool], update: Callable[[Callable[[int], None]], None]
    ) -> None:
        """`update` is given a function to tell how many rows it has done."""
        super().__init__(daemon=True)
        self._is_behind, self._update = is_behind, update
        self._woken, self._lock = threading.Event(), threading.Lock()
        self._asked: tuple[str, Callable[[], None]] | None = None
        self._doing, self._since, self._error = "", 0.0, ""
        self._rows_done, self._is_ending = 0, False
        self.wake()

    def wake(self) -> None:
        self._woken.set()

    def ask(self, what: str, work: Callable[[], None]) -> None:
        with self._lock:
            if self._asked:
                raise LeafjaxError(f"Wait for this to end: {self._asked[0].lower()}.")
            self._asked, self._since, self._error = (what, work), time.monotonic(), ""
        self.wake()

    def status(self) -> dict[str, Any]:
        doing = self._asked[0] if self._asked else self._doing
        seconds = round(time.monotonic() - self._since) if doing else 0
        done = self._rows_done if doing == _UPDATING else None
        return {"doing": doing, "seconds": seconds, "done": done, "error": self._error}

    def end(self) -> None:
        """Once the tables have every correction."""
        self._is_ending = True
        self.wake()
        self.join()
        if self._error and self._is_behind():
            raise LeafjaxError(
                f"Your corrections are saved, but the tables lack them. {self._error}"
            )

    def run(self) -> None:
        while not self._is_ending or self._woken.is_set():
            self._woken.wait()
            self._woken.clear()
            if not self._asked and not self._is_ending and self._woken.wait(_QUIET_SECONDS):
                continue  # more edits are coming
            if self._asked:
                self._attempt(*self._asked)
                self._asked = None
                self.wake()  # after the quiet time, in which the page gets the row in view
            elif self._is_behind():
                self._rows_done = 0
                self._attempt(_UPDATING, lambda: self._update(self._progressed))

    def _progressed(self, rows: int) -> None:
        self._rows_done = rows
        if self._asked:
            raise _OvertakenError

    def _attempt(self, what: str, work: Callable[[], None]) -> None:
        self._doing, self._since = what, time.monotonic()
        try:
            work()
            self._error = "" if self._error.startswith(what) else self._error
        except _OvertakenError:
            pass
        except Exception as error:  # the thread has to live on, and the page to tell
            self._error = f"{what} failed: {error}"
            log.warning("%s", self._error, exc_info=not isinstance(error, LeafjaxError | OSError))
        self._doing = ""
