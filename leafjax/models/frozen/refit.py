"""Suiting a head's heat map to one photo, whose light and variety it may never have seen."""

import cv2
import numpy as np
import scipy  # loads its parts when they are first used
from jaxtyping import Float

from leafjax.models.features import Features

Heat = Float[np.ndarray, "height width heads"]


def refitted(heat: Heat, features: Features, share: float, ridge: float) -> Heat:
    """Mixed with its own ridge regression on the photo's features.

    So an object that the head missed gains from others in this photo that look like it.
    """
    rows, columns, channels = features.shape
    x = features.reshape(-1, channels)
    x = x - x.mean(axis=0, keepdims=True)
    y = cv2.resize(heat, (columns, rows), interpolation=cv2.INTER_AREA).reshape(len(x), -1)
    scatter = x.T @ x
    scatter[np.diag_indices(channels)] += ridge * scatter.diagonal().mean() + 1e-6
    fitted = x @ scipy.linalg.solve(scatter, x.T @ y, assume_a="pos", check_finite=False)
    fitted = (fitted + y.mean(axis=0, keepdims=True)).reshape(rows, columns, -1)
    smooth = cv2.resize(fitted, heat.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    return share * np.maximum(smooth, 0) + (1 - share) * heat
