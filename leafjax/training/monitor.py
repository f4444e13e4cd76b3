"""What a person sees of a run: the progress bar, log lines and TensorBoard curves."""

import logging
import time
from collections.abc import Mapping
from pathlib import Path

from tensorboardX import SummaryWriter
from tqdm import tqdm

log = logging.getLogger(__name__)


class Monitor:
    def __init__(self, folder: Path, first_step: int, last_step: int) -> None:
        # Purging hides the points that a killed run wrote after its last checkpoint.
        self._curves = SummaryWriter(str(folder), purge_step=first_step + 1, flush_secs=10)
        self._bar = tqdm(initial=first_step, total=last_step, unit="step", disable=None)
        self._first_step, self._last_step = first_step, last_step
        self._start = time.monotonic()

    def trained(self, step: int, metrics: Mapping[str, float]) -> None:
        self._draw("train", step, metrics)
        self._bar.update()

    def validated(self, step: int, metrics: Mapping[str, float]) -> None:
        self._draw("validation", step, metrics)
        pace = (time.monotonic() - self._start) / max(1, step - self._first_step)
        left = tqdm.format_interval(pace * max(0, self._last_step - step))
        log.info(
            "Step %d of %d: validation loss %.3f, count error %.2f; %s left",
            *(step, self._last_step, metrics["loss"], metrics["count_error"], left),
        )

    def _draw(self, part: str, step: int, metrics: Mapping[str, float]) -> None:
        for name, value in metrics.items():
            self._curves.add_scalar(f"{part}/{name}", value, step)

    def close(self) -> None:
        self._bar.close()
        self._curves.close()
