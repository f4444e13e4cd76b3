import jax
import numpy as np

from leafjax.models.field.counter import FieldCounter
from leafjax.nn.convolution import pixel_shuffle


def test_channels_become_the_quarters_of_their_cell():
    cells = np.arange(16).reshape(1, 1, 2, 8)
    assert pixel_shuffle(cells, 2)[0, ..., 0].tolist() == [[0, 2, 8, 10], [4, 6, 12, 14]]


def test_it_gives_the_same_maps_for_under_a_quarter_of_the_work():
    def lowered(counter):
        variables = jax.eval_shape(counter.init, jax.random.key(0))
        images = np.zeros((1, 192, 256, 3), np.uint8)
        return jax.jit(counter.build().apply).lower(variables, images)

    changes = {"backbone.stem_level": 2, "finest_level": 3}
    full, fast = lowered(FieldCounter()), lowered(FieldCounter().override(changes))
    assert fast.out_info["density"].shape == full.out_info["log_size"].shape == (1, 48, 64)
    assert fast.out_info["log_size"].shape == (1, 48, 64)
    assert fast.cost_analysis()["flops"] < full.cost_analysis()["flops"] / 4
