import tempfile
from pathlib import Path

import cv2
import numpy as np
import pytest

import leafjax
from leafjax.data.dataset import check_samples
from leafjax.data.geometry import plant_around
from leafjax.data.loading import read_samples
from leafjax.evaluation.mask_scores import mask_scores
from leafjax.io.masks import nearest_labels
from leafjax.models.prediction import Outlines
from leafjax.models.rosette.calibration import with_true_edge
from leafjax.models.rosette.closeups import CloseUpConfig, close_up
from leafjax.models.rosette.outlines import leaf_outlines

CONFIG = CloseUpConfig()
LEAVES = [
    ((100, 60), (22, 34)),
    ((140, 110), (30, 16)),
    ((70, 115), (18, 18)),
    ((101, 104), (7, 7)),
]


def drawn(zoom):
    labels = np.zeros((180 * zoom, 230 * zoom), np.uint8)
    for number, (middle, axes) in enumerate(LEAVES, 1):
        cv2.ellipse(
            labels, np.multiply(middle, zoom), np.multiply(axes, zoom), 0, 0, 360, number, -1
        )
    return labels, zoom * np.array([middle for middle, _ in LEAVES]) + 0.5


def ideal_maps(labels, plant):
    """Each leaf has an embedding of its own."""
    soft = close_up(np.dstack([255 * np.sign(labels)] * 3), plant.affine(), CONFIG)[..., 0]
    leaves = close_up(nearest_labels(labels), plant.affine(), CONFIG, beyond=0)
    inside = close_up(np.ones_like(labels), plant.affine(), CONFIG, beyond=0)
    embeddings = np.eye(6, dtype=np.float32)[leaves]
    return {
        "foreground": (soft * inside).astype(np.float32) / 40 - 127.5 / 40,
        "embeddings": np.ascontiguousarray(embeddings[::2, ::2]),
        "keys": embeddings[2::4, 2::4],
    }


@pytest.mark.parametrize("zoom", [1, 9])
def test_ideal_maps_give_back_the_leaves_at_the_photos_resolution(zoom):
    labels, points = drawn(zoom)
    plant = plant_around(points)
    made = leaf_outlines(ideal_maps(labels, plant), plant, CONFIG, points, labels.shape)
    whole = made.in_photo(labels.shape)
    assert whole[*points.astype(int).T[::-1]].tolist() == [1, 2, 3, 4]
    scores = mask_scores(whole, labels, 4)
    assert scores.sbd > 0.97 and abs(scores.area_error) < 0.005


def test_a_blob_with_no_dot_is_no_leaf_and_a_dot_with_no_blob_gets_a_pixel():
    labels, points = drawn(1)
    plant = plant_around(points)
    points = np.array([*points[:2], [120.5, 140.5]])
    made = leaf_outlines(ideal_maps(labels, plant), plant, CONFIG, points, labels.shape)
    whole = made.in_photo(labels.shape)
    assert not whole[115, 70] and np.argwhere(whole == 3).tolist() == [[140, 120]]


def test_outlines_shrink_to_pixels_that_are_not_square():
    made = Outlines(np.array([[1, 1, 2, 2], [3, 3, 0, 0]]), left=10, top=7).shrunk(2, 1)
    assert (made.labels.tolist(), made.left, made.top) == ([[1, 2], [3, 0]], 5, 7)


def test_the_edge_moves_to_where_the_masks_have_it():
    model, edges = leafjax.load_model(), []
    for change in (cv2.erode, cv2.dilate):
        with tempfile.TemporaryDirectory() as folder:
            leafjax.write_rosettes(folder, 10)
            for file in map(str, Path(folder, "labels").iterdir()):
                cv2.imwrite(file, change(np.sign(cv2.imread(file, 0)), np.ones((2, 2))))
            photos = check_samples(read_samples(folder))
            edges.append(
                with_true_edge(model.counter, model.variables, photos).thresholds.edge_logit
            )
    assert edges[0] > edges[1] + 0.5
