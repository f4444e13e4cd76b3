"""Put a trained model into the package, in half precision.

Usage: python scripts/bundle.py runs/rosette/whole/model rosette
"""

import dataclasses
import sys

import numpy as np

from leafjax.models.folder import BUNDLED, load_model, save_model

_LEAVES = (
    "every leaf that shows from above: cotyledons, withered leaves, emerging leaves once they "
    "stand out from the centre, and half-hidden ones"
)
COUNTS = {
    "rosette": _LEAVES,
    "generated": _LEAVES,
    "wheat": "every wheat head that shows from above, also in part",
}

if __name__ == "__main__":
    folder, name = sys.argv[1:]
    model = dataclasses.replace(load_model(folder), counts=COUNTS[name])
    save_model(model, BUNDLED / name, np.float16)
