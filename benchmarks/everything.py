"""Every command on a usual input and on ten times that, from the shell and from Python.

Usage: python benchmarks/everything.py [JOB...]    (the job pytorch needs the peers extra)

"Import" is the start-up. "Compile" is what a first call takes longer than a second, with nothing
cached. "Python" is that second call. "Command" is a whole process once compiled code is cached.
"""

import json
import re
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import PIL.Image
from measure import CROP, python
from tabulate import tabulate

import leafjax
from leafjax.io.files import write_csv

sys.path.append(str(Path(__file__).parents[1] / "tests/support"))
from scenes.fields import generate_field
from scenes.mosaics import write_fields
from scenes.trays import generate_tray

Call = tuple[str, str, list[object], dict[str, object]]
"""What the input is, the command, its arguments and its options."""

IN_PYTHON = """
import json, sys, time
command, arguments, options, out = json.loads(sys.argv[1])
times = [time.perf_counter()]
import leafjax
function = getattr(leafjax, command)
for name in ("first", "second"):
    times.append(time.perf_counter())
    function(*arguments, out=out and out + name, **options)
print(json.dumps([*times, time.perf_counter()]))
"""


def count(folder: Path, size: int) -> Call:
    leafjax.write_rosettes(folder, 30 * size, seed=7, size=384)
    return f"{30 * size} photos", "count", [folder / "images"], {}


def masks(folder: Path, size: int) -> Call:
    return *count(folder, size)[:3], {"masks": True}


def wheat(folder: Path, size: int) -> Call:
    write_fields(folder, CROP, 5 * size, (1000, 1000))
    return f"{5 * size} of 1 megapixel", "count", [folder / "images"], {"model": "wheat"}


def trays(folder: Path, size: int) -> Call:
    for index in range(size):
        image = PIL.Image.fromarray(generate_tray(index, (4, 5))[0]).resize((2500, 2037))
        image.save(folder / f"{index}.jpg", quality=92)
    return f"{size} of 5 megapixels", "count", [folder], {"tray": "4x5"}


def tiles(folder: Path, size: int) -> Call:
    write_fields(folder / "dotted", CROP, 4, (384, 384))
    leafjax.train(folder / "dotted", folder / "model", steps=60, kind="field", weights="none")
    image = np.tile(
        generate_field(CROP, 99, (1000, 1000))[0], (2, 1, 1) if size == 1 else (4, 5, 1)
    )
    PIL.Image.fromarray(image).save(folder / "field.jpg", quality=92)
    return f"{2 * size} megapixels", "count", [folder / "field.jpg"], {"model": folder / "model"}


def train(folder: Path, size: int) -> Call:
    write_fields(folder, CROP, 5 * size, (384, 384))
    options: dict[str, object] = {"steps": 10 * size, "weights": "none"}
    return f"{5 * size} photos, {10 * size} steps", "train", [folder], options


def head(folder: Path, size: int) -> Call:
    write_fields(folder, CROP, size, (384, 384))
    return f"{size} dotted, with DINOv2", "train", [folder], {"minutes": 0.5}


def evaluate(folder: Path, size: int) -> Call:
    leafjax.write_rosettes(folder, 20 * size, seed=7)
    return f"{20 * size} photos", "evaluate", ["rosette", folder], {}


def autocount(folder: Path, size: int) -> Call:
    write_fields(folder, CROP, size, (1000, 1000))
    return f"{size} of 1 megapixel", "autocount", [folder / "images"], {}


def convert(folder: Path, size: int) -> Call:
    points = np.random.default_rng(0).uniform(0, 999, (10_000 * size, 2)).round(1).tolist()
    rows = [(f"{number // 100}.jpg", *point) for number, point in enumerate(points)]
    write_csv(folder / "dots.csv", [("image", "x", "y"), *rows])
    return f"{len(points):,} points", "convert", [folder / "dots.csv"], {}


def growth(folder: Path, size: int) -> Call:
    rng, days = np.random.default_rng(0), np.ndindex(100 * size, 20)
    rows = [
        (f"{p}_{day}.jpg", round(5 + 0.7 * day + rng.normal(0, 0.6)), p, day) for p, day in days
    ]
    write_csv(folder / "counts.csv", [("image", "count", "plant", "day"), *rows])
    return f"{100 * size:,} plants, 20 days", "growth", [folder / "counts.csv"], {}


def in_python(call: Call, out: Path | None, cache: dict[str, str]) -> tuple[np.ndarray, str]:
    run = python("-c", IN_PYTHON, json.dumps([*call[1:], out], default=str), **cache)
    return np.diff(json.loads(run.output.splitlines()[-1])), run.output


def measure(job: Callable[[Path, int], Call], size: int, scratch: Path) -> list[list[object]]:
    (scratch / "in").mkdir(parents=True)
    call = what, command, arguments, options = job(scratch / "in", size)
    cache = {
        "JAX_COMPILATION_CACHE_DIR": str(scratch / "compiled"),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
    }
    (start, first, second), _ = in_python(call, scratch / "out", cache)
    flags = [
        f"--{name}" if value is True else f"--{name}={value}" for name, value in options.items()
    ]
    shell = python("-m", "leafjax", command, *arguments, *flags, "--out", scratch / "out", **cache)
    if waited := re.search(r"[\d.]+% of the time", shell.output):
        what += f"; waits for input {waited[0]}"
    rows = [
        [job.__name__, what, start, max(first - second, 0), second, shell.seconds, shell.gigabytes]
    ]
    if job is count:
        bare = in_python(call, None, cache)[0][-1]
        rows.append(["count, no report", what, None, None, bare, None, None])
    return rows


def main(names: list[str]) -> None:
    jobs = count, masks, trays, wheat, tiles, train, head, evaluate, autocount, convert, growth
    rows = []
    with tempfile.TemporaryDirectory() as name:
        for job in (job for job in jobs if job.__name__ in names or not names):
            for size in (1, 10):
                rows += (new := measure(job, size, Path(name, "job")))
                print(tabulate(new, floatfmt=".2f", tablefmt="plain"), file=sys.stderr)
                shutil.rmtree(Path(name, "job"))
    header = ["Seconds", "Input", "Import", "Compile", "Python", "Command", "Peak GB"]
    print(tabulate(rows, header, "github", floatfmt=".2f"), end="\n\n", flush=True)
    if "pytorch" in names or not names:
        print(python(Path(__file__).with_name("against_pytorch.py")).output)


if __name__ == "__main__":
    main(sys.argv[1:])
