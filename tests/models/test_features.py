import numpy as np
import pytest

from leafjax.models import features
from leafjax.models.features import FeatureMemory
from leafjax.nn.backbones.vit import ViTBackbone


@pytest.mark.parametrize("seed", range(6))
def test_tiles_give_every_cell_once_and_in_its_place(seed, monkeypatch):
    def corners(module, variables, tiles, wanted):
        assert max(tiles[0].shape) <= 640 and len({tile.shape for tile in tiles}) == 1
        return [{"features": tile[::16, ::16]} for tile in tiles]

    monkeypatch.setattr(features, "apply_in_batches", corners)
    rng = np.random.default_rng(seed)
    image = rng.integers(256, size=(*rng.integers(1, 2000, 2), 3), dtype=np.uint8)
    found = features.features_of(ViTBackbone(), {"params": {"backbone": {}}}, image)
    np.testing.assert_array_equal(found, image[::16, ::16])


def test_a_memory_computes_only_the_tiles_that_are_new_since_the_last_time():
    memory, computed = FeatureMemory(), []

    def compute(tile):
        computed.append(int(tile.max()))
        return tile * 2.0

    for values in ((1, 2), (2, 3), (1, 3)):
        with memory.in_use():
            for value in values:
                assert memory.features(np.full((4, 4, 3), value), compute).max() == 2 * value
    assert computed == [1, 2, 3, 1] and FeatureMemory.active is None
