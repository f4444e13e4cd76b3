"""Put a trained rosette model into the package, in half precision.

Usage: python scripts/bundle.py runs/rosette/whole/model rosette
"""

import dataclasses
import sys

import numpy as np

from leafjax.models.folder import BUNDLED, load_model, save_model

COUNTS = (
    "every leaf that shows from above: cotyledons, withered leaves, emerging leaves once they "
    "stand out from the centre, and half-hidden ones"
)

if __name__ == "__main__":
    folder, name = sys.argv[1:]
    save_model(dataclasses.replace(load_model(folder), counts=COUNTS), BUNDLED / name, np.float16)
