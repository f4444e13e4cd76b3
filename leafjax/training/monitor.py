"""What a person sees of a run: the progress bar, log lines and TensorBoard curves."""

import contextlib
import logging
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

from tensorboardX import SummaryWriter
from tqdm import tqdm

from leafjax.training.cluster import is_leader

log = logging.getLogger(__name__)

_BAR = "{l_bar}{bar}| {elapsed}, {remaining} left"


class Monitor:
    def __init__(self, folder: Path, first_step: int, share_done: float) -> None:
        # Purging hides the points that a killed run wrote after its last checkpoint.
        self._curves = SummaryWriter(
            str(folder), purge_step=first_step + 1, flush_secs=10, write_to_disk=is_leader()
        )
        self._first_share = self._share = min(share_done, 1)
        self._bar = tqdm(
            initial=self._share, total=1, bar_format=_BAR, disable=None if is_leader() else True
        )
        self._start, self._waited = time.monotonic(), 0.0

    @contextlib.contextmanager
    def waiting_for_input(self) -> Iterator[None]:
        start = time.monotonic()
        yield
        self._waited += time.monotonic() - start

    def show(self, share_done: float) -> None:
        self._share = min(share_done, 1)
        self._bar.update(self._share - self._bar.n)

    def trained(self, step: int, metrics: Mapping[str, float]) -> None:
        self._draw("train", step, metrics)

    def validated(self, step: int, metrics: Mapping[str, float]) -> None:
        self._draw("validation", step, metrics)
        log.info(
            "Step %d: validation loss %.3f, count error %.2f%s",
            *(step, metrics["loss"], metrics["count_error"], self._time_left()),
        )

    def _time_left(self) -> str:
        if self._share <= self._first_share:  # no step has shown the pace yet
            return ""
        pace = (time.monotonic() - self._start) / (self._share - self._first_share)
        return f"; {tqdm.format_interval(pace * (1 - self._share))} left"

    def _draw(self, part: str, step: int, metrics: Mapping[str, float]) -> None:
        for name, value in metrics.items():
            self._curves.add_scalar(f"{part}/{name}", value, step)

    def close(self) -> None:
        self._bar.close()
        self._curves.close()
        if self._waited:
            share = self._waited / (time.monotonic() - self._start)
            log.info("Waited for input %.1f%% of the time", 100 * share)
