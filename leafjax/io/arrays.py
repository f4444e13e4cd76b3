"""The arrays that files are read into."""

import numpy as np
from jaxtyping import Float, Int, UInt8

Image = UInt8[np.ndarray, "height width 3"]
Points = Float[np.ndarray, "points 2"]
"""(x, y) in pixels from the top-left corner of the upright image."""
Labels = Int[np.ndarray, "height width"]
"""0 on the background, and one other value for each organ."""

UNLABELLED = 2**16 - 1
"""In labels to train on, a pixel of which nothing is known."""
OUTSIDE = (124, 116, 104)
"""The colour beyond a photo's edge: ImageNet's mean, which the networks see as 0."""
