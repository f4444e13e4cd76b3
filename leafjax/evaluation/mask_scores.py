"""The scores of the Leaf Segmentation Challenge (Scharr et al. 2016), and the error of area."""

from typing import NamedTuple

import numpy as np

from leafjax.io.arrays import UNLABELLED, Labels


class MaskScores(NamedTuple):
    sbd: float | None
    """Symmetric best Dice. None if the true mask does not tell the leaves apart."""
    fbd: float
    """Dice of the whole plant."""
    area_error: float | None
    """Predicted over true area, less 1. None if there is no plant."""


def mask_scores(predicted: Labels, true: Labels, count: int | None) -> MaskScores:
    known = true != UNLABELLED
    predicted, true = predicted[known].astype(int), true[known].astype(int)
    columns = true.max(initial=0) + 1
    cells = (predicted.max(initial=0) + 1) * columns
    shared = np.bincount(predicted * columns + true, minlength=cells).reshape(-1, columns)
    ours, theirs = shared.sum(axis=1)[1:], shared.sum(axis=0)[1:]
    if not ours.any() or not theirs.any():
        agree = float(ours.any() == theirs.any())
        return MaskScores(agree, agree, -1.0 if theirs.any() else None)
    dice = (2 * shared[1:, 1:] / np.maximum(ours[:, None] + theirs[None], 1))[ours > 0]
    dice = dice[:, theirs > 0]
    has_leaves = dice.shape[1] > 1 or count == 1
    return MaskScores(
        float(min(dice.max(axis=0).mean(), dice.max(axis=1).mean())) if has_leaves else None,
        float(2 * shared[1:, 1:].sum() / (ours.sum() + theirs.sum())),
        float(ours.sum() / theirs.sum() - 1),
    )
