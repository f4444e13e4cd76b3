"""The peer for speed: YOLO11n in ONNX Runtime, and timing contenders in turns."""

import contextlib
import os
import statistics
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
import onnxruntime

CORES = os.cpu_count() or 1
YOLO_SIDE = 640
ROUNDS = 3

Contender = Callable[[Sequence[Path]], object]


def export_yolo(folder: Path, task: Literal["detect", "segment"]) -> str:
    """With one class and random weights, which take as long as trained ones."""
    os.environ |= {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false", "YOLO_VERBOSE": "false"}
    from ultralytics import YOLO
    from ultralytics.nn.tasks import DetectionModel, SegmentationModel

    name, build = {
        "detect": ("yolo11n.yaml", DetectionModel),
        "segment": ("yolo11n-seg.yaml", SegmentationModel),
    }[task]
    yolo = YOLO(name)
    yolo.model = build(name, nc=1, verbose=False)
    yolo.model.args, yolo.model.task = {"data": "", "imgsz": YOLO_SIDE}, task
    with contextlib.chdir(folder):
        return str(folder / yolo.export(format="onnx", imgsz=YOLO_SIDE, simplify=False))


def yolo_session(onnx_file: str, photos_at_once: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = CORES // photos_at_once
    return onnxruntime.InferenceSession(onnx_file, options, ["CPUExecutionProvider"])


def yolo_boxes(session: onnxruntime.InferenceSession, canvas: np.ndarray) -> np.ndarray:
    blob = cv2.dnn.blobFromImage(canvas, 1 / 255, swapRB=True)
    boxes = session.run(None, {"images": blob})[0][0].T
    boxes = boxes[boxes[:, 4] > 0.25]
    return boxes[list(cv2.dnn.NMSBoxes(boxes[:, :4].tolist(), boxes[:, 4].tolist(), 0.25, 0.7))]


def images_a_second(counters: dict[str, Contender], files: Sequence[Path]) -> list[float]:
    """Medians over rounds in which the counters take turns, after a warm-up."""
    rates: dict[str, list[float]] = {name: [] for name in counters}
    for photos in [files[:4], *[files] * ROUNDS]:
        for name, counter in counters.items():
            start = time.perf_counter()
            counter(photos)
            rates[name].append(len(photos) / (time.perf_counter() - start))
    return [statistics.median(each[1:]) for each in rates.values()]
