"""The loop around the step: batches, validation, checkpoints and resuming."""

import contextlib
import dataclasses
import functools
import logging
import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from leafjax.counting.predict import NonFiniteError, predict
from leafjax.data.identity import Fingerprint
from leafjax.data.pipeline import training_batches
from leafjax.data.sample import Sample
from leafjax.errors import LeafjaxError
from leafjax.models.folder import Model
from leafjax.models.network import NetworkConfig, Variables
from leafjax.models.pretrained import read_weights, with_pretrained_backbone
from leafjax.training import checkpoints
from leafjax.training.checkpoints import Weights
from leafjax.training.config import TrainConfig
from leafjax.training.monitor import Monitor
from leafjax.training.progress import Progress
from leafjax.training.step import Metrics, first_state, make_loss, make_step, shard

log = logging.getLogger(__name__)

CHECKPOINTS = "checkpoints"


def fit(
    network: NetworkConfig,
    config: TrainConfig,
    train: Mapping[Sample, Fingerprint],
    validation: Sequence[Sample],
    folder: Path,
) -> Model:
    """Train, or go on from the checkpoint in `folder`; return the best model on `validation`."""
    if network.heatmap_stride and not any(s.points is not None and s.count for s in train):
        raise LeafjaxError(
            "This model needs dots, and the data has only counts. Use an MSR config."
        )
    job = _Job(network, config, train, validation)
    with checkpoints.open_checkpoints(folder / CHECKPOINTS) as manager:
        if manager.latest_step() is None:
            weights, progress = (
                _first_weights(first_variables(network, config.seed), config),
                Progress(),
            )
        else:
            weights, progress = checkpoints.restore(manager, _weight_shapes(network, config))
            log.info("Resuming from step %d", progress.step)
        monitor = Monitor(folder / "tensorboard", progress.step, job.last_step)
        try:
            for weights, progress in job.advance(weights, progress, monitor):  # noqa: B020
                checkpoints.save(manager, weights, progress)
            return job.best_model(weights, progress, monitor)
        except NonFiniteError as error:
            step = manager.latest_step()
            kept = (
                f"The checkpoint of step {step} is kept" if step else "No checkpoint was made yet"
            )
            raise LeafjaxError(
                f"Training stopped. {error} {kept}. A lower --config.train.learning_rate may help."
            ) from error
        finally:
            monitor.close()


def first_variables(network: NetworkConfig, seed: int) -> Variables:
    if (source := network.backbone.weights) is None:
        log.warning("The backbone starts from random weights, as the config asks")
        return jax.jit(network.init)(jax.random.key(seed))
    tensors = read_weights(source)

    @jax.jit
    def init_all_but_backbone(key: jax.Array) -> Variables:
        # XLA drops what is not returned, and random draws are slow to compile.
        return {k: v for k, v in network.init(key)["params"].items() if k != "backbone"}

    key = jax.random.key(seed)
    variables = with_pretrained_backbone(jax.eval_shape(network.init, key), tensors)
    variables["params"] |= init_all_but_backbone(key)
    return variables


@functools.partial(jax.jit, static_argnums=1)
def _first_weights(variables: Variables, config: TrainConfig) -> Weights:
    return Weights(
        first_state(variables["params"], config), variables["frozen"], variables["params"]
    )


def _weight_shapes(network: NetworkConfig, config: TrainConfig) -> Weights:
    return jax.eval_shape(lambda key: _first_weights(network.init(key), config), jax.random.key(0))


