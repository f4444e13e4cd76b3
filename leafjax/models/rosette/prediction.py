"""Counting with the fused counter: find the plant, zoom to it, and count."""

import dataclasses
import functools
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from leafjax.data.geometry import (
    Affine,
    Circle,
    InputConfig,
    affine_between,
    moved,
    plant_around,
    resize,
)
from leafjax.io.arrays import OUTSIDE, Image, Points
from leafjax.iteration import in_chunks
from leafjax.models import flags
from leafjax.models.counter import FoundPlant
from leafjax.models.inference import Steps, apply_in_batches, batch_size, run_together
from leafjax.models.peaks import at, find_peaks
from leafjax.models.prediction import NO_LEAVES, Heatmap, Outlines, Prediction
from leafjax.models.rosette.closeups import (
    CloseUpConfig,
    closeup_of,
    from_closeup,
    plant_of_dots,
    view_of,
)
from leafjax.models.rosette.module import FINDER_STRIDE, HEATMAP_STRIDE, Fused
from leafjax.models.rosette.outlines import MAPS, leaf_outlines
from leafjax.models.rosette.thresholds import Thresholds
from leafjax.nn.backbones import Variables

_WANTED = ("plant_logits", "log_radius", "count", "deviation", "heatmap", "novelty", *MAPS)
_MOST_RIVALS_CHECKED = 3
_TRAY_THUMBNAIL_SIDES = (192, 448, 1024)
"""The finder knows radii of about 3 to 60 pixels, so seedlings and grown plants need their own."""
_FINDER_RADII = (2.5, 60.0)


class Detection(NamedTuple):
    """A place that the finder takes for a plant."""

    circle: Circle
    score: float


class _Look(NamedTuple):
    """What a close-up of such a place shows."""

    circle: Circle
    score: float
    prediction: Prediction
    maps: dict[str, np.ndarray]


