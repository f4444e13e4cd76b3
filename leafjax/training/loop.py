"""The loop around the step: batches, validation, checkpoints and resuming."""

import contextlib
import logging
import math
import signal
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from leafjax.data.augment import NO_AUGMENTATION
from leafjax.data.dataset import Dataset
from leafjax.data.pipeline import training_batches, validation_batches
from leafjax.errors import LeafjaxError
from leafjax.models.counter import Model
from leafjax.models.supervised import Supervised
from leafjax.training import checkpoints, cluster
from leafjax.training.checkpoints import Weights
from leafjax.training.monitor import Monitor
from leafjax.training.schedule import Progress, TrainConfig, learning_rate
from leafjax.training.start import first_variables, first_weights, weight_shapes
from leafjax.training.step import Metrics, make_loss, make_optimizer, make_step, replicate, shard
from leafjax.training.verdict import judged

log = logging.getLogger(__name__)


def fit(
    counter: Supervised, config: TrainConfig, train: Dataset, validation: Dataset, folder: Path
) -> Model:
    """Train, or go on from the checkpoint in `folder`. The model is calibrated on `validation`."""
    if counter.needs_dots and not any(len(sample.dots) and sample.count for sample in train):
        raise LeafjaxError(
            "This model needs dots and the data has only counts. Use leafjax train, or a fused or "
            "MSR config."
        )
    train, validation = (counter.prepare(part, config.start) for part in (train, validation))
    job = _Job(counter, config, train, validation)
    with checkpoints.open_checkpoints(folder / "checkpoints") as manager:
        if manager.latest_step() is None:
            weights = first_weights(first_variables(counter, config), config)
            progress = Progress()
        else:
            weights, progress = checkpoints.restore(manager, weight_shapes(counter, config))
            log.info("Resuming from step %d", progress.step)
        monitor = Monitor(folder / "tensorboard", progress.step, job.share_done(progress))
        try:
            weights, progress = job.advance(
                weights, progress, monitor, lambda *state: checkpoints.save(manager, *state)
            )
            if progress.step % job.validate_every:
                # Kept out of the checkpoint, so that it has no effect on a run that is lengthened.
                weights, progress = job.validate(weights, progress, monitor)
        except FloatingPointError as error:
            step = manager.latest_step()
            kept = f"The checkpoint of step {step} is kept" if step else "There is no checkpoint"
            raise LeafjaxError(
                f"Training stopped {error}. {kept}. "
                "Try a lower --config.train.learning_rate in a new workdir."
            ) from error
        finally:
            monitor.close()
    if progress.is_out_of_patience(config):
        log.info("Stopped early: no gain in the last %d validations", config.patience)
    log.info("Best: step %d, validation loss %.3f", progress.best_step, progress.best_loss)
    variables = jax.device_get({"params": weights.best, "frozen": weights.frozen})
    if not cluster.is_leader():
        return Model(counter, variables)
    calibrated = counter.calibrate(jax.device_put(variables), job.examples, validation, config.seed)
    return judged(*calibrated, train, validation)[0]


