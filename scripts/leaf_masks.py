"""Model-labelled leaf masks for dotted rosettes, from SAM 2. It needs the `peers` extra.

    python scripts/leaf_masks.py DATA DATA/labels

Takes about 2 s a photo on one core. Pixels that may be plant, but of no known leaf, are
marked as unlabelled, and training leaves them out.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import skimage
import torch
import tqdm
import transformers

from leafjax.data.geometry import affine_between, moved, plant_around, warp
from leafjax.data.loading import read_samples
from leafjax.io.arrays import UNLABELLED, Image, Labels, Points
from leafjax.io.files import write_whole
from leafjax.io.images import read_image
from leafjax.io.masks import encode_labels
from leafjax.nn.inputs import IMAGENET_MEAN, IMAGENET_STD

SAM = "facebook/sam2.1-hiera-tiny"
SIDE = 512
_MARGIN = 1.35
_LEAST_SCORE = 0.5
_LEAST_SOLIDITY, _LARGEST_LEAF = 0.6, 0.13
_NEGATIVE_PROMPTS = 4
_PLANT_ODDS = 3.0
_PETIOLE_SHARE = 0.45


def load_sam() -> transformers.Sam2Model:
    """For inputs of half its usual side, which is four times as fast and enough for one plant."""
    config = transformers.Sam2Config.from_pretrained(SAM)
    config.prompt_encoder_config.image_size = SIDE
    config.vision_config.backbone_config.image_size = [SIDE] * 2
    config.vision_config.backbone_feature_sizes = [[SIDE // stride] * 2 for stride in (4, 8, 16)]
    device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
    return transformers.Sam2Model.from_pretrained(SAM, config=config).to(device).eval()


def leaf_masks(sam: transformers.Sam2Model, image: Image, dots: Points) -> Labels:
    """The leaf of the nth dot has the label n."""
    if (plant := plant_around(dots)) is None:
        return np.zeros(image.shape[:2], np.uint16)
    zoom = SIDE / 2 / _MARGIN / plant.radius
    affine = affine_between(plant.centre, np.full(2, SIDE / 2), zoom * np.eye(2))
    crop = warp(image, affine, (SIDE, SIDE), border="edge")
    dots = moved(dots, affine).clip(0, SIDE - 1)
    labels = np.zeros((SIDE, SIDE), np.int32)
    # Small leaves lie on top.
    for number, mask in sorted(_blades(sam, crop, dots), key=lambda blade: -blade[1].sum()):
        labels[mask] = number
    labels = _with_petioles(labels, crop, dots).astype(np.uint16)
    return warp(labels, cv2.invertAffineTransform(affine), image.shape, nearest=True)


@torch.inference_mode()
def _blades(
    sam: transformers.Sam2Model, crop: Image, dots: Points
) -> Iterator[tuple[int, np.ndarray]]:
    """Each dot prompts alone, and if that fails, with its neighbours as what is not meant."""
    normalised = (crop - IMAGENET_MEAN) / IMAGENET_STD
    pixels = torch.tensor(normalised).float().permute(2, 0, 1).to(sam.device)
    embeddings = sam.get_image_embeddings(pixels[None])
    nearest = np.argsort(np.linalg.norm(dots[:, None] - dots[None], axis=-1), kind="stable")
    left = list(range(len(dots)))
    for prompts in (1, 1 + _NEGATIVE_PROMPTS):
        if not left:
            return
        points = torch.tensor(dots[nearest[left, :prompts]]).float().to(sam.device)
        is_meant = torch.zeros_like(points[..., 0]).long()
        is_meant[:, 0] = 1
        made = sam(
            image_embeddings=embeddings, input_points=points[None], input_labels=is_meant[None]
        )
        for own, logits, scores in zip(
            [*left], made.pred_masks[0], made.iou_scores[0], strict=True
        ):
            ranked = (n for n in scores.argsort(descending=True) if scores[n] > _LEAST_SCORE)
            masks = (_one_leaf(logits[n].cpu().numpy(), dots, own) for n in ranked)
            if (mask := next((each for each in masks if each is not None), None)) is not None:
                left.remove(own)
                yield own + 1, mask


def _one_leaf(logits: np.ndarray, dots: Points, own: int) -> np.ndarray | None:
    """The blob under the dot, if it holds no other dot and the dot is near its middle."""
    inside = cv2.resize(logits, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC) > 0
    _, blobs, facts, middles = cv2.connectedComponentsWithStats(inside.view(np.uint8))
    under = blobs[*dots.astype(int).T[::-1]]
    blob = under[own]
    is_central = np.linalg.norm(middles[blob] - dots[own]) < 0.6 * facts[blob, -1] ** 0.5
    if not blob or not is_central or (under == blob).sum() > 1:
        return None
    hull = cv2.convexHull(cv2.findNonZero((blobs == blob).view(np.uint8)))
    # A dot beside its leaf prompts the soil, which is large and has the plant cut out of it.
    is_leaf = _LEAST_SOLIDITY * cv2.contourArea(hull) < facts[blob, -1] < _LARGEST_LEAF * SIDE**2
    return blobs == blob if is_leaf else None


def _with_petioles(blades: Labels, crop: Image, dots: Points) -> Labels:
    """What has the blades' colour and lies between a blade and the centre is its petiole."""
    stalks, seeds = np.zeros(blades.shape, np.uint8), blades.copy()
    centre = [SIDE // 2] * 2
    for number, dot in enumerate(dots.astype(int).tolist(), 1):
        area = np.count_nonzero(blades == number)
        cv2.line(stalks, centre, dot, (1,), max(round(0.6 * area**0.5), SIDE // 40))
        if not area:
            cv2.circle(seeds, dot, SIDE // 100, (UNLABELLED,), -1)
    green = _has_colour_of(blades > 0, crop) | (seeds > 0)
    if blades.any() and (between := (stalks > 0) & ~green).any():
        # A thin petiole is blurred into the soil, so its colour is only part of the way there.
        soil, leaf = (np.median(crop[where], axis=0) for where in (between, blades > 0))
        green |= between & (
            (crop - soil) @ (leaf - soil) > _PETIOLE_SHARE * sum((leaf - soil) ** 2)
        )
    grown = skimage.segmentation.watershed(np.zeros(blades.shape), seeds, mask=green)
    # Green that is only a blade's blurred edge is left as the background that SAM took it for.
    near = (cv2.dilate(each.view(np.uint8), np.ones((7, 7))) for each in (blades > 0, ~green))
    edges = np.logical_and(*near)
    others = np.where((grown == UNLABELLED) | (grown > 0) & ~edges, UNLABELLED, 0)
    return np.select([blades > 0, stalks > 0], [blades, grown], others)


def _has_colour_of(inside: np.ndarray, crop: Image) -> np.ndarray:
    """By the histograms of colour inside and outside."""

    def histogram(where: np.ndarray) -> np.ndarray:
        counts = np.bincount(cells[where], minlength=32**3).reshape(32, 32, 32)
        return skimage.filters.gaussian(counts / max(int(counts.sum()), 1), 1).ravel()

    cells = (crop // 8).astype(int) @ [32**2, 32, 1]
    return (_PLANT_ODDS * histogram(inside) > histogram(~inside))[cells]


def main(data: str, out: str) -> None:
    sam = load_sam()
    for sample in tqdm.tqdm([each for each in read_samples(data) if each.points is not None]):
        if not (file := Path(out, sample.name).with_suffix(".png")).exists():
            labels = leaf_masks(sam, read_image(sample.file), sample.dots)
            if np.isin(labels, (0, UNLABELLED), invert=True).any():
                write_whole(file, encode_labels(labels, labels.shape)[1])


if __name__ == "__main__":
    main(*sys.argv[1:])
