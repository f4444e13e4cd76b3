import numpy as np
import pytest

from leafjax.models.tiles import HALO, Objects, cut, join, tiles_of


@pytest.mark.parametrize("seed", range(20))
def test_every_object_is_kept_once_though_tiles_place_it_differently(seed):
    rng = np.random.default_rng(seed)
    shape = tuple(rng.integers(1, 900, 2))
    grid = np.indices(np.array(shape[::-1]) // 10 + 1).reshape(2, -1).T * 10.0
    true = grid + rng.uniform(0, 2, grid.shape)
    true = true[(true < [shape[::-1]]).all(axis=1)]
    tiles, found = tiles_of(shape, 256), []
    for tile in tiles:
        seen = true - [tile[:2]] + rng.uniform(-1.2, 1.2, true.shape)
        within = ((seen > 0) & (seen < [tile[2:]])).all(axis=1)
        found.append(
            Objects(seen, rng.random(len(true)), np.arange(len(true)), seen[:, 0]).where(within)
        )
    joined = join(tiles, found, shape)
    assert sorted(joined.weights) == list(range(len(true)))
    np.testing.assert_allclose(joined.points, true[joined.weights.astype(int)], atol=1.2)


def test_the_tiles_own_parts_make_up_the_image():
    image = np.random.default_rng(0).integers(256, size=(333, 500, 3), dtype=np.uint8)
    canvas = np.zeros((800, 800, 3), np.uint8)
    for tile in tiles_of(image.shape, 256):
        own = cut(image, tile)[HALO:-HALO, HALO:-HALO]
        canvas[tile.top + HALO :, tile.left + HALO :][: len(own), : own.shape[1]] = own
    np.testing.assert_array_equal(canvas[:333, :500], image)


def test_any_length_needs_one_of_six_tile_sides():
    assert len({tiles_of((1, width))[0].width for width in range(1, 5000, 7)}) == 6