class _Job:
    """What stays the same throughout a run."""

    def __init__(
        self, counter: Supervised, config: TrainConfig, train: Dataset, validation: Dataset
    ) -> None:
        self.config, self.examples = config, counter.examples(train, config.augment)
        devices, backend = jax.device_count(), jax.default_backend()
        self.batch_size = devices * math.ceil(config.batch_size / devices)
        epoch = math.ceil(len(train) / self.batch_size)
        self.last_step = config.steps or config.epochs * epoch
        self.validate_every = config.validate_every or epoch
        half = backend != "cpu" if config.bfloat16 is None else config.bfloat16
        dtype = jnp.bfloat16 if half else jnp.float32
        log.info(
            "Batches of %d on %d %s device(s), in %s",
            *(self.batch_size, devices, backend, np.dtype(dtype).name),
        )
        self.step = make_step(make_loss(counter, dtype), make_optimizer(config))
        self.validation_loss = jax.jit(make_loss(counter, jnp.float32))
        unchanged = counter.examples(validation, NO_AUGMENTATION)
        self.validation = validation_batches(unchanged, counter.validation_examples)

    def share_done(self, progress: Progress) -> float:
        return progress.share_done(self.last_step, self.config.minutes)

    def is_over(self, progress: Progress) -> bool:
        return self.share_done(progress) >= 1 or progress.is_out_of_patience(self.config)

    def advance(
        self,
        weights: Weights,
        progress: Progress,
        monitor: Monitor,
        save: Callable[[Weights, Progress], None],
    ) -> tuple[Weights, Progress]:
        config = self.config
        names = np.array([*(sample.name for sample in self.examples.samples), "a generated plant"])
        began = time.monotonic() - progress.seconds
        if config.validate_start and progress.step == 0:
            weights, progress = self.validate(weights, progress, monitor)
        weights = Weights(replicate(weights.state), replicate(weights.frozen), weights.best)
        unread: list[tuple[int, np.ndarray, Metrics, float]] = []
        with cluster.noting_sigterm() as sigterm, self.batches(progress.examples) as batches:
            while not self.is_over(progress):
                with monitor.waiting_for_input():
                    indices, batch = next(batches)
                rate = learning_rate(config, progress.step, self.share_done(progress))
                rate *= progress.rate_factor
                shards = shard(batch, jax.local_device_count())
                state, metrics = self.step(*weights[:2], shards, rate)
                weights = weights._replace(state=state)
                progress, stops = progress.after_step(self.batch_size), 0.0
                if cluster.talks_after(progress.step):
                    seconds, stops = cluster.largest(time.monotonic() - began, sigterm.is_set())
                    progress = progress._replace(seconds=seconds)
                validates = progress.step % self.validate_every == 0
                saves = validates or stops or self.share_done(progress) >= 1

                # Metrics are read one step late, so that the devices never wait for the host.
                unread.append((progress.step, indices, metrics, rate))
                while len(unread) > (0 if saves else 1):
                    step, indices, metrics, rate = unread.pop(0)
                    values = _finite(metrics, f"at step {step}, on {', '.join(names[indices])}")
                    monitor.trained(step, values | {"learning_rate": rate})
                monitor.show(self.share_done(progress))
                if validates:
                    weights, progress = self.validate(weights, progress, monitor)
                if saves:
                    save(weights, progress)
                if stops:
                    log.info("Told to stop. Saved step %d; the same command goes on", progress.step)
                    raise SystemExit(128 + signal.SIGTERM)
        return weights, progress

    def batches(self, start: int) -> contextlib.closing[Any]:
        stream = training_batches(
            self.examples,
            batch_size=self.batch_size // jax.process_count(),
            seed=self.config.seed,
            start=start,
            workers=self.config.workers,
            process=(jax.process_index(), jax.process_count()),
        )
        return contextlib.closing(stream)

    def validate(
        self, weights: Weights, progress: Progress, monitor: Monitor
    ) -> tuple[Weights, Progress]:
        params = jax.tree.map(np.array, weights.state.params)  # a copy: steps reuse its memory
        variables = jax.device_put({"params": params, "frozen": jax.device_get(weights.frozen)})
        each = [self.validation_loss(variables, batch)[1] for _, batch in self.validation]
        means = jax.tree.map(lambda *values: np.mean(values), *each)
        metrics = _finite(means, f"in the validation at step {progress.step}")
        (metrics["loss"],) = cluster.largest(metrics["loss"])  # hosts may round differently
        monitor.validated(progress.step, metrics)
        loss, progress = metrics["loss"], progress.after_validation(metrics["loss"], self.config)
        competes = self.config.checkpoint == "best" or not progress.step or self.is_over(progress)
        if not competes or (progress.best_loss is not None and loss >= progress.best_loss):
            return weights, progress
        progress = progress._replace(best_step=progress.step, best_loss=loss)
        return weights._replace(best=params), progress


def _finite(metrics: Metrics, where: str) -> dict[str, float]:
    values = {name: float(value) for name, value in metrics.items()}
    if faults := [f"{name} is {v}" for name, v in values.items() if not math.isfinite(v)]:
        raise FloatingPointError(f"{where}: {', '.join(faults)}")
    return values
