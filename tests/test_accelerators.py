"""Each network's programs are lowered for CUDA and TPU, which needs neither."""

import jax
import jax.numpy as jnp
import pytest

from leafjax.data.loading import DataConfig
from leafjax.data.pipeline import validation_batches
from leafjax.training.experiment import load_config
from leafjax.training.runs import training_data
from leafjax.training.start import weight_shapes
from leafjax.training.step import make_loss, make_optimizer, make_step, shard


def lowered(function, *arguments):
    """Exporting refuses callbacks, and operations that have no rule for a platform."""
    return jax.export.export(jax.jit(function), platforms=("cuda", "tpu"))(*arguments)


@pytest.mark.parametrize(
    "name", ["drn_a4", "msr_a4", "baseline_a4", "fused_a4", "rosette_teacher", "field"]
)
def test_the_training_step_and_the_prediction(name, repository, rosettes, monkeypatch):
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    experiment = load_config(f"{repository}/configs/{name}.py")
    counter, config = experiment.model, experiment.train
    photos = training_data(experiment.override({"data": DataConfig(path=str(rosettes))}))
    augmentation = config.augment.override({"generated_share": 0, "transplanted_share": 0})
    batch = validation_batches(counter.examples(photos, augmentation), 1)[0][1]
    state, frozen, params = weight_shapes(counter, config)

    step = make_step(make_loss(counter, jnp.bfloat16), make_optimizer(config))
    assert "bf16" in lowered(step, state, frozen, shard(batch, 1), 1e-3).mlir_module()
    variables = {"params": params, "frozen": frozen}
    forward = lowered(counter.build(jnp.bfloat16).apply, variables, *counter.inputs(batch))
    assert jax.tree.unflatten(forward.out_tree, forward.out_avals)["count"].shape == (1,)


def test_a_callback_would_be_noticed():
    def on_the_host(x):
        return jax.pure_callback(abs, jax.ShapeDtypeStruct((), "float32"), x)

    with pytest.raises(NotImplementedError):
        lowered(on_the_host, 1.0)
