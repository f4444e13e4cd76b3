"""Generated scenes for training, each drawn once and then kept in the user's cache folder."""

import contextlib
import functools
import hashlib
import json
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from leafjax.data.geometry import Circle, plant_around
from leafjax.io.arrays import Image, Points
from leafjax.io.files import cache_folder, write_whole
from leafjax.io.masks import centres_of_labels
from leafjax.synthetic.rosettes import generate_scene

_STREAM = 2**32
"""Past any seed of `generate_rosette`, so that plants for testing are never trained on."""


class StoredScene(NamedTuple):
    image: Image
    points: Points
    neighbours: list[Circle]


@functools.cache
def _folder() -> Path:
    """Named after the generator's source, so that a change to it draws new scenes."""
    source = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    return cache_folder() / f"scenes-{hashlib.sha256(source).hexdigest()[:12]}"


def stored_scene(index: int, *, bare: bool = False) -> StoredScene:
    """A scene depends on its `index` alone. A bare one has no plant at all."""
    path = _folder() / f"{index % 256:02x}" / f"{'bare' if bare else 'scene'}{index}"
    if path.exists():
        content = path.read_bytes()
    else:
        rng = np.random.default_rng([_STREAM, index, bare])
        image, labels, neighbours = generate_scene(rng, bare=bare)
        plants = [plant for points in neighbours if (plant := plant_around(points))]
        facts = json.dumps([centres_of_labels(labels).round(2).tolist(), plants])
        quality = int(rng.triangular(50, 97, 99))
        _, jpeg = cv2.imencode(".jpg", image[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality])
        content = facts.encode() + b"\n" + jpeg.tobytes()
        with contextlib.suppress(PermissionError):  # on Windows, another thread has it open
            write_whole(path, content)
    header, _, encoded = content.partition(b"\n")
    points, plants = json.loads(header)
    pixels = cv2.imdecode(np.frombuffer(encoded, np.uint8), cv2.IMREAD_COLOR_RGB)
    return StoredScene(
        np.asarray(pixels), np.reshape(points, (-1, 2)), [Circle(*p) for p in plants]
    )
