"""Training, validation and test parts that share no plant and no photo."""

import collections
import logging
from collections.abc import Hashable
from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field, PositiveInt
from scipy.cluster.hierarchy import DisjointSet

from leafjax.data.dataset import CheckedSample, Dataset
from leafjax.data.fingerprints import Photos
from leafjax.data.loading import choose_sets
from leafjax.errors import LeafjaxError
from leafjax.iteration import grouped
from leafjax.settings import Settings

log = logging.getLogger(__name__)

Group = list[CheckedSample]


class SplitConfig(Settings, frozen=True):
    by: Literal["plant", "image"] = "plant"
    """`image` is the paper's random split: it ignores the plant and fold columns."""
    folds: int = Field(default=4, ge=2)
    """Used where the data has no fold column."""
    validation_share: float = Field(default=0.25, gt=0, lt=1)
    validation_sets: tuple[str, ...] = ()
    """The sets that the share is taken from, such as those that people labelled. Empty is all."""
    train_size: PositiveInt | None = None
    """Train on only this many images. A smaller choice is part of every larger one."""
    seed: int = Field(default=0, ge=0)


class Split(NamedTuple):
    train: list[CheckedSample]
    validation: list[CheckedSample]
    test: list[CheckedSample]
    unused: list[CheckedSample]
    """What `train_size` leaves over. It shows the training plants, so it is not held out."""


def assign_folds(dataset: Dataset, config: SplitConfig) -> dict[CheckedSample, int]:
    """The fold of every sample that is not marked `test`. The data's own folds are kept."""
    groups = _groups([sample for sample in dataset if sample.split != "test"], config)
    folds = {s: s.fold for group in groups for s in group if s.fold is not None}
    if config.by == "image":
        folds = {}
    numbers = sorted(set(folds.values())) or list(range(config.folds))
    # Dealing set by set, each group to the emptiest fold, puts every set in every fold.
    sizes: collections.Counter[Hashable] = collections.Counter()
    for group in groups:
        set_name = group[0].set_name
        given = sorted({folds[sample] for sample in group if sample in folds})
        if len(given) > 1:
            log.warning("%s: the same plant or photo is in the folds %s", group[0].name, given)
        fold = min(given or numbers, key=lambda k: (sizes[set_name, k], sizes[k]))
        sizes.update([fold, (set_name, fold)] * len(group))
        for sample in group:
            folds.setdefault(sample, fold)
    return folds


def make_split(dataset: Dataset, config: SplitConfig, fold: int | None) -> Split:
    """Hold out one fold, if any, and the samples marked `test`; validate on part of the rest."""
    test = [sample for sample in dataset if sample.split == "test"]
    if fold is not None:
        folds = assign_folds(dataset, config)
        if fold not in folds.values():
            raise LeafjaxError(
                f"There is no fold {fold}; the data has {sorted({*folds.values()})}."
            )
        test += [sample for sample in dataset if folds.get(sample) == fold]
    held_out = set(test)
    rest = [sample for sample in dataset if sample not in held_out]

    validation = [sample for sample in rest if sample.split == "validation"]
    if not validation:
        sets = choose_sets({sample.set_name for sample in rest}, config.validation_sets)
        offered = [sample for sample in rest if sample.set_name in sets]
        groups = _groups(offered, config)
        if len(groups) == 1:
            groups = _groups(offered, config.override({"by": "image"}))
            if len(groups) == 1 < len(rest):
                raise LeafjaxError(
                    f"The {len(rest)} images are copies of one photo, so none can validate. "
                    "Label another photo."
                )
            log.warning("Only one plant is left to train on, so validation uses its images too")
        wanted = min(max(1, round(config.validation_share * len(groups))), len(groups) - 1)
        picks = ((np.arange(wanted) + 0.5) * len(groups) / max(wanted, 1)).astype(int)
        validation = [sample for index in picks for sample in groups[index]]
    held_out.update(validation)
    train = [sample for sample in dataset if sample not in held_out]
    if not train or not validation:
        raise LeafjaxError(f"Too few images are left to train and validate on: {len(rest)}.")

    size = config.train_size or len(train)
    if size > len(train):
        raise LeafjaxError(f"Cannot train on {size} images: the split leaves {len(train)}.")
    train = [train[index] for index in np.random.default_rng(config.seed).permutation(len(train))]
    return Split(train[:size], validation, test, train[size:])


def _groups(dataset: Dataset, config: SplitConfig) -> list[Group]:
    """Samples that must stay together, in a random order within each set."""
    linked, earlier = DisjointSet(dataset), Photos([])
    first: dict[Hashable, CheckedSample] = {}
    for sample in dataset:
        photo = sample.fingerprint
        keys: list[Hashable] = [(earlier.original_of(photo) or photo).digest, photo.digest]
        if config.by == "plant" and sample.plant is not None:
            keys.append((sample.set_name.lower(), sample.plant.lower()))
        for key in keys:
            linked.merge(sample, first.setdefault(key, sample))
        earlier.add(photo)
    groups = list(grouped((linked[sample], sample) for sample in dataset).values())
    order = np.random.default_rng(config.seed).permutation(len(groups))
    return sorted((groups[index] for index in order), key=lambda group: group[0].set_name)
