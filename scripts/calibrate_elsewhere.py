"""Widen a model's intervals as much as sources that training left out call for.

    python scripts/calibrate_elsewhere.py MODEL OUT LEFT_OUT_MODEL DATA [LEFT_OUT_MODEL DATA...]

Every user's photos are such a source. Each LEFT_OUT_MODEL was calibrated like MODEL, on its own
validation photos, and never saw its DATA.
"""

import dataclasses
import sys
from pathlib import Path

from leafjax.data.loading import read_samples
from leafjax.models.calibration import conformal_deviations
from leafjax.models.folder import load_model, save_model
from leafjax.models.predict import predict_samples


def main(folder: str, out: str, *pairs: str) -> None:
    predictions, counts = [], []
    for name, data in zip(pairs[::2], pairs[1::2], strict=True):
        other, samples = load_model(name), [s for s in read_samples(data) if s.count is not None]
        assert other.calibration is not None
        for sample, made in zip(samples, predict_samples(other, samples), strict=True):
            reach = made.deviation * other.calibration.deviations
            predictions.append(dataclasses.replace(made.without_maps(), deviation=reach))
            counts.append(sample.count or 0)
    model, factor = load_model(folder), conformal_deviations(predictions, counts) or 1
    assert model.calibration is not None
    # The limits of `uncertain` widen too, so that it still marks the most doubtful rows.
    widths = model.calibration.model_dump(exclude={"images"})
    calibration = model.calibration.override({k: factor * v for k, v in widths.items()})
    save_model(dataclasses.replace(model, calibration=calibration), Path(out))
    print(f"The intervals are now {factor:.2f} times as wide")


if __name__ == "__main__":
    main(*sys.argv[1:])
