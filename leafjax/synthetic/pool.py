"""Generated scenes for training, each drawn once and then kept in the user's cache folder."""

import contextlib
import functools
import hashlib
import zlib
from pathlib import Path
from typing import NamedTuple

import cv2
import msgpack
import numpy as np

from leafjax.data.geometry import Circle, plant_around
from leafjax.io.arrays import Image, Labels, Points
from leafjax.io.files import cache_folder, write_whole
from leafjax.synthetic.rosettes import generate_scene

_STREAM = 2**32
"""Past any seed of `generate_rosette`, so that plants for testing are never trained on."""


class StoredScene(NamedTuple):
    image: Image
    labels: Labels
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
        content = _encoded(np.random.default_rng([_STREAM, index, bare]), bare=bare)
        with contextlib.suppress(PermissionError):  # on Windows, another thread has it open
            write_whole(path, content)
    jpeg, labels, points, plants = msgpack.unpackb(content)
    image = np.asarray(cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR_RGB))
    return StoredScene(
        image,
        np.frombuffer(zlib.decompress(labels), np.uint8).reshape(image.shape[:2]),
        np.reshape(points, (-1, 2)),
        [Circle(*plant) for plant in plants],
    )


def _encoded(rng: np.random.Generator, *, bare: bool) -> bytes:
    image, labels, points, neighbours = generate_scene(rng, bare=bare)
    plants = [plant for own in neighbours if (plant := plant_around(own))]
    quality = int(rng.triangular(50, 97, 99))
    _, jpeg = cv2.imencode(".jpg", image[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality])
    packed = zlib.compress(labels.astype(np.uint8).tobytes(), 1)
    return msgpack.packb([jpeg.tobytes(), packed, points.tolist(), plants])