@dataclasses.dataclass(frozen=True)
class _Job:
    network: NetworkConfig
    config: TrainConfig
    train: Mapping[Sample, Fingerprint]
    validation: Sequence[Sample]

    @property
    def batch_size(self) -> int:
        return jax.local_device_count() * math.ceil(
            self.config.batch_size / jax.local_device_count()
        )

    @property
    def epoch(self) -> int:
        return math.ceil(len(self.train) / self.batch_size)

    @property
    def last_step(self) -> int:
        return self.config.steps or self.config.epochs * self.epoch

    def validates_at(self, step: int) -> bool:
        return step % (self.config.validate_every or self.epoch) == 0

    def advance(
        self, weights: Weights, progress: Progress, monitor: Monitor
    ) -> Iterator[tuple[Weights, Progress]]:
        """Train to the end, and yield whatever deserves a checkpoint."""
        config, devices = self.config, jax.local_device_count()
        half = jax.default_backend() != "cpu" if config.bfloat16 is None else config.bfloat16
        dtype = jnp.bfloat16 if half else jnp.float32
        log.info(
            "Batches of %d on %d %s device(s), in %s",
            *(self.batch_size, devices, jax.default_backend(), dtype.__name__),
        )
        step = make_step(make_loss(self.network, dtype), config)
        state, frozen, best = weights
        unchecked: list[tuple[int, np.ndarray, Metrics]] = []
        with contextlib.closing(self._batches(progress.examples)) as batches:
            while progress.step < self.last_step and not progress.is_out_of_patience(config):
                indices, batch = next(batches)
                state, metrics = step(state, frozen, shard(batch, devices), progress.rate_factor)
                progress = progress._replace(
                    step=progress.step + 1, examples=progress.examples + self.batch_size
                )
                validates = self.validates_at(progress.step)
                saves = validates or progress.step == self.last_step
                # Metrics are read one step late, so that the devices never wait for the host.
                unchecked.append((progress.step, indices, metrics))
                while len(unchecked) > (0 if saves else 1):
                    self._check(*unchecked.pop(0), monitor)
                if validates:
                    average = jax.tree.map(
                        np.array, state.average
                    )  # a copy: steps reuse its memory
                    error = self._validate(average, frozen, progress, monitor)
                    best = average if progress.is_beaten_by(error) else best
                    progress = progress.after_validation(error, config)
                if saves:
                    yield Weights(state, frozen, best), progress

    def best_model(self, weights: Weights, progress: Progress, monitor: Monitor) -> Model:
        best = weights.best
        if progress.is_out_of_patience(self.config):
            log.info("Stopped early: no gain in the last %d validations", self.config.patience)
        if not self.validates_at(progress.step):
            # Kept out of the checkpoint, so that a lengthened run equals an unbroken one.
            error = self._validate(weights.state.average, weights.frozen, progress, monitor)
            best = weights.state.average if progress.is_beaten_by(error) else best
            progress = progress.after_validation(error, self.config)
        log.info("Best: step %d, validation error %.3f", progress.best_step, progress.best_error)
        return Model(self.network, jax.device_get({"params": best, "frozen": weights.frozen}))

    def _batches(self, start: int) -> Any:
        return iter(
            training_batches(
                self.train,
                self.network.input,
                self.config.augment,
                batch_size=self.batch_size,
                seed=self.config.seed,
                start=start,
            )
        )

    def _check(self, step: int, indices: np.ndarray, metrics: Metrics, monitor: Monitor) -> None:
        values = {name: float(value) for name, value in metrics.items()}
        if faults := [f"{name} is {v}" for name, v in values.items() if not math.isfinite(v)]:
            names = ", ".join(list(self.train)[index].name for index in indices)
            raise NonFiniteError(f"At step {step}, on {names}: {' and '.join(faults)}.")
        monitor.trained(step, values)

    def _validate(self, params: Any, frozen: Any, progress: Progress, monitor: Monitor) -> float:
        """The mean absolute error before rounding, which moves more smoothly than |DiC|."""
        variables = jax.device_put(jax.device_get({"params": params, "frozen": frozen}))
        predictions = predict(Model(self.network, variables), (s.file for s in self.validation))
        counts = np.array([sample.count for sample in self.validation])
        error = float(np.abs([p.estimate for p in predictions] - counts).mean())
        monitor.validated(progress.step, error, self.config.learning_rate * progress.rate_factor)
        return error
