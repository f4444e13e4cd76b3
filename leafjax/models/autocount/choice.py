"""The default procedure's choice among the classes of both kinds, and its doubts."""

import functools
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from leafjax.models.autocount import objective
from leafjax.models.autocount.colour_probe import respond
from leafjax.models.autocount.feature_classes import FeatureCandidate, Level
from leafjax.models.autocount.objective import Terms
from leafjax.models.autocount.sampling import TileSample, mosaic
from leafjax.models.autocount.thresholds import ColourClass, FeatureClass, MeasuredClass

FIRST_FEATURE_LABEL = 32
"""The self-trained network's classes come before."""
_COLOUR_ALLOWANCE = 3
"""Single pixels are noisier than cells of features, so the same organs have a higher loss."""
CLEAR_LOSS, _WORST_LOSS = 2.9, 6.5
"""On their own, that is without the term for cover."""
_CLOSE_RIVAL = 1.3
_SAME_OBJECTS, _OTHER_OBJECTS = 0.5, 0.3
_MOST_SHOWN = 8
_BLENDS_IN = "its objects do not stand out from the rest"


class Candidate(NamedTuple):
    organs: MeasuredClass
    terms: Terms | None
    source: FeatureCandidate | TileSample
    """A class of features, or the tiles on which a class of colour was found."""

    def loss(self, powers: dict[str, float] = objective.POWERS) -> float:
        allowance = _COLOUR_ALLOWANCE if isinstance(self.organs, ColourClass) else 1
        return math.inf if self.terms is None else self.terms.loss(powers) / allowance


def of_colour(organs: ColourClass, sample: TileSample) -> Candidate:
    maps = [cv2.GaussianBlur(respond(organs.probe, tile), (0, 0), 1) for tile in sample.tiles]
    return _judged(Candidate(organs, objective.measure(mosaic(maps)), sample))


def of_features(found: Iterable[FeatureCandidate]) -> list[Candidate]:
    """They are labelled in the order of their losses."""
    ordered = enumerate(sorted(found, key=lambda each: each.terms.loss()), FIRST_FEATURE_LABEL)
    return [
        _judged(Candidate(FeatureClass(label=label, radius=each.radius), each.terms, each))
        for label, each in ordered
    ]


def _judged(candidate: Candidate) -> Candidate:
    if candidate.organs.doubt or candidate.loss(objective.ON_ITS_OWN) <= _WORST_LOSS:
        return candidate
    return candidate._replace(organs=candidate.organs.override({"doubt": _BLENDS_IN}))


def ranked(candidates: Iterable[Candidate]) -> list[Candidate]:
    """The most organ-like first. A class of colour goes before features of the same objects,
    because it has finer edges and needs no network."""
    order = sorted(candidates, key=lambda each: (bool(each.organs.doubt), each.loss()))
    for index, other in enumerate(order):
        is_colour = isinstance(other.organs, ColourClass) and not other.organs.doubt
        if is_colour and overlaps(order[0], other)[0] >= _SAME_OBJECTS:
            return [other, *order[:index], *order[index + 1 :]]
    return order


def doubt_of_choice(order: Sequence[Candidate]) -> str | None:
    """Why the first is no clear choice, though it passes for organs."""
    same = [each for each in order[:2] if overlaps(order[0], each)[0] >= _SAME_OBJECTS] or order[:1]
    if min(each.loss(objective.ON_ITS_OWN) for each in same) > CLEAR_LOSS:
        return "its objects stand out only weakly"
    reach = _CLOSE_RIVAL * min(each.loss() for each in same)
    for other in order[1:]:
        is_close = not other.organs.doubt and other.loss() < reach
        if is_close and overlaps(order[0], other)[1] < _OTHER_OBJECTS:
            return f"class {other.organs.label} looks as much like organs"
    return None


def distinct(order: Sequence[Candidate]) -> list[Candidate]:
    """The first few, without those that only repeat an earlier one of their kind."""
    kept: list[Candidate] = []
    for each in order:
        same_kind = (other for other in kept if type(other.organs) is type(each.organs))
        if all(overlaps(other, each)[0] < _SAME_OBJECTS for other in same_kind):
            kept.append(each)
        if len(kept) == _MOST_SHOWN:
            break
    return kept


def overlaps(first: Candidate, second: Candidate) -> tuple[float, float]:
    """What they share, over their union and over the smaller of them."""
    sources = (first.source, second.source)
    place = next((s.level for s in sources if isinstance(s, FeatureCandidate)), None)
    one, other = (_members(each, place) for each in (first, second))
    both, sizes = np.sum(one & other), (one.sum(), other.sum())
    return both / max(sum(sizes) - both, 1), both / max(min(sizes), 1)


def _members(candidate: Candidate, level: Level | None) -> np.ndarray:
    if isinstance(candidate.source, FeatureCandidate):
        assert level is not None
        return level.cells.members(candidate.source.probe)[:, 0]
    assert isinstance(candidate.organs, ColourClass)
    response = functools.partial(respond, candidate.organs.probe)
    if level is not None:
        return level.members_by(response)
    return response(np.vstack(candidate.source.tiles)) > 0.5
