"""Finding the organs in a photo that is resized to give them a fixed size, and judging them."""

import dataclasses
import math
from typing import NamedTuple

import cv2
import jax
import numpy as np

from leafjax.data.geometry import rescale
from leafjax.io.arrays import Image
from leafjax.io.masks import centres_of_labels
from leafjax.models import flags
from leafjax.models.autocount import splitting
from leafjax.models.autocount.colour_probe import respond
from leafjax.models.autocount.feature_probe import Probes, guided
from leafjax.models.autocount.mask_search import Activation, Mask, best_threshold
from leafjax.models.autocount.splitting import Instances, sizes
from leafjax.models.autocount.thresholds import ColourClass, MeasuredClass, Thresholds
from leafjax.models.features import features_of
from leafjax.models.peaks import usual_height
from leafjax.models.prediction import Prediction
from leafjax.models.tiles import Objects
from leafjax.nn.backbones import Variables
from leafjax.nn.backbones.vit import STRIDE, ViTBackbone

_MOST_ENLARGEMENT, _MOST_FEATURE_ENLARGEMENT = 2.0, 3.0
_MOST_WORKING_PIXELS = 16_000_000
_MOST_GROWTH, _LARGEST_SINGLE = 3.0, 2.3


def typical_radius(mask: Mask) -> float:
    """Of a disc as large as the object at the lower quartile of the area: one that stands alone."""
    if not len(areas := np.sort(splitting.objects(mask)[1])):
        return 0.0
    return math.sqrt(areas[np.searchsorted(np.cumsum(areas), areas.sum() / 4)] / math.pi)


def working_scale(radius: float, thresholds: Thresholds) -> float:
    return min(thresholds.working_radius / radius, _MOST_ENLARGEMENT)


def feature_scale(radius: float, thresholds: Thresholds) -> float:
    return min(thresholds.feature_radius / radius, _MOST_FEATURE_ENLARGEMENT)


def clearness(cells: Activation, thresholds: Thresholds) -> float:
    """Below 1 where all of a photo's organs answer faintly, as distant or shaded ones do."""
    is_peak = cells == cv2.dilate(cells, np.ones((3, 3), np.uint8))
    usual = usual_height(cells[is_peak & (cells > thresholds.faint_peak)])
    return float(np.clip(usual / thresholds.clear_peak, thresholds.least_clearness, 1))


class Finder(NamedTuple):
    """A measured class, with all that it takes to find its organs."""

    organs: MeasuredClass
    backbone: ViTBackbone | None
    variables: Variables
    thresholds: Thresholds

    def respond(self, image: Image) -> tuple[Activation, float, float]:
        """About 1 on the organs and 0 elsewhere, their radius in this map, and `clearness`."""
        organs, pixels = self.organs, image.shape[0] * image.shape[1]
        fitting = math.sqrt(_MOST_WORKING_PIXELS / pixels)
        scale = min(working_scale(organs.radius, self.thresholds), fitting)
        if isinstance(organs, ColourClass):
            return respond(organs.probe, rescale(image, scale)), organs.radius * scale, 1.0
        assert self.backbone is not None
        seen = feature_scale(organs.radius, self.thresholds)
        probe = Probes(**jax.device_get(self.variables["params"]["probe"]))
        cells = features_of(self.backbone, self.variables, image, probe.__call__, seen)[..., 0]
        response = guided(cells, rescale(image, scale), STRIDE * scale / seen)
        return response, organs.radius * scale, clearness(cells, self.thresholds)

    def in_photo(self, image: Image, valid: np.ndarray | None = None) -> Prediction:
        response, radius, clear = self.respond(image)
        if valid is None:
            response /= clear
        else:  # a raster's tile, which may well be bare
            response *= cv2.resize(valid.view(np.uint8), response.shape[::-1])
        made = as_prediction(
            instances(response, radius, self.organs.smoothing, self.thresholds), image
        )
        if valid is None and made.count and clear < self.thresholds.least_familiar_clearness:
            made = made.flagged(flags.UNFAMILIAR)
        ratio = self._area_ratio(made)
        novelty = max(math.log(ratio, limit) for limit in self.thresholds.usual_ratios)
        return dataclasses.replace(made, novelty=novelty, size=math.sqrt(ratio))

    def in_tile(self, pixels: Image, valid: np.ndarray) -> Objects:
        """Those of a tile that is unlike the others weigh nothing."""
        made = self.in_photo(pixels, valid)
        assert made.peaks is not None and made.scores is not None
        weight = float(not is_unlike(made, self.organs, pixels, self.thresholds))
        return Objects(made.peaks, made.scores, np.full(made.count, weight), np.zeros(made.count))

    def _area_ratio(self, made: Prediction) -> float:
        """Of the photo's median object to the folder's."""
        assert made.areas is not None
        usual = self.thresholds.usual_area
        if usual is None or len(made.areas) < self.thresholds.fewest_to_judge:
            return 1.0
        return float(np.median(made.areas)) / (usual * math.pi * self.organs.radius**2)


