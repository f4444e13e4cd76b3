"""Eq. 1 and 2 of Ubbens et al. 2020 in plain scikit-image and SciPy, to test and time against."""

import numpy as np
from scipy import ndimage, stats
from skimage import filters, measure, morphology, segmentation

Settings = tuple[float, float, int, int]


def make_mask(activation: np.ndarray, settings: Settings) -> np.ndarray:
    blur, threshold, dilation, erosion = settings
    mask = filters.gaussian(activation, blur) > threshold
    mask = morphology.dilation(mask, morphology.disk(dilation), mode="ignore")
    return morphology.erosion(mask, morphology.disk(erosion), mode="ignore")


def mask_loss(activation: np.ndarray, mask: np.ndarray) -> float:
    if measure.label(mask).max() < 3:
        return np.inf
    held = activation[mask].astype(float)
    return -np.log(held.sum() / activation.sum(dtype=float)) - np.log(held.mean())


def search_mask(activation: np.ndarray, evaluations: int) -> np.ndarray:
    rng = np.random.default_rng(0)
    best, least = (5.0, 0.5, 5, 5), np.inf
    for _ in range(evaluations):
        fresh = rng.uniform(0, 10), rng.uniform(0, 1), rng.integers(11), rng.integers(11)
        redrawn = rng.choice(4, rng.integers(1, 4), replace=False)
        trial = tuple(fresh[index] if index in redrawn else best[index] for index in range(4))
        if (loss := mask_loss(activation, make_mask(activation, trial))) <= least:
            best, least = trial, loss
    return make_mask(activation, best)


def areas(labels: np.ndarray) -> np.ndarray:
    return np.unique(labels[labels > 0], return_counts=True)[1]


def split(mask: np.ndarray, least_area: int, peak_distance: int) -> np.ndarray:
    clumps = measure.label(mask)
    mask = mask & (np.bincount(clumps.ravel())[clumps] >= least_area)
    depth = ndimage.distance_transform_edt(mask)
    peaks = mask & (depth == ndimage.maximum_filter(depth, 2 * peak_distance + 1))
    labels = segmentation.watershed(-depth, measure.label(peaks), connectivity=2, mask=mask)
    unmarked = measure.label(mask & (labels == 0))
    return labels + np.where(unmarked, unmarked + labels.max(), 0)


def size_distances(before: np.ndarray, after: np.ndarray) -> list[float]:
    levels = (np.arange(4000) + 0.5) / 4000
    normal = stats.norm.ppf(levels, *stats.norm.fit(after))
    gamma = stats.gamma.ppf(levels, *stats.gamma.fit(after, floc=0))
    pairs = (before, after), (after, normal), (gamma, normal)
    return [stats.wasserstein_distance(*pair) for pair in pairs]


def size_loss(mask: np.ndarray, least_area: int, peak_distance: int) -> float:
    after = areas(split(mask, least_area, peak_distance))
    return sum(size_distances(areas(measure.label(mask)), after)) ** 2


def count(activation: np.ndarray, evaluations: int = 4000) -> int:
    mask = search_mask(activation, evaluations)
    grid = [(area, distance) for area in range(10) for distance in range(1, 20)]
    return len(areas(split(mask, *min(grid, key=lambda point: size_loss(mask, *point)))))
