import cv2
import numpy as np
import pytest
from scipy.spatial.distance import pdist

from leafjax.data.augment import AugmentConfig
from leafjax.data.checks import check_samples
from leafjax.data.crops import Crops
from leafjax.data.images import encode_png
from leafjax.data.object_scale import object_scale, zoom_range
from leafjax.data.sample import Sample
from leafjax.models.field import FieldConfig


def discs(spacing, radius, side=600, **facts):
    centres = np.indices((side // spacing,) * 2).reshape(2, -1).T * spacing + spacing // 2
    image = np.full((side, side, 3), 30, np.uint8)
    for centre in centres.tolist():
        cv2.circle(image, centre, radius, (255, 255, 255), -1)
    return Sample("a", encode_png(image), "set", len(centres), centres + 0.5, **facts)


@pytest.mark.parametrize(("spacing", "twin_share"), [(50, 0), (100, 0.7)])
def test_a_windows_dots_are_on_its_objects_and_none_is_left_out(spacing, twin_share):
    augmentation = AugmentConfig(rotation=3, zoom=0.3, quarter_turns=True, twin_share=twin_share)
    photos = check_samples([discs(spacing, 8), discs(30, 8, side=150)])
    make = Crops(photos, FieldConfig(scale=0.6, crop=96), augmentation)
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
    near, far = (object_scale([discs(200 // n, 64 // n)], [1]) for n in (1, 2))
    assert far == pytest.approx(2 * near, rel=0.1)
    assert object_scale([discs(200, 64), discs(100, 32)], [1, 2]) == near
    assert object_scale([discs(200, 4)], [1]) > 0.6


def test_the_zoom_is_as_wide_as_the_photos_differ():
    photos = [discs(50, 8), discs(75, 8)]
    assert zoom_range(photos, [1, 1]) == pytest.approx(np.log(1.5) / 2, abs=0.005)
    assert zoom_range(photos, [1.5, 1]) == 0.1


def test_twins_stand_as_close_as_real_pairs_and_only_where_colour_parts_objects_out():
    def closest(photo):
        photos = check_samples([photo, discs(20, 4, side=80)])
        make = Crops(photos, FieldConfig(), AugmentConfig(warped_share=0, twin_share=1))
        windows = (make(0, np.random.default_rng(seed))[1] for seed in range(10))
        return min(pdist(each.points[each.present]).min(initial=999) for each in windows)

    assert closest(discs(100, 6)) == pytest.approx(20, abs=1.5)
    assert closest(discs(100, 35)) == pytest.approx(100)
