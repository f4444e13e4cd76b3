import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.special

from leafjax import LeafjaxError, load_model
from leafjax.data.pipeline import validation_batches
from leafjax.nn.attention import attention
from leafjax.nn.backbones.vit import ViT, ViTBackbone
from leafjax.nn.backbones.weights import read_weights
from leafjax.nn.inputs import image_mask, whole_mask
from leafjax.training.experiment import load_config
from leafjax.training.runs import training_data
from leafjax.training.start import first_variables
from leafjax.training.step import make_loss

SMALL = ViTBackbone(weights=None, width=64, layers=(1, 2, 2))
IMAGES = np.random.default_rng(0).integers(256, size=(2, 75, 101, 3), dtype=np.uint8)


def shapes_of(backbone):
    return jax.eval_shape(ViT(backbone).init, jax.random.key(0), IMAGES, whole_mask(IMAGES))


@pytest.mark.download
@pytest.mark.parametrize(
    ("name", "registers", "grid"),
    [
        ("facebook/dinov2-with-registers-small", 4, (5, 41)),
        ("facebook/dinov2-small", 0, (41, 5)),
    ],
)
def test_features_match_transformers(name, registers, grid):
    """One side of the grid is below the pretrained 37 and one above."""
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    (rows, columns), rng = grid, np.random.default_rng(0)
    patches = rng.standard_normal((1, rows, columns, 14, 14, 3), np.float32)
    pixels = patches.transpose(0, 5, 1, 3, 2, 4).reshape(1, 3, 14 * rows, 14 * columns)
    peer = transformers.AutoModel.from_pretrained(name).requires_grad_(False)
    states = peer(torch.tensor(pixels), output_hidden_states=True).hidden_states

    backbone = ViTBackbone(weights=name, registers=registers)
    variables = backbone.import_weights(shapes_of(backbone), read_weights(name))
    with jax.default_matmul_precision("highest"):
        encode = jax.jit(ViT(backbone).apply, static_argnames="method")
        maps = encode(variables, patches.reshape(1, rows, columns, -1), method="encode")
    for layer, ours in zip(backbone.layers, maps, strict=True):
        expected = peer.layernorm(states[layer])[:, 1 + registers :]
        assert expected.std() > 0.5
        np.testing.assert_allclose(ours.reshape(expected.shape), expected, atol=2e-3)


@pytest.mark.download
def test_other_weights_are_refused():
    with pytest.raises(LeafjaxError, match="extra_tokens has the shape"):
        ViTBackbone().import_weights(
            shapes_of(ViTBackbone()), read_weights("facebook/dinov2-small")
        )
    with pytest.raises(LeafjaxError, match="they lack"):
        ViTBackbone().import_weights(shapes_of(ViTBackbone()), {})


@pytest.mark.parametrize("tokens", [7, 1001])
def test_attention_in_blocks_is_plain_attention(tokens):
    query, key, value = np.random.default_rng(1).standard_normal((3, 2, 2, tokens, 8), np.float32)
    present = np.arange(tokens)[None] < [[tokens], [5]]
    scores = np.where(present[:, None, None], query @ key.swapaxes(2, 3) / 8**0.5, -np.inf)
    expected = scipy.special.softmax(scores, axis=-1) @ value
    np.testing.assert_allclose(attention(query, key, value, present), expected, atol=1e-5)


def test_padding_changes_nothing():
    variables = jax.jit(ViT(SMALL).init)(jax.random.key(0), IMAGES, whole_mask(IMAGES))
    apply, small = jax.jit(ViT(SMALL).apply), IMAGES[1:, :40, :70]
    padded = apply(variables, IMAGES, image_mask(jnp.array([[75, 101], [40, 70]]), (75, 101)))
    for level, alone in apply(variables, small, whole_mask(small)).items():
        height, width = alone.shape[1:3]
        assert (height, width) == (-(-40 // 2**level), -(-70 // 2**level))
        np.testing.assert_allclose(padded[level][1:, :height, :width], alone, atol=1e-4)
        assert not padded[level][1, height:].any()


def test_frozen_layers_get_no_gradient():
    module = ViT(SMALL.override({"frozen_layers": 1}))
    variables = jax.jit(module.init)(jax.random.key(0), IMAGES, whole_mask(IMAGES))
    gradient = jax.jit(jax.grad(lambda v: module.apply(v, IMAGES, whole_mask(IMAGES))[4].max()))
    moves = {
        name: any(map(np.any, jax.tree.leaves(own)))
        for name, own in gradient(variables)["params"].items()
    }
    assert {name for name in moves if moves[name]} == {"layer2", "norm"}


def test_a_counter_takes_it_by_config(tiny):
    experiment = tiny("msr", model__backbone=SMALL.model_dump())
    counter = experiment.model
    examples = counter.examples(training_data(experiment), experiment.train.augment)
    _, batch = validation_batches(examples, 1)[0]
    gradient = jax.jit(jax.grad(make_loss(counter, jnp.bfloat16), has_aux=True))
    gradients, _ = gradient(first_variables(counter, experiment.train), batch)
    assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(gradients))
    assert gradients["params"]["backbone"].keys() >= {"embedding", "layer1", "layer2"}


def test_a_teacher_takes_the_finder_of_a_resnet_model(repository):
    experiment = load_config(f"{repository}/configs/rosette_teacher.py:cpu")
    teacher = experiment.override({"model.backbone": SMALL}).model
    params = first_variables(teacher, experiment.train)["params"]
    chex.assert_trees_all_equal(
        params["finder"], load_model("generated").variables["params"]["finder"]
    )
    assert params["backbone"].keys() >= {"embedding", "layer1", "layer2"}