@dataclasses.dataclass(frozen=True)
class Search:
    module: Fused
    variables: Variables
    thumbnail_side: int
    closeup: CloseUpConfig
    thresholds: Thresholds

    def count_photos(self, images: Sequence[Image]) -> list[Prediction]:
        """The leaves of the plant that each photo is of."""
        return self._run(map(self._count_photo, images))

    def outlines_of(self, image: Image, points: Points) -> Outlines | None:
        if not self.module.has_outlines:
            return None
        plant = plant_of_dots(points, image.shape) or Circle(0, 0, 1)
        closeups = [closeup_of(image, plant, self.closeup)]
        (maps,) = apply_in_batches(
            self.module, self.variables, closeups, wanted=_WANTED, method="count"
        )
        return self._outlines(maps, plant, points, image)

    def all_plants(self, image: Image, most: int) -> list[FoundPlant]:
        longest, limits, seen = max(image.shape), self.thresholds, []
        for side in _TRAY_THUMBNAIL_SIDES:
            if side == _TRAY_THUMBNAIL_SIDES[0] or side < 1.5 * longest:
                low, high = (radius * longest / side for radius in _FINDER_RADII)
                (found,) = self._run([self._detect(image, side)])
                seen += [each for each in found if low < each.circle.radius < high]
        kept: list[Detection] = []
        for new, score in sorted(seen, key=lambda detection: -detection.score):
            gaps = (_distance(new, old) / max(old.radius, new.radius) for old, _ in kept)
            if score > limits.likely_plant and all(gap > limits.same_plant_in_tray for gap in gaps):
                kept.append(Detection(new, score))
        plants = in_chunks(self._run, (self._count(image, d) for d in kept[:most]), batch_size())
        sure = (plant for plant in plants if self._evidence(plant) >= limits.strong_evidence)
        return [self._settled(plant, image, keeps_heatmap=False) for plant in sure]

    def overlooked(
        self, image: Image, boxes: Sequence[Sequence[float]], known: Sequence[FoundPlant]
    ) -> list[list[FoundPlant]]:
        def search(x: float, y: float, width: float, height: float) -> Steps[list[FoundPlant]]:
            pot, left, top = _cut(image, x, y, width, height)
            if not pot.size:
                return []
            seen = yield from self._detect(pot, self.thumbnail_side)
            (inside, score), *_ = self._ranked(pot, seen)
            circle = inside._replace(x=inside.x + left, y=inside.y + top)
            if any(_distance(circle, other) < other.radius for other, *_ in known):
                return []  # a neighbour's leaves
            plant = yield from self._count(image, Detection(circle, score))
            is_plant = self._evidence(plant) >= self.thresholds.least_evidence
            return [self._settled(plant, image, keeps_heatmap=False)] if is_plant else []

        return self._run(search(*box) for box in boxes)

    def of_pot(self, image: Image, plants: Sequence[FoundPlant]) -> Prediction:
        if not plants:
            nothing = np.zeros((0, 2))
            outlines = NO_LEAVES if self.module.has_outlines else None
            return Prediction(0.0, nothing, np.zeros(0), deviation=0.0, outlines=outlines)
        main = max(plants, key=lambda each: each.score * each.circle.radius)
        has_rival = any(self.is_rival(p.circle, main.circle) for p in plants if p is not main)
        return self._flagged(main, image, has_rival=has_rival)

    def is_rival(self, other: Circle, main: Circle) -> bool:
        return other.radius > self.thresholds.least_rival_size * main.radius

    def _run[T](self, tasks: Iterable[Steps[T]]) -> list[T]:
        return run_together(self.module, self.variables, list(tasks), _WANTED)

    def _count_photo(self, image: Image) -> Steps[Prediction]:
        limits, looks, searches = self.thresholds, [], []
        for zoom, least in (1, limits.least_evidence), (limits.closer_look, limits.strong_evidence):
            searches.append((yield from self._detect(image, round(zoom * self.thumbnail_side))))
            main, *rivals = self._ranked(image, searches[-1])
            plant = yield from self._count(image, main)
            if self._evidence(plant) >= least:
                return (yield from self._among(image, plant, rivals))
            looks.append(plant)
        # A dim plant may rank below bright clutter.
        likely = (d for d in searches[0] if d.score > limits.likely_plant)
        others = [d for d in likely if d.circle != looks[0].circle]
        for other in others[: limits.second_guesses]:
            plant = yield from self._count(image, other)
            if self._evidence(plant) >= limits.strong_evidence:
                rivals = [d for d in others if d != other and self.is_rival(d.circle, other.circle)]
                return (yield from self._among(image, plant, rivals))
        # The interval reaches up to what the counter thought it saw.
        first = looks[0].prediction
        nothing = dataclasses.replace(first, estimate=0.0, deviation=max(first.estimate, 0.0))
        return self._settled(looks[0]._replace(prediction=nothing), image).prediction

    def _among(self, image: Image, plant: _Look, rivals: Sequence[Detection]) -> Steps[Prediction]:
        if own := (yield from self._one_of_a_pair(image, plant)):
            return self._flagged(self._settled(own, image), image, has_rival=True)
        found = self._settled(plant, image)
        for rival in rivals[:_MOST_RIVALS_CHECKED]:
            look = yield from self._look(image, rival)
            if self._evidence(look) >= self.thresholds.strong_evidence:
                return self._flagged(found, image, has_rival=True)
        return self._flagged(found, image, has_rival=False)

    def _one_of_a_pair(self, image: Image, plant: _Look) -> Steps[_Look | None]:
        """From afar two plants that touch pass for one. If they are two, the more prominent."""
        limits, both = self.thresholds, plant.circle
        reach = limits.pair_reach * both.radius
        if plant.score >= limits.single_plant or 2 * reach >= max(image.shape):
            return None
        near, left, top = _cut(image, both.x - reach, both.y - reach, 2 * reach, 2 * reach)
        seen = (yield from self._detect(near, self.thumbnail_side)) if near.size else []
        seen = [Detection(Circle(x + left, y + top, r), score) for (x, y, r), score in seen]
        inside = [each for each in seen if _distance(each.circle, both) < both.radius]
        pair = self._ranked(image, [each for each in inside if each.score >= limits.sure_plant])[:2]
        if len(pair) < 2:
            return None
        looks = []
        for each in pair:
            looks.append((yield from self._look(image, each)))
            if self._evidence(looks[-1]) < limits.pair_evidence:
                return None
        return looks[0]

    def _detect(self, image: Image, side: int) -> Steps[list[Detection]]:
        """What may be a plant in a thumbnail with this side, surest first."""
        canvas, affine = _thumbnail(image, side)
        outputs = yield "find", canvas
        peaks, scores = find_peaks(np.exp(-np.logaddexp(0, -outputs["plant_logits"])))
        radii = np.exp(at(outputs["log_radius"], peaks), dtype=float)
        circles = np.column_stack([moved(peaks * FINDER_STRIDE, affine), radii * affine[0, 0]])
        found: list[Detection] = []
        for new, score in zip(map(Circle._make, circles.tolist()), scores.tolist(), strict=True):
            if all(_distance(new, c) > self.thresholds.same_plant * c.radius for c, _ in found):
                found.append(Detection(new, score))
        return found

    def _ranked(self, image: Image, seen: Sequence[Detection]) -> list[Detection]:
        """The plant that the photo is of, and then its likely rivals."""
        (height, width), limits = image.shape[:2], self.thresholds

        def prominence(each: Detection) -> float:
            off_centre = math.dist(each.circle[:2], (width / 2, height / 2)) / max(height, width)
            return each.score * each.circle.radius**0.5 * math.exp(-8 * off_centre**2)

        middle = Detection(Circle(width / 2, height / 2, min(height, width) / 3), 0.0)
        sure = [each for each in seen if each.score >= limits.sure_plant]
        main = max(sure or seen, key=prominence, default=middle)
        others = (each for each in seen if each is not main and each.score > limits.likely_plant)
        return [main, *(each for each in others if self.is_rival(each.circle, main.circle))]

    def _count(self, image: Image, seen: Detection) -> Steps[_Look]:
        """The place need only be roughly right."""
        plant = circle, score, made, _ = yield from self._look(image, seen)
        if made.count <= 2 or made.points is None or not (own := plant_around(made.points)):
            return plant
        off_centre = _distance(own, circle) / own.radius
        if max(off_centre, abs(math.log(own.radius / circle.radius))) < self.thresholds.worst_aim:
            return plant
        again = yield from self._look(image, Detection(own, score))
        return again._replace(circle=circle)

    def _look(self, image: Image, seen: Detection) -> Steps[_Look]:
        outputs = yield "count", closeup_of(image, seen.circle, self.closeup)
        peaks, scores = find_peaks(outputs["heatmap"])
        peaks = from_closeup(peaks * HEATMAP_STRIDE, seen.circle.affine(), self.closeup)
        view = functools.partial(view_of, seen.circle, self.closeup)
        made = Prediction(
            estimate=float(outputs["count"]),
            peaks=np.clip(peaks, 0, [image.shape[1::-1]]),
            scores=scores,
            deviation=float(outputs["deviation"]),
            novelty=float(outputs["novelty"]),
            plant=seen.circle,
            heatmap=Heatmap(outputs["heatmap"].astype(np.float16), HEATMAP_STRIDE, view),
        )
        return _Look(*seen, made, outputs)

    def _evidence(self, look: _Look) -> float:
        """Moss or a label may fool the finder, give a leaf or get an outline, but seldom all."""
        made, limits, gain = look.prediction, self.thresholds, 0.0
        assert made.scores is not None
        if not made.count or (made.count <= 2 and look.score < limits.seedling_score):
            return 0.0
        if (logits := look.maps.get("foreground")) is not None:
            sureness = float(logits[logits > 0].mean()) if logits.max() > 0 else 0.0
            gain = min(
                limits.outline_weight * (sureness - limits.neutral_outline),
                limits.most_outline_gain,
            )
        if gain < 0 and made.count > limits.few_leaves:
            gain *= limits.few_leaves / made.count
        return look.score + float(made.scores[:2].sum()) / 2 + gain

    def _flagged(self, plant: FoundPlant, image: Image, *, has_rival: bool) -> Prediction:
        """With the flags that the plant's place in the photo calls for."""
        circle, _, made = plant
        assert made.peaks is not None
        centre = circle.centre[None]
        tips = centre + self.thresholds.leaf_tip * (made.peaks[: made.count] - centre)
        heart = centre + self.thresholds.heart * circle.radius * np.array([[-1], [1]])
        marks = np.concatenate([tips, heart])
        is_outside = len(tips) and ((marks < 0) | (marks > [image.shape[1::-1]])).any()
        contact = _frame_contact(made.outlines, image.shape) if made.outlines else 0
        is_cut_off = is_outside or contact > self.thresholds.frame_contact * circle.radius
        reasons = {flags.SEVERAL: has_rival, flags.CUT_OFF: is_cut_off}
        return made.flagged(*filter(reasons.get, reasons))

    def _outlines(
        self, maps: dict[str, np.ndarray], plant: Circle, points: Points, image: Image
    ) -> Outlines:
        maps = maps | {"foreground": maps["foreground"] - self.thresholds.edge_logit}
        return leaf_outlines(maps, plant, self.closeup, points, image.shape)

    def _settled(self, look: _Look, image: Image, *, keeps_heatmap: bool = True) -> FoundPlant:
        """With its leaves chosen among the peaks, and outlined."""
        made = look.prediction.without_peaks_below(self.thresholds.least_peak)
        if made.novelty > (self.thresholds.novelty_limit or math.inf):
            made = made.flagged(flags.UNFAMILIAR)
        made = made if keeps_heatmap else made.without_maps()
        if self.module.has_outlines:
            assert made.plant is not None and made.points is not None
            outlines = self._outlines(look.maps, made.plant, made.points, image)
            made = dataclasses.replace(made, outlines=outlines)
        return FoundPlant(look.circle, look.score, made)


