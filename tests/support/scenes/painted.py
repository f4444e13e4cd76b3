"""A counter that reads its outlines from the colours of a painted photo, so they are known."""

from typing import Literal

import numpy as np

from leafjax.data.geometry import Circle
from leafjax.models.calibration import Calibration
from leafjax.models.counter import Counter, FoundPlant, Model
from leafjax.models.prediction import NO_LEAVES, Outlines, Prediction


def paint(*plants, shape=(100, 160)):
    """A plant is a list of leaves: (left, top, width, height). Red and blue number them."""
    image = np.zeros((*shape, 3), np.uint8)
    for plant, leaves in enumerate(plants, 1):
        for leaf, (left, top, width, height) in enumerate(leaves, 1):
            image[top : top + height, left : left + width] = plant, 200, leaf
    return image


class PaintedCounter(Counter, frozen=True):
    name: Literal["painted"] = "painted"
    hidden: int = 0
    """Leaves that each plant's count includes, with no point."""

    @property
    def gives_outlines(self):
        return True

    def init(self, key):
        return {}

    def plant_search(self, variables):
        return self

    def predict(self, variables, images):
        return [self.of_pot(image, self.all_plants(image, 1)) for image in images]

    def all_plants(self, image, most):
        return [self._plant(image, red) for red in np.setdiff1d(image[..., 0], [0])[:most]]

    def overlooked(self, image, boxes, known):
        return [[] for _ in boxes]

    def of_pot(self, image, plants):
        nothing = Prediction(0.0, np.zeros((0, 2)), np.zeros(0), deviation=0, outlines=NO_LEAVES)
        return plants[0].prediction if plants else nothing

    def is_rival(self, other, main):
        return False

    def _plant(self, image, red):
        labels = image[..., 2] * (image[..., 0] == red)
        (top, left), (bottom, right) = np.percentile(np.argwhere(labels), [0, 100], 0).astype(int)
        leaves = [np.argwhere(labels == n + 1)[:, ::-1] for n in range(labels.max())]
        points = np.array([leaf.mean(axis=0) + 0.5 for leaf in leaves])
        made = Prediction(
            float(len(points) + self.hidden),
            points,
            np.full(len(points), 0.9),
            outlines=Outlines(labels[top : bottom + 1, left : right + 1], int(left), int(top)),
        )
        return FoundPlant(Circle(*points.mean(axis=0).tolist(), 20.0), 1.0, made)


def painted_model(hidden=0):
    """Its intervals reach one leaf either way."""
    weights = {"params": {"unused": np.zeros(1, np.float32)}}
    return Model(PaintedCounter(hidden=hidden), weights, Calibration(images=9, deviations=1))