def instances(
    response: Activation, radius: float, smoothing: float, thresholds: Thresholds
) -> Instances:
    found = _basins(
        response, _own_radius(response > 0.5, radius, thresholds), smoothing, thresholds
    )
    if thresholds.least_peak:
        inside, smooth = found.labels > 0, cv2.GaussianBlur(response, (0, 0), 0.25 * radius)
        high = np.unique(found.labels[inside & (smooth > thresholds.least_peak)])
        found = found._replace(labels=splitting.only(found.labels, high))
    return found._replace(labels=splitting.divide_clumps(found.labels, thresholds))


def _own_radius(mask: Mask, radius: float, thresholds: Thresholds) -> float:
    if thresholds.own_size_after is None:
        return radius
    labels, areas = splitting.objects(mask)
    depths = np.zeros(len(areas) + 1)
    np.maximum.at(depths, labels[mask], splitting.depth(mask)[mask])
    # A clump is large too, but it is far larger than the disc that fits into it.
    is_single = np.append(False, areas < _LARGEST_SINGLE * math.pi * depths[1:] ** 2)
    trust = is_single.sum() / (is_single.sum() + thresholds.own_size_after)
    growth = np.clip(typical_radius(is_single[labels]) / radius, 1, _MOST_GROWTH)
    return float(radius * growth**trust)


def _basins(
    response: Activation, radius: float, smoothing: float, thresholds: Thresholds
) -> Instances:
    area = math.pi * radius**2
    activation = cv2.GaussianBlur(np.clip(response, 0, 1), (0, 0), 0.1 * radius)
    mask = activation > float(np.clip(best_threshold(activation), *thresholds.activations))
    mask = _filled(mask, thresholds.largest_hole * area)
    surface = cv2.GaussianBlur(splitting.depth(mask), (0, 0), smoothing * radius)
    window = splitting.round_window((0.1 + 1.8 * smoothing) * radius)
    least = thresholds.least_area * area
    labels = splitting.without_small(splitting.split(mask, surface, window), least)
    clumps = splitting.objects(mask)[1]
    return Instances(labels, activation, clumps[clumps >= least])


def _filled(mask: Mask, largest: float) -> Mask:
    """A ring-shaped head becomes a disc, which the watershed leaves whole."""
    _, gaps, stats, _ = cv2.connectedComponentsWithStats((~mask).view(np.uint8), connectivity=4)
    return mask | (stats[:, cv2.CC_STAT_AREA] < largest)[np.asarray(gaps, np.int32)]


def as_prediction(found: Instances, image: Image) -> Prediction:
    scale = np.array([image.shape[1::-1]]) / [found.labels.shape[::-1]]
    inside, pixels = found.labels > 0, sizes(found.labels)
    return Prediction(
        estimate=len(pixels),
        peaks=centres_of_labels(found.labels) * scale,
        scores=np.bincount(found.labels[inside], found.activation[inside])[1:] / pixels,
        areas=pixels * scale.prod(),
        clump_areas=found.clump_sizes * scale.prod(),
        labels=found.labels,
    )


def is_unlike(
    made: Prediction, organs: MeasuredClass, image: Image, thresholds: Thresholds
) -> bool:
    """Whether this one image's objects are not the folder's organs: bare soil, or another scale."""
    assert made.areas is not None
    areas, (least, most) = made.areas / (math.pi * organs.radius**2), thresholds.size_ratios
    covers = made.areas.sum() > thresholds.most_cover * image.shape[0] * image.shape[1]
    in_giants = areas[areas > 2 * most].sum() > thresholds.giant_share * areas.sum()
    usual = len(areas) < thresholds.fewest_to_judge or least < np.median(areas) < most
    return bool(covers or in_giants or not usual)
