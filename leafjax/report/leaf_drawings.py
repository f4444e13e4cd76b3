"""Leaves' outlines as an SVG picture, which stays sharp over a photo of any size."""

from collections.abc import Sequence

import cv2
import numpy as np

from leafjax.results.traits import Leaf

_COLOURS = ("#f0e442", "#56b4e9", "#fff", "#e69f00", "#e8a0cb")
"""After Okabe and Ito's colour-blind-safe set, without those that are lost on leaves or soil."""
_STEPS_ACROSS = 400
"""A bend that is smaller than one of so many steps does not show."""


def leaf_drawing(leaves: Sequence[Leaf], box: Sequence[float], *, pen: float = 1.6) -> bytes | None:
    """Of the part of the photo in `box`: left, top, width and height. `pen` is in screen pixels."""
    if not leaves:
        return None
    tolerance = max(0.7, max(box[2:]) / _STEPS_ACROSS)
    shapes = ["".join(_path(each, tolerance) for each in leaf.contours) for leaf in leaves]
    paths = "".join(
        f'<path color="{colour}" d="{"".join(shapes[index :: len(_COLOURS)])}"/>'
        for index, colour in enumerate(_COLOURS)
    )
    # A dark rim under each line keeps it legible on a bright ground.
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="{" ".join(map(str, box))}" fill="none" '
        'stroke-linejoin="round"><style>path{vector-effect:non-scaling-stroke}</style>'
        f'<defs><g id="a" transform="translate(.5 .5)">{paths}</g></defs>'
        f'<use href="#a" stroke="#000" opacity=".5" stroke-width="{2 * pen}"/>'
        f'<use href="#a" stroke="currentColor" stroke-width="{pen}"/></svg>'
    ).encode()


def _path(contour: np.ndarray, tolerance: float) -> str:
    corners = cv2.approxPolyDP(contour, tolerance, closed=True).ravel().tolist()
    return f"M{str(corners)[1:-1].replace(' ', '')}z"
