"""`leafjax autocount` from a cold start, beside the plain version of the paper's procedure.

Usage: python benchmarks/autocount_speed.py IMAGE    (of organs that have a colour of their own)

The plain version is handed the right class's map, so its time leaves out SLIC, training and the
other classes. It is stopped once it has taken 31 times as long.
"""

import multiprocessing
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[1] / "tests/support"))
import plain_autocount

PATIENCE = 31
FURTHER_IMAGES = 10


def seconds(images: Path, scratch: Path) -> float:
    """With nothing compiled or fitted before."""
    shutil.rmtree(scratch / "out", ignore_errors=True)
    cold = os.environ | {"JAX_COMPILATION_CACHE_DIR": tempfile.mkdtemp(dir=scratch)}
    command = [sys.executable, "-m", "leafjax", "autocount", images, "--out", scratch / "out"]
    start = time.perf_counter()
    subprocess.run(command, env=cold, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def organ_map(image: Path, model_folder: Path) -> np.ndarray:
    import leafjax
    from leafjax.io.images import read_image
    from leafjax.models.autocount.paper import activation

    model = leafjax.load_model(model_folder)
    return activation(model.variables, read_image(image), model.counter.organs.label)


def main(image: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        (scratch / "many").mkdir()
        for number in range(FURTHER_IMAGES + 1):
            shutil.copy(image, scratch / "many" / f"{number}{image.suffix}")
        many, one = seconds(scratch / "many", scratch), seconds(image, scratch)
        print(f"leafjax: {one:.1f} s, then {(many - one) / FURTHER_IMAGES:.2f} s an image")
        activation = organ_map(image, scratch / "out/model")
    plain = multiprocessing.get_context("spawn").Process(
        target=plain_autocount.count, args=[activation]
    )
    start = time.perf_counter()
    plain.start()
    plain.join(PATIENCE * one)
    taken, state = (
        time.perf_counter() - start,
        "stopped unfinished" if plain.is_alive() else "ended",
    )
    plain.kill()
    print(f"plain: {state} after {taken:.0f} s, {taken / one:.0f} times as long")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
