import re

import huggingface_hub
import jax
import jax.numpy as jnp
import numpy as np
import pytest
import safetensors.numpy

from leafjax import LeafjaxError
from leafjax.nn.backbones.resnet import ResNet, ResNetBackbone
from leafjax.nn.backbones.weights import read_weights
from leafjax.nn.inputs import whole_mask
from leafjax.training.schedule import TrainConfig
from leafjax.training.start import first_variables


def load(depth, tensors):
    backbone, images = ResNetBackbone(depth=depth), jnp.zeros((1, 32, 32, 3), jnp.uint8)
    shapes = jax.eval_shape(
        backbone.build(jnp.float32).init, jax.random.key(0), images, whole_mask(images)
    )
    return backbone.import_weights(shapes, tensors)


def pytorch_resnet(depth, tensors):
    """The ResNet of the Transformers library: an implementation that shares no code with ours."""
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    small = {"depths": [2] * 4, "hidden_sizes": [64, 128, 256, 512], "layer_type": "basic"}
    model = transformers.ResNetModel(transformers.ResNetConfig(**(small if depth == 18 else {})))

    def timm_name(name):
        name = re.sub(r"encoder.stages.(\d).layers", lambda m: f"layer{int(m[1]) + 1}", name)
        name = name.replace("embedder.embedder", "layer.0")
        name = re.sub(r"layer\.(\d).convolution", lambda m: f"conv{int(m[1]) + 1}", name)
        name = re.sub(r"layer\.(\d).normalization", lambda m: f"bn{int(m[1]) + 1}", name)
        name = name.replace("shortcut.convolution", "downsample.0")
        return name.replace("shortcut.normalization", "downsample.1")

    names = [name for name in model.state_dict() if "num_batches" not in name]
    model.load_state_dict({name: torch.tensor(tensors[timm_name(name)]) for name in names})
    return model.eval().requires_grad_(False)


@pytest.mark.download
@pytest.mark.parametrize("depth", [18, 50])
def test_features_match_pytorch(depth):
    torch = pytest.importorskip("torch")
    tensors = read_weights(f"timm/resnet{depth}.tv_in1k")
    images = np.random.default_rng(0).integers(256, size=(2, 75, 101, 3), dtype=np.uint8)
    normalised = (images / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    pixels = torch.tensor(normalised).float().permute(0, 3, 1, 2)
    expected = pytorch_resnet(depth, tensors)(pixels, output_hidden_states=True).hidden_states[1:]

    variables = load(depth, tensors)
    with jax.default_matmul_precision("highest"):
        apply = jax.jit(ResNet(ResNetBackbone(depth=depth)).apply)
        features = apply(variables, images, jnp.ones((2, 75, 101, 1), bool))
    for level, stage in zip((2, 3, 4, 5), expected, strict=True):
        assert stage.max() > 1
        np.testing.assert_allclose(features[level], stage.permute(0, 2, 3, 1), atol=1e-3)


@pytest.mark.download
def test_a_local_file_starts_the_backbone(tmp_path, tiny):
    tensors = read_weights("timm/resnet18.tv_in1k")
    safetensors.numpy.save_file(tensors, tmp_path / "own.safetensors")
    network = tiny(model__backbone__weights=str(tmp_path / "own.safetensors")).model
    variables = first_variables(network, TrainConfig())
    kernel = variables["params"]["backbone"]["conv1"]["Conv_0"]["kernel"]
    np.testing.assert_array_equal(kernel[1, 2, 0], tensors["conv1.weight"][:, 0, 1, 2])
    assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(variables))


@pytest.mark.download
def test_weights_of_another_depth_are_refused():
    tensors = read_weights("timm/resnet18.tv_in1k")
    with pytest.raises(LeafjaxError, match="do not fit"):
        load(50, tensors)
    with pytest.raises(LeafjaxError, match=r"also hold layer1\.2"):
        load(18, tensors | {"layer1.2.conv1.weight": tensors["layer1.1.conv1.weight"]})


def test_a_failed_download_is_an_error(monkeypatch, tiny):
    def unreachable(*_):
        raise ConnectionError("no route")

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", unreachable)
    with pytest.raises(LeafjaxError, match=r"Cannot download .*timm/x.*no route"):
        first_variables(tiny(model__backbone__weights="timm/x").model, TrainConfig())


@pytest.mark.parametrize("content", [None, b"not weights"])
def test_a_missing_or_broken_file_is_an_error(tmp_path, content):
    if content:
        (tmp_path / "w.safetensors").write_bytes(content)
    with pytest.raises(LeafjaxError, match="Cannot read"):
        read_weights(str(tmp_path / "w.safetensors"))
