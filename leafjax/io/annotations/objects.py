"""From marks to objects: the wanted classes, and one mark for all the parts of an object."""

import collections
import logging
from collections.abc import Sequence

from leafjax.errors import LeafjaxError
from leafjax.io.annotations.marks import Annotated, Mark, joined
from leafjax.iteration import grouped

log = logging.getLogger(__name__)

_MOST_CLASSES_NAMED = 12


class AbsentClassError(LeafjaxError):
    """No mark has the class that was asked for."""


class NoClassesError(AbsentClassError):
    """A class was asked of labels that have none."""


def objects_of(
    entries: Sequence[Annotated], only_class: str | None, *, may_lack_class: bool = False
) -> list[list[Mark]]:
    """For each entry. Shapes of a class that has keypoints are counted as dots."""
    chosen = [each.marks for each in entries]
    if only_class is not None and any(chosen):
        chosen = _of_class(chosen, only_class, may_lack_class)
    groups = list(map(_groups, chosen))
    with_keypoints = {
        mark.label
        for each in groups
        for parts in each
        if len(parts) > 1 and any(part.is_dot for part in parts)
        for mark in parts
        if not mark.is_dot
    }
    objects = [
        [
            mark._replace(is_dot=True) if mark.label in with_keypoints else mark
            for parts in each
            for mark in _objects(parts, entry.image, each_dot=only_class is not None)
        ]
        for entry, each in zip(entries, groups, strict=True)
    ]
    numbers = collections.Counter(mark.label for each in objects for mark in each)
    if only_class is None and len(numbers) > 1:
        log.warning("Pooled %d classes: %s. --class picks one.", len(numbers), _listed(numbers))
    return objects


def _of_class(images: list[list[Mark]], name: str, may_lack_class: bool) -> list[list[Mark]]:
    numbers = collections.Counter(mark.label for marks in images for mark in marks)
    if numbers.keys() == {""}:
        raise NoClassesError(f"There is no class {name}: the labels name no classes.")
    labels = {name} & numbers.keys() or {n for n in numbers if n.casefold() == name.casefold()}
    chosen = [
        [mark for mark in marks if (mark.label in labels if labels else name in mark.other_names)]
        for marks in images
    ]
    if not any(chosen) and not may_lack_class:
        raise AbsentClassError(f"There is no class {name}. The classes are: {_listed(numbers)}.")
    return chosen


def _listed(numbers: collections.Counter[str]) -> str:
    common = numbers.most_common(_MOST_CLASSES_NAMED)
    return ", ".join(f"{name or '(none)'} ({number})" for name, number in common)


def _groups(marks: Sequence[Mark]) -> list[list[Mark]]:
    keys = (index if mark.group is None else (mark.group,) for index, mark in enumerate(marks))
    return list(grouped(zip(keys, marks, strict=True)).values())


def _objects(parts: list[Mark], image: str, *, each_dot: bool) -> list[Mark]:
    """An object lies at its lone dot, or else at the centre of its shapes or of its dots."""
    if len(parts) == 1:
        return parts
    dots, shapes = ([part for part in parts if part.is_dot == kind] for kind in (True, False))
    labels = collections.Counter(dot.label for dot in dots)
    # The keypoints of one object differ in name, or share the name of its outline.
    outlined = {shape.label for shape in shapes}
    if repeated := [label for label in labels if labels[label] > 1 and label not in outlined]:
        if each_dot:
            return dots
        raise LeafjaxError(
            f"{image} has a group with several dots of the class {repeated[0]!r}, which may be one "
            f"object or several. Give --class {repeated[0]!r} to count each dot, or name an "
            "object's keypoints differently."
        )
    whole = joined(shapes or dots)
    return [whole._replace(x=dots[0].x, y=dots[0].y) if len(dots) == 1 else whole]
