"""Images a second from file to count, traits and masks, beside YOLO11n-seg in ONNX Runtime.

Usage: python benchmarks/count_speed.py FOLDER...    (needs the `benchmarks` extra)
"""

import sys
import tempfile
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
from tabulate import tabulate
from yolo import CORES, YOLO_SIDE, Contender, export_yolo, images_a_second, yolo_session

import leafjax
from leafjax.io.photos import find_photos

MOST_PHOTOS = 200


def yolo_counter(onnx_file: str, photos_at_once: int, leaves: Mapping[Path, int]) -> Contender:
    """Random weights find nothing, so its best boxes get masks, as many as there are leaves."""
    session = yolo_session(onnx_file, photos_at_once)

    def count(file: Path) -> list[int]:
        image = np.asarray(cv2.imread(str(file)))
        scale = YOLO_SIDE / max(image.shape)
        small = cv2.resize(image, None, fx=scale, fy=scale)
        canvas = np.full((YOLO_SIDE, YOLO_SIDE, 3), 114, np.uint8)
        canvas[: small.shape[0], : small.shape[1]] = small
        blob = cv2.dnn.blobFromImage(canvas, 1 / 255, swapRB=True)
        (boxes,), (prototypes,) = session.run(None, {"images": blob})
        best = boxes[5:, np.argsort(-boxes[4])[: leaves[file]]]
        logits = np.tensordot(best, prototypes, (0, 0))
        own = logits[:, : small.shape[0] // 4, : small.shape[1] // 4]
        return [np.count_nonzero(cv2.resize(each, image.shape[1::-1]) > 0) for each in own]

    def count_all(files: Sequence[Path]) -> list[list[int]]:
        with ThreadPoolExecutor(photos_at_once) as pool:
            return list(pool.map(count, files))

    return count_all


def main(folders: Sequence[str]) -> None:
    model, leaves = leafjax.load_model(), {}
    with tempfile.TemporaryDirectory() as scratch:
        onnx_file = export_yolo(Path(scratch), "segment")
        counters: dict[str, Contender] = {
            "leafjax": lambda files: leafjax.count(files, model=model),
            "with report": lambda files: leafjax.count(files, Path(scratch, "out"), model=model),
            "YOLO, one at a time": yolo_counter(onnx_file, 1, leaves),
            "YOLO, one for each core": yolo_counter(onnx_file, CORES, leaves),
        }
        rows = []
        for folder in folders:
            files = [f for f in find_photos(folder).values() if isinstance(f, Path)]
            files = files[:: len(files) // MOST_PHOTOS + 1]
            leaves.update(zip(files, (m.count for m in leafjax.predict(model, files)), strict=True))
            rates = images_a_second(counters, files)
            rows.append([folder, *rates, rates[0] / max(rates[2:])])
    print(tabulate(rows, ["Images a second", *counters, "Ratio"], "github", floatfmt=".1f"))


if __name__ == "__main__":
    main(sys.argv[1:])
