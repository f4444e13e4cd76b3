"""The Leaf Counting Challenge's scores, and the usual regression scores."""

import numpy as np
from numpy.typing import ArrayLike

Scores = dict[str, float | None]
"""None where a score is undefined, such as the spread of one image."""


def count_scores(predicted: ArrayLike, true: ArrayLike) -> Scores:
    """Spreads are sample standard deviations over images, as the organisers report them."""
    predicted, true = np.asarray(predicted, float), np.asarray(true, float)
    error = predicted - true
    scores: Scores = {"n": len(error)}
    for name, values in {
        "dic": error,
        "abs_dic": np.abs(error),
        "agreement": error == 0,
        "mse": error**2,
    }.items():
        scores[name] = float(values.mean())
        scores[f"{name}_sd"] = float(values.std(ddof=1)) if len(values) > 1 else None
    mse = float(np.mean(error**2))
    both_vary = true.var() > 0 and predicted.var() > 0
    return scores | {
        "mae": scores["abs_dic"],
        "rmse": mse**0.5,
        "r2": float(1 - mse / true.var()) if true.var() > 0 else None,
        "squared_correlation": float(np.corrcoef(predicted, true)[0, 1] ** 2)
        if both_vary
        else None,
    }
