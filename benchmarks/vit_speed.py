"""DINOv2-small's forward pass beside that of Transformers, in turns, on the same weights.

Usage: python benchmarks/vit_speed.py    (needs the peers extra)
"""

import functools
import timeit

import jax
import numpy as np
import torch
import transformers
from tabulate import tabulate

from leafjax.nn.backbones.vit import PATCH, ViT, ViTBackbone
from leafjax.nn.backbones.weights import pretrained

GRIDS, ROUNDS = (8, 16, 22, 37, 74), 5


def main() -> None:
    backbone, rows = ViTBackbone(), []
    variables = jax.device_put(pretrained(backbone))
    encode = jax.jit(functools.partial(ViT(backbone).apply, method="encode"))
    peer = torch.inference_mode()(transformers.AutoModel.from_pretrained(backbone.weights).forward)
    for grid in GRIDS:
        side = PATCH * grid
        pixels = np.random.default_rng(0).standard_normal((1, 3, side, side), np.float32)
        calls = (
            lambda x=pixels, n=grid: jax.block_until_ready(
                encode(variables, x.reshape(1, n, n, -1))
            ),
            functools.partial(peer, torch.tensor(pixels)),
        )
        times = [[timeit.timeit(call, number=1) for call in calls] for _ in range(1 + ROUNDS)]
        ours, theirs = np.median(times[1:], axis=0)
        rows.append([side, ours, theirs, theirs / ours])
    print(
        tabulate(
            rows, ["Pixels a side", "leafjax, s", "PyTorch, s", "Ratio"], "github", floatfmt=".3g"
        )
    )


if __name__ == "__main__":
    main()
