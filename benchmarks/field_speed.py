"""Megapixels a second from file to count, beside YOLO11n in overlapping tiles in ONNX Runtime.

Usage: python benchmarks/field_speed.py MODEL FOLDER    (needs the `benchmarks` extra)

The folder's photos are laid side by side into four of 12 megapixels. The memory is that of
`leafjax count` on them.
"""

import itertools
import math
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
from measure import python
from tabulate import tabulate
from yolo import CORES, YOLO_SIDE, Contender, export_yolo, images_a_second, yolo_boxes, yolo_session

import leafjax

HEIGHT, WIDTH, PHOTOS = 3000, 4000, 4
OVERLAP = 0.2
"""SAHI's default."""


def write_large_photos(folder: Path, out: Path) -> list[Path]:
    files = itertools.cycle(sorted(folder.iterdir()))
    height, width, _ = np.shape(cv2.imread(str(next(files))))

    def row() -> np.ndarray:
        own = (cv2.imread(str(next(files))) for _ in range(math.ceil(WIDTH / width)))
        return np.hstack([cv2.resize(each, (width, height)) for each in own])

    out.mkdir()
    for number in range(PHOTOS):
        whole = np.vstack([row() for _ in range(math.ceil(HEIGHT / height))])
        cv2.imwrite(str(out / f"{number}.jpg"), whole[:HEIGHT, :WIDTH])
    return sorted(out.iterdir())


def yolo_in_tiles(onnx_file: str, photos_at_once: int) -> Contender:
    """The tiles' boxes are not even merged."""
    session = yolo_session(onnx_file, photos_at_once)

    def starts(length: int) -> np.ndarray:
        steps = math.ceil((length - YOLO_SIDE) / (1 - OVERLAP) / YOLO_SIDE)
        return np.linspace(0, length - YOLO_SIDE, steps + 1).astype(int)

    def count(file: Path) -> int:
        image = np.asarray(cv2.imread(str(file)))
        corners = itertools.product(*map(starts, image.shape[:2]))
        tiles = (image[y : y + YOLO_SIDE, x : x + YOLO_SIDE] for y, x in corners)
        return sum(len(yolo_boxes(session, tile)) for tile in tiles)

    def count_all(files: Sequence[Path]) -> list[int]:
        with ThreadPoolExecutor(photos_at_once) as pool:
            return list(pool.map(count, files))

    return count_all


def main(model_name: str, folder: str) -> None:
    model = leafjax.load_model(model_name)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        files = write_large_photos(Path(folder), scratch / "photos")
        onnx_file = export_yolo(scratch, "detect")
        counters: dict[str, Contender] = {
            "leafjax": lambda files: leafjax.count(files, model=model),
            "YOLO, one at a time": yolo_in_tiles(onnx_file, 1),
            "YOLO, one for each core": yolo_in_tiles(onnx_file, CORES),
        }
        rates = [HEIGHT * WIDTH / 1e6 * rate for rate in images_a_second(counters, files)]
        options = "--model", model_name, "--out", scratch / "out"
        run = python("-m", "leafjax", "count", scratch / "photos", *options)
    row = [model_name, *rates, rates[0] / max(rates[1:]), run.gigabytes]
    print(tabulate([row], ["Model", *counters, "Ratio", "GB"], "github", floatfmt=".2f"))


if __name__ == "__main__":
    main(*sys.argv[1:])
