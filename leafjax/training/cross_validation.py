"""Training a counter that validates itself on its own photos."""

import random

from leafjax.data.dataset import Dataset
from leafjax.errors import LeafjaxError
from leafjax.evaluation.metrics import Result
from leafjax.models.counter import CrossValidated, Model
from leafjax.nn.backbones import Variables
from leafjax.training.verdict import judged

_PRIOR_PHOTOS = 8
"""A few photos say less about the errors on others than such a counter's own deviations do."""


def dotted(dataset: Dataset) -> Dataset:
    """Empty if no photo has a dot."""
    known = [s for s in dataset if s.points is not None and (len(s.points) or not s.count)]
    return known if any(len(sample.dots) for sample in known) else []


def cross_validate(
    counter: CrossValidated, dataset: Dataset, start: Variables, first: Dataset = ()
) -> tuple[Model, list[Result]]:
    """Where not all photos validate, those of `first` do, and then others at random."""
    if not (dataset := dotted(dataset)):
        raise LeafjaxError(f"The counter {counter.name} needs dots, and the data has only counts.")
    shuffled = random.Random(0).sample(list(dataset), len(dataset))
    chosen = set(
        sorted(shuffled, key=set(first).__contains__, reverse=True)[: counter.most_validated]
    )
    validation = [sample for sample in dataset if sample in chosen]
    return judged(*counter.fit(dataset, validation, start), dataset, validation, _PRIOR_PHOTOS)