def _thumbnail(image: Image, side: int) -> tuple[Image, Affine]:
    """In the middle of a square, and the way back to the image's pixels."""
    small = resize(image, InputConfig(short_side=side, long_side=side))
    top, left = ((side - length) // 2 for length in small.shape[:2])
    canvas = np.full((side, side, 3), OUTSIDE, np.uint8)
    canvas[top : top + small.shape[0], left : left + small.shape[1]] = small
    linear = np.eye(2) * max(image.shape[:2]) / side
    return canvas, affine_between(np.array([left, top]), np.zeros(2), linear)


def _cut(image: Image, x: float, y: float, width: float, height: float) -> tuple[Image, int, int]:
    """What the photo has of a box, with its left and top."""
    left, top, right, bottom = (max(0, int(edge)) for edge in (x, y, x + width, y + height))
    return image[top:bottom, left:right], left, top


def _distance(a: Circle, b: Circle) -> float:
    return math.dist(a[:2], b[:2])


def _frame_contact(outlines: Outlines, shape: tuple[int, ...]) -> int:
    """How many of the plant's pixels lie on the photo's edge."""
    labels, left, top = outlines
    rows = np.isin(top + np.arange(labels.shape[0]), (0, shape[0] - 1))
    columns = np.isin(left + np.arange(labels.shape[1]), (0, shape[1] - 1))
    return int(np.count_nonzero(labels[rows]) + np.count_nonzero(labels[:, columns]))
