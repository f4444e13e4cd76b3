"""The paper's DRN and MSR at 800 pixels, beside the same layers in PyTorch. Random weights.

Usage: python benchmarks/against_pytorch.py    (needs the peers extra, and no counter)

On a CPU both are in float32 with batches of 1. On a GPU both are in bfloat16 with batches of 8, and
leafjax's training steps include its input pipeline, while PyTorch's batch is already on the GPU.
"""

import os
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from leafjax.data.loading import DataConfig
from leafjax.training.experiment import load_config

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

import jax
import jax.numpy as jnp
import numpy as np
import torch
import torch_models
from tabulate import tabulate

import leafjax
from leafjax.data.pipeline import training_batches
from leafjax.nn.convolution import WITH_EIGEN
from leafjax.training.experiment import Experiment
from leafjax.training.runs import training_data
from leafjax.training.start import first_weights
from leafjax.training.step import make_loss, make_optimizer, make_step, replicate, shard

CONFIGS = Path(__file__).parents[1] / "configs"
ON_GPU = jax.default_backend() == "gpu"
BATCH, CALLS, ROUNDS = (8, 20, 3) if ON_GPU else (1, 1, 3)

Work = Callable[[], object]
"""Makes `CALLS` calls and waits for the last."""


def ours(experiment: Experiment) -> tuple[Work, Work]:
    counter, config = experiment.model, experiment.train
    dtype, rng = jnp.bfloat16 if ON_GPU else jnp.float32, np.random.default_rng(0)

    def drawn(blank: jax.ShapeDtypeStruct) -> np.ndarray:
        spread = np.prod(blank.shape[:-1]) ** -0.5
        return np.float32(spread) * rng.standard_normal(blank.shape, np.float32)

    variables = jax.device_put(jax.tree.map(drawn, jax.eval_shape(counter.init, jax.random.key(0))))
    state, frozen = replicate(first_weights(variables, config)[:2])
    stream = training_batches(
        counter.examples(training_data(experiment), config.augment), batch_size=BATCH, seed=0
    )
    batches = iter(stream)
    batch = jax.device_put(next(batches)[1])
    apply = jax.jit(
        lambda v, batch: counter.build(dtype).apply(v, *counter.inputs(batch))["count"],
        compiler_options=WITH_EIGEN,
    )
    step = make_step(make_loss(counter, dtype), make_optimizer(config))

    def train() -> None:
        nonlocal state
        for _ in range(CALLS):
            state, _ = step(state, frozen, shard(next(batches)[1], 1), 1e-5)
        jax.block_until_ready(state)

    return lambda: jax.block_until_ready([apply(variables, batch) for _ in range(CALLS)]), train


def theirs(name: str) -> tuple[Work, Work]:
    torch.backends.cudnn.benchmark = True
    place = {"device": "cuda" if ON_GPU else "cpu", "memory_format": torch.channels_last}
    model = getattr(torch_models, name)().eval().to(**place)
    images = torch.rand(BATCH, 3, 800, 800).to(**place)
    optimizer = torch.optim.Adam(model.parameters(), 1e-5, fused=True)

    def loss() -> torch.Tensor:
        with torch.autocast("cuda", torch.bfloat16, enabled=ON_GPU):
            return model(images)

    def forward() -> float:
        with torch.inference_mode():
            return [loss() for _ in range(CALLS)][-1].item()

    def train() -> float:
        for _ in range(CALLS):
            optimizer.zero_grad()
            loss().backward()
            norm = torch.nn.utils.clip_grad_norm_(model.parameters(), 0.001)
            optimizer.step()
        return norm.item()

    return forward, train


def images_a_second(works: list[Work], images: int) -> list[float]:
    """Medians over rounds in which they take turns, after one to warm up."""
    rates: list[list[float]] = [[] for _ in works]
    for _ in range(ROUNDS + 1):
        for own, work in zip(rates, works, strict=True):
            start = time.perf_counter()
            work()
            own.append(images / (time.perf_counter() - start))
    return [statistics.median(own[1:]) for own in rates]


def main() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        data, photos = Path(scratch, "plants"), 48
        leafjax.write_rosettes(data, photos, size=441)
        for name in ("DRN", "MSR"):
            experiment = load_config(f"{CONFIGS}/{name.lower()}_a4.py").override(
                {"data": DataConfig(path=str(data))}
            )
            pairs = zip(ours(experiment), theirs(name), strict=True)
            for task, pair in zip(("forward", "training step"), pairs, strict=True):
                rows.append([f"{name} {task}", *images_a_second(list(pair), BATCH * CALLS)])
        if not ON_GPU:
            model = leafjax.load_model()
            default = images_a_second([lambda: leafjax.count(data, model=model)], photos)
            rows.append(["The default counter, beside DRN forward", *default, rows[0][2]])
    header = [f"Images a second, {jax.devices()[0].device_kind}", "leafjax", "PyTorch", "Ratio"]
    print(tabulate([[*row, row[1] / row[2]] for row in rows], header, "github", floatfmt=".2f"))


if __name__ == "__main__":
    main()
