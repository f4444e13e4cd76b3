"""The chosen class becomes a model: fitted again at its own scale, with its splitting."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np

from leafjax.models.autocount import colour_classes, feature_classes
from leafjax.models.autocount.choice import CLEAR_LOSS, Candidate
from leafjax.models.autocount.colour_probe import respond
from leafjax.models.autocount.counter import AutoCount
from leafjax.models.autocount.feature_classes import FeatureCandidate
from leafjax.models.autocount.objective import ON_ITS_OWN, Splitting, best_splitting
from leafjax.models.autocount.prediction import feature_scale, instances
from leafjax.models.autocount.sampling import sample_scales
from leafjax.models.autocount.splitting import sizes
from leafjax.models.autocount.thresholds import FOR_FEATURES, ColourClass
from leafjax.models.counter import Model, Readers
from leafjax.models.familiarity import Familiarity
from leafjax.nn.backbones import Variables

_COLOUR_SPLITTINGS = (Splitting(0.12, 0.15), Splitting(0.25, 0.2), Splitting(0.5, 0.25))
_FEATURE_SPLITTINGS = (Splitting(0.35, 0.12), Splitting(0.5, 0.2))
"""Less smoothing would split such a class at the borders of its cells."""
_WORST_CREEP = 3
_FEWEST_FOR_A_CHOICE = 20
_SPARSE_SHARE = 0.4
"""Of the folder's mean density."""
_FEATURE_PARTS = ("backbone", "probe")


def settle(
    model: Model, chosen: Candidate, frozen: Variables | None, images: Readers
) -> tuple[Model, Candidate]:
    counter, organs, source = model.counter, chosen.organs, chosen.source
    assert isinstance(counter, AutoCount)
    options: Sequence[Splitting]
    if isinstance(source, FeatureCandidate):
        assert counter.backbone and frozen
        scale = feature_scale(organs.radius, counter.thresholds)
        for sample in sample_scales(images, [scale], feature_classes.SETTLING_TILES, ()):
            level = feature_classes.level_of(counter.backbone, frozen, sample)
            again = feature_classes.settled(source, level)
            if again is None or (again.terms.loss(ON_ITS_OWN) > _WORST_CREEP * CLEAR_LOSS):
                counter = counter.model_copy(update={"doubt": "it is unclear at its own scale"})
            source = again or source
        sample, maps = source.level.sample, source.level.responses(source.probe)
        organs, radius = organs.override({"radius": source.radius}), source.terms.radius
        counter, options = counter.with_thresholds(**FOR_FEATURES), _FEATURE_SPLITTINGS
    else:
        assert isinstance(organs, ColourClass)
        organs, sample = colour_classes.settled(organs, images, counter.thresholds)
        maps = [respond(organs.probe, tile) for tile in sample.tiles]
        radius, options = organs.radius * sample.scale, _COLOUR_SPLITTINGS

    smoothing, least_area = best_splitting(maps, radius, options, counter.thresholds)
    counter = counter.with_thresholds(least_area=least_area)
    areas = np.concatenate(
        [sizes(instances(m, radius, smoothing, counter.thresholds).labels) for m in maps]
    )
    if len(areas) < _FEWEST_FOR_A_CHOICE and not counter.is_guided:
        counter = counter.model_copy(update={"doubt": "it has too few objects to be sure of"})
    if len(areas):
        counter = counter.with_thresholds(usual_area=np.median(areas) / (math.pi * radius**2))
    chosen = chosen._replace(organs=organs.override({"smoothing": smoothing}), source=source)
    model = with_class(
        model, counter.model_copy(update={"organs": chosen.organs}), [chosen], frozen
    )

    # Features can miss organs that look new, while what has none of a colour is surely bare.
    megapixels = sum(tile[..., 0].size for tile in sample.tiles) / sample.scale**2 / 1e6
    density = 0 if isinstance(organs, ColourClass) else _SPARSE_SHARE * len(areas) / megapixels
    return dataclasses.replace(model, familiarity=Familiarity.of(sample.tiles, density)), chosen


def with_class(
    model: Model, counter: AutoCount, chosen: Sequence[Candidate], frozen: Variables | None
) -> Model:
    """With the weights that the chosen class needs, if there is one."""
    params = dict(model.variables["params"])
    if chosen and frozen and isinstance(source := chosen[0].source, FeatureCandidate):
        params |= frozen["params"] | {"probe": source.probe._asdict()}
    return dataclasses.replace(
        model, counter=counter, variables=model.variables | {"params": params}
    )


def without_features(variables: Variables) -> Variables:
    own = {name: part for name, part in variables["params"].items() if name not in _FEATURE_PARTS}
    return variables | {"params": own}
