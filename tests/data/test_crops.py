import cv2
import numpy as np
import pytest

from leafjax.data.augment import AugmentConfig
from leafjax.data.checks import check_samples
from leafjax.data.crops import Crops
from leafjax.data.images import encode_png
from leafjax.data.object_scale import object_scale
from leafjax.data.sample import Sample
from leafjax.models.field import FieldConfig


def discs(spacing, radius, side=600, **facts):
    centres = np.indices((side // spacing,) * 2).reshape(2, -1).T * spacing + spacing // 2
    image = np.full((side, side, 3), 30, np.uint8)
    for centre in centres.tolist():
        cv2.circle(image, centre, radius, (255, 255, 255), -1)
    return Sample("a", encode_png(image), "set", len(centres), centres + 0.5, **facts)


def test_a_windows_dots_are_on_its_objects_and_none_is_left_out():
    augmentation = AugmentConfig(rotation=3, zoom=0.3, quarter_turns=True)
    make = Crops(check_samples([discs(50, 8)]), FieldConfig(scale=0.6, crop=96), augmentation)
    for seed in range(40):
        _, batch = make(0, np.random.default_rng(seed))
        points = batch.points[batch.present]
        _, _, stats, centres = cv2.connectedComponentsWithStats(
            np.uint8(batch.images[..., 2] > 180)
        )
        whole = (stats[:, :2] > 0).all(axis=1) & (stats[:, :2] + stats[:, 2:4] < 96).all(axis=1)
        gaps = np.linalg.norm(centres[whole][:, None] + 0.5 - points[None], axis=-1)
        assert gaps.min(axis=1).max() < 0.5
        assert batch.counts == ((points > 0) & (points < 96)).all(axis=1).sum()


def test_the_scale_follows_the_photos_size_and_keeps_sparse_specks_visible():
    near, far = (object_scale([discs(100 // n, 24 // n)], [1]) for n in (1, 2))
    assert far == pytest.approx(2 * near, rel=0.1)
    assert object_scale([discs(100, 24), discs(50, 12)], [1, 2]) == near
    assert object_scale([discs(200, 4)], [1]) > 0.6
