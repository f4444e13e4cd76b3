import dataclasses

import jax
import numpy as np
import pytest

import leafjax
from leafjax.synthetic.rosettes import generate_rosette

pytestmark = pytest.mark.skipif(jax.default_backend() != "gpu", reason="needs a GPU")


def test_a_gpu_gives_the_counts_of_the_cpu():
    on_gpu, cpu = leafjax.load_model(), jax.devices("cpu")[0]
    on_cpu = dataclasses.replace(on_gpu, variables=jax.device_put(on_gpu.variables, cpu))
    for index in range(40):
        image = generate_rosette(index).image
        first, second = (model.predict([image])[0] for model in (on_gpu, on_cpu))
        assert first.count == second.count
        assert first.estimate == pytest.approx(second.estimate, abs=0.02)
        np.testing.assert_allclose(first.points.mean(axis=0), second.points.mean(axis=0), atol=0.1)
