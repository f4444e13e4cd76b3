import cv2
import numpy as np
import pytest
from scipy.spatial.distance import pdist

from leafjax.data.augment import AugmentConfig
from leafjax.data.dataset import Sample, check_samples
from leafjax.io.images import encode_png
from leafjax.models.field.counter import FieldCounter
from leafjax.models.field.examples import Windows
from leafjax.models.field.recipe import object_scale, zoom_range


def discs(spacing, radius, side=600, **facts):
    centres = np.indices((side // spacing,) * 2).reshape(2, -1).T * spacing + spacing // 2
    image = np.full((side, side, 3), 30, np.uint8)
    for centre in centres.tolist():
        cv2.circle(image, centre, radius, (255, 255, 255), -1)
    return Sample("a", encode_png(image), "set", len(centres), centres + 0.5, **facts)


@pytest.mark.parametrize(("spacing", "copy_paste_share"), [(50, 0), (100, 0.7)])
def test_a_windows_dots_are_on_its_objects_and_none_is_left_out(spacing, copy_paste_share):
    augmentation = AugmentConfig(
        rotation=3, zoom=0.3, quarter_turns=True, copy_paste_share=copy_paste_share
    )
    photos = check_samples([discs(spacing, 8), discs(30, 8, side=150)])
    make = Windows(photos, FieldCounter(scale=0.6, window=96), augmentation)
    for seed in range(40):
        example = make(0, np.random.default_rng(seed))
        points = example.points
        _, _, stats, centres = cv2.connectedComponentsWithStats(
            np.uint8(example.image[..., 2] > 180)
        )
        whole = (stats[:, :2] > 0).all(axis=1) & (stats[:, :2] + stats[:, 2:4] < 96).all(axis=1)
        gaps = np.linalg.norm(centres[whole][:, None] + 0.5 - points[None], axis=-1)
        assert gaps.min(axis=1).max() < 0.5
        assert example.objects == ((points > 0) & (points < 96)).all(axis=1).sum()


def test_the_scale_follows_the_photos_size_and_keeps_sparse_specks_visible():
    near, far = (object_scale([discs(200 // n, 64 // n)], [1]) for n in (1, 2))
    assert far == pytest.approx(2 * near, rel=0.1)
    assert object_scale([discs(200, 64), discs(100, 32)], [1, 2]) == near
    assert object_scale([discs(200, 4)], [1]) > 0.6


def test_the_zoom_is_as_wide_as_the_photos_differ():
    photos = [discs(50, 8), discs(75, 8)]
    assert zoom_range(photos, [1, 1]) == pytest.approx(np.log(1.5) / 2, abs=0.005)
    assert zoom_range(photos, [1.5, 1]) == 0.1


def test_copies_stand_as_close_as_real_pairs_and_only_where_colour_parts_objects_out():
    def closest(photo):
        photos = check_samples([photo, discs(20, 4, side=80)])
        make = Windows(photos, FieldCounter(), AugmentConfig(warped_share=0, copy_paste_share=1))
        windows = (make(0, np.random.default_rng(seed)) for seed in range(10))
        return min(pdist(each.points).min(initial=999) for each in windows)

    assert closest(discs(100, 6)) == pytest.approx(20, abs=1.5)
    assert closest(discs(100, 35)) == pytest.approx(100)
