import cv2
import numpy as np
import pytest
from scipy import ndimage, stats

from leafjax.models.autocount import objective
from leafjax.models.autocount.feature_probe import Cells, guided
from leafjax.models.autocount.thresholds import Thresholds


def discs(radii, value=1.0):
    canvas = np.zeros((300, 400), np.float32)
    for (row, column), radius in zip(np.ndindex(6, 8), radii, strict=True):
        cv2.circle(canvas, (25 + 50 * column, 25 + 50 * row), int(radius), value, -1)
    return canvas


def test_the_distances_are_scipys_and_do_not_depend_on_the_unit():
    rng = np.random.default_rng(0)
    before, after = rng.gamma(3, 60, 400), rng.gamma(6, 20, 500)
    distances = objective.size_distances(before, after)
    normal = stats.norm(after.mean(), after.std()).ppf((np.arange(2000) + 0.5) / 2000)
    expected = [
        stats.wasserstein_distance(other, after) / after.mean() for other in (before, normal)
    ]
    assert distances[:2] == pytest.approx(expected, abs=0.01)
    assert objective.size_distances(7 * before, 7 * after) == pytest.approx(distances, abs=1e-3)


def test_organs_beat_odd_sizes_faint_objects_and_a_texture_at_any_scale():
    rng = np.random.default_rng(0)
    organs = discs(rng.normal(10, 1, 48))
    texture = ndimage.gaussian_filter(rng.standard_normal((300, 400), np.float32), 6)
    others = discs(rng.uniform(3, 22, 48)), 0.7 * organs + 0.02, 0.3 * texture / texture.std()
    noise = 0.03 * rng.standard_normal((300, 400), np.float32)
    loss = objective.measure(organs + noise).loss()
    assert all(objective.measure(other + noise).loss() > 1.5 * loss for other in others)
    larger = cv2.resize(organs + noise, None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
    assert objective.measure(larger).loss() == pytest.approx(loss, rel=0.25)


def test_ragged_organs_are_smoothed_and_solid_ones_are_not():
    solid, ragged = discs([10] * 48), np.zeros((300, 400), np.float32)
    for row, column in np.ndindex(6, 8):
        for shift in (-6, 6) if (row + column) % 2 else (0,):
            cv2.circle(ragged, (25 + 50 * column + shift, 25 + 50 * row), 7 if shift else 10, 1, -1)
    options = [objective.Splitting(smoothing, 0.15) for smoothing in (0.12, 0.6)]
    smoothings = [
        objective.best_splitting([each], 10, options, Thresholds())[0] for each in (solid, ragged)
    ]
    assert smoothings == [0.12, 0.6]


def test_a_cluster_becomes_a_rule_that_holds_across_sites():
    rng = np.random.default_rng(0)
    is_organ, organ = rng.random((6, 12, 12)) < 0.15, rng.standard_normal(32)
    sites = rng.standard_normal((6, 1, 1, 32))
    tiles = 0.3 * rng.standard_normal((6, 12, 12, 32)) + sites + is_organ[..., None] * organ
    cells = Cells(list(tiles.astype(np.float32)), 32)
    responses = cells.fit(cells.clusters(4, rng))(tiles)
    best = min(np.abs(responses[..., n] - is_organ).mean() for n in range(responses.shape[-1]))
    assert best < 0.08


def test_the_guide_moves_a_coarse_edge_onto_the_images_in_every_strip():
    truth = np.tile(discs([13] * 48), (2, 1))
    image = (60 + 120 * truth[..., None] * np.array([1, 0.3, 0])).astype(np.uint8)
    cells = cv2.resize(truth, None, fx=0.1, fy=0.1, interpolation=cv2.INTER_AREA)
    plain = cv2.resize(cells, truth.shape[::-1], interpolation=cv2.INTER_CUBIC)
    wrong = [np.mean((each > 0.5) != truth) for each in (guided(cells, image, 10), plain)]
    assert wrong[0] < 0.2 * wrong[1]
