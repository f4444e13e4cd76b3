"""Error against clicks in `leafjax review`, with the true labels standing in for the user.

Usage: python benchmarks/review_loop.py DATA [SEED]

DATA has images/, points.csv, and counts.csv with a column `split`. The user opens some training
photos and clicks one organ. In each round they correct the most doubtful photos and press Learn.
It takes a click to add or remove a dot. Every model is scored on the test rows.
"""

import json
import shutil
import sys
import tempfile
import time
import urllib.request
from pathlib import Path
from typing import Any

import numpy as np
from tabulate import tabulate

import leafjax
from leafjax.api.review import serving
from leafjax.data.dataset import CheckedSample, check_samples
from leafjax.data.loading import read_samples
from leafjax.data.matching import match_sample
from leafjax.evaluation.skill import FEWEST_OBJECTS

PHOTOS = 16
ROUNDS = (2, 4, 8)
"""The photos that have been checked by each."""


def call(address: str, path: str, body: object = None) -> Any:
    data = None if body is None else json.dumps(body).encode()
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"{address}api/{path}", data) as reply:
        return json.load(reply)


def unchecked(address: str) -> list[dict[str, Any]]:
    return [row for row in call(address, "rows")["rows"] if row["state"] == "unchecked"]


def seconds_to_new_dots(address: str, path: str, body: object) -> float:
    """Returns once all rows are counted again."""
    start, shown = time.perf_counter(), unchecked(address)[0]["id"]
    call(address, path, body)
    while (status := call(address, "status"))["doing"] and status["done"] is None:
        time.sleep(0.2)
    call(address, f"rows/{shown}")
    seconds = time.perf_counter() - start
    while (status := call(address, "status"))["behind"] and not status["error"]:
        time.sleep(0.5)
    if status["error"]:
        sys.exit(status["error"])
    return seconds


def correct(address: str, name: str, sample: CheckedSample) -> int:
    """Dots that are on an object stay where they are. Returns the clicks."""
    row = call(address, f"rows/{name}")
    dots = np.reshape(row["points"], (-1, 2))
    matches = match_sample(sample, dots, np.ones(len(dots)), max(sample.shape), in_field=True)
    kept, missed = dots[matches.hits], list(sample.dots)
    for dot in kept:
        del missed[np.linalg.norm(np.subtract(missed, dot), axis=1).argmin()]
    points = np.vstack([kept, *missed]).tolist()
    edit = {"state": "checked", "points": points, "revision": row["revision"]}
    call(address, f"rows/{name}", edit)
    return len(dots) - len(kept) + len(missed)


def main(data: Path, seed: int = 0) -> None:
    pool = [sample for sample in read_samples(data) if sample.split == "train"]
    drawn = np.random.default_rng(seed).permutation(len(pool))[:PHOTOS]
    truth = {sample.file_name: sample for sample in check_samples([pool[n] for n in drawn])}
    with tempfile.TemporaryDirectory() as scratch:
        (photos := Path(scratch, "photos")).mkdir()
        for sample in truth.values():
            shutil.copy(sample.file, photos)
        leafjax.count(photos, results := Path(scratch, "results"))
        with serving(results) as address:
            first = next(row for row in unchecked(address) if truth[row["title"]].count)
            dots = truth[first["title"]].dots
            organ = dots[np.linalg.norm(dots - dots.mean(axis=0), axis=1).argmin()]
            click = f"rows/{first['id']}/example", {"points": [organ.tolist()]}
            rows = [[0, 1, seconds_to_new_dots(address, *click)]]
            checked, clicks, dots_in_all = 0, 1, 0
            for number in ROUNDS:
                while checked < number or dots_in_all < FEWEST_OBJECTS:
                    sample = truth[(row := unchecked(address)[0])["title"]]
                    clicks += correct(address, row["id"], sample)
                    checked, dots_in_all = checked + 1, dots_in_all + len(sample.dots)
                rows.append([checked, clicks, seconds_to_new_dots(address, "learn", {})])
        for number, row in enumerate(rows, 1):
            scores = leafjax.evaluate(
                results / f"models/{number}", data, Path(scratch, str(number))
            )
            row += [scores["mae"], scores["f1"]]
    header = "Photos checked", "Clicks so far", "Seconds to new dots", "MAE", "Point F1"
    print(tabulate(rows, header, "github", floatfmt=".2f"))


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
