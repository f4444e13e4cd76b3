import chex
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

from leafjax.data.pipeline import training_batches
from leafjax.models.drn import DRNCounter
from leafjax.training.runs import training_data
from leafjax.training.schedule import TrainConfig, learning_rate
from leafjax.training.start import first_weights
from leafjax.training.step import make_loss, make_optimizer, make_step, shard


@pytest.fixture(scope="module")
def step_once(tiny, random_model):
    def step_once(experiment, devices=1, dtype=jnp.float32):
        network, config = experiment.model, experiment.train
        photos = training_data(experiment)
        stream = training_batches(network.examples(photos, config.augment), batch_size=4, seed=0)
        _, batch = next(iter(stream))
        before = random_model(network).variables
        state = first_weights(before, config).state
        step = make_step(make_loss(network, dtype), make_optimizer(config))
        state, metrics = jax.device_get(step(state, before["frozen"], shard(batch, devices), 0.01))
        return jax.tree.map(np.subtract, state.params, before["params"]), state, metrics

    return step_once


@pytest.mark.skipif(jax.local_device_count() < 4, reason="needs four devices")
@pytest.mark.parametrize("name", ["fused", "drn", "msr"])
def test_four_devices_make_the_update_of_one(name, tiny, step_once):
    one, four = (step_once(tiny(name), devices) for devices in (1, 4))
    chex.assert_trees_all_close(one[2], four[2], rtol=1e-4)
    # Adam's first update is little more than a sign, so compare the gradients that it stores too.
    for part in (
        lambda result: result[0],
        lambda result: optax.tree.get(result[1].optimizer, "mu"),
    ):
        gap = optax.tree.norm(optax.tree.sub(part(one), part(four)))
        assert gap < 0.01 * optax.tree.norm(part(one))


def test_rates_and_frozen_stages(tiny, step_once):
    update, _, _ = step_once(tiny(model__backbone__frozen_level=1, train__backbone_rate_share=0.5))
    assert not update["backbone"]["conv1"]["Conv_0"]["kernel"].any()
    block = update["backbone"]["layer1_0"]["conv1"]["Conv_0"]["kernel"]
    assert np.abs(block).max() == pytest.approx(0.005, rel=0.01)
    assert np.abs(update["stage1"]["kernel"]).max() == pytest.approx(0.01, rel=0.01)


def test_bfloat16_keeps_float32_weights_and_nearly_the_same_loss(tiny, step_once):
    _, state, half = step_once(tiny("msr"), dtype=jnp.bfloat16)
    assert {leaf.dtype for leaf in jax.tree.leaves(state.params)} == {np.dtype("float32")}
    chex.assert_trees_all_close(half, step_once(tiny("msr"))[2], rtol=0.1)


def test_the_schedule_by_hand():
    config = TrainConfig(learning_rate=2, warmup_steps=3, decay=True)
    rates = [learning_rate(config, step, step / 100) for step in (0, 3, 50, 99)]
    assert rates == pytest.approx([0.5, 1.94, 1, 0.04])
    assert learning_rate(TrainConfig(), 99, 0.99) == 1e-5


def test_a_loss_term_that_is_not_one_for_each_image_is_refused(tiny, step_once, monkeypatch):
    losses = DRNCounter.losses
    monkeypatch.setattr(DRNCounter, "losses", lambda *given: {"sum": losses(*given)["count"].sum()})
    with pytest.raises(AssertionError, match=r"has shape \(\) but expected \(4,?\)"):
        step_once(tiny())
