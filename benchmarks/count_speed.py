"""Images a second from file to count, beside YOLO11n-seg in ONNX Runtime on the same cores.

Usage: python benchmarks/count_speed.py FOLDER...    (needs the `benchmarks` extra)
"""

import contextlib
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import onnxruntime
from tabulate import tabulate

import leafjax
from leafjax.io.photos import find_photos

CORES = os.cpu_count() or 1
YOLO_SIDE = 640
MOST_PHOTOS = 200
ROUNDS = 3

Contender = Callable[[Sequence[Path]], object]


def export_yolo(folder: Path) -> str:
    """With one class and random weights, which take as long as trained ones."""
    os.environ |= {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false", "YOLO_VERBOSE": "false"}
    from ultralytics import YOLO
    from ultralytics.nn.tasks import SegmentationModel

    yolo = YOLO("yolo11n-seg.yaml")
    yolo.model = SegmentationModel("yolo11n-seg.yaml", nc=1, verbose=False)
    yolo.model.args, yolo.model.task = {"data": "", "imgsz": YOLO_SIDE}, "segment"
    with contextlib.chdir(folder):
        return str(folder / yolo.export(format="onnx", imgsz=YOLO_SIDE, simplify=False))


def yolo_counter(onnx_file: str, photos_at_once: int) -> Contender:
    """The least that gives a count: no masks are drawn."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = CORES // photos_at_once
    session = onnxruntime.InferenceSession(onnx_file, options, ["CPUExecutionProvider"])

    def count(file: Path) -> int:
        image = np.asarray(cv2.imread(str(file)))
        scale = YOLO_SIDE / max(image.shape)
        small = cv2.resize(image, None, fx=scale, fy=scale)
        canvas = np.full((YOLO_SIDE, YOLO_SIDE, 3), 114, np.uint8)
        canvas[: small.shape[0], : small.shape[1]] = small
        blob = cv2.dnn.blobFromImage(canvas, 1 / 255, swapRB=True)
        boxes = session.run(None, {"images": blob})[0][0].T
        boxes = boxes[boxes[:, 4] > 0.25]
        return len(cv2.dnn.NMSBoxes(boxes[:, :4].tolist(), boxes[:, 4].tolist(), 0.25, 0.7))

    def count_all(files: Sequence[Path]) -> list[int]:
        with ThreadPoolExecutor(photos_at_once) as pool:
            return list(pool.map(count, files))

    return count_all


def images_a_second(counters: dict[str, Contender], files: Sequence[Path]) -> list[float]:
    """Medians over rounds in which the counters take turns, after a warm-up."""
    rates: dict[str, list[float]] = {name: [] for name in counters}
    for photos in [files[:4], *[files] * ROUNDS]:
        for name, counter in counters.items():
            start = time.perf_counter()
            counter(photos)
            rates[name].append(len(photos) / (time.perf_counter() - start))
    return [statistics.median(each[1:]) for each in rates.values()]


def main(folders: Sequence[str]) -> None:
    model = leafjax.load_model()
    with tempfile.TemporaryDirectory() as scratch:
        onnx_file = export_yolo(Path(scratch))
        counters: dict[str, Contender] = {
            "leafjax": lambda files: leafjax.count(files, model=model),
            "with report": lambda files: leafjax.count(files, Path(scratch, "out"), model=model),
            "YOLO, one at a time": yolo_counter(onnx_file, 1),
            "YOLO, one for each core": yolo_counter(onnx_file, CORES),
        }
        rows = []
        for folder in folders:
            files = [f for f in find_photos(folder).values() if isinstance(f, Path)]
            rates = images_a_second(counters, files[:: len(files) // MOST_PHOTOS + 1])
            rows.append([folder, *rates, rates[0] / max(rates[2:])])
    print(tabulate(rows, ["Images a second", *counters, "Ratio"], "github", floatfmt=".1f"))


if __name__ == "__main__":
    main(sys.argv[1:])
