"""One pass over all images before any work starts."""

import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from leafjax.data.identity import Fingerprint, fingerprint
from leafjax.data.images import read_image
from leafjax.data.sample import Points, Sample
from leafjax.errors import LeafjaxError, raise_if_any

log = logging.getLogger(__name__)

_DECODING_THREADS = 4


def check_samples(samples: Sequence[Sample]) -> dict[Sample, Fingerprint]:
    """Refuse unreadable images and stray points, and warn of counts that differ from their dots."""
    with ThreadPoolExecutor(_DECODING_THREADS) as pool:
        results = list(pool.map(_inspect, samples))
    dotted_sets = {s.set_name for s in samples if s.points is not None and len(s.points)}
    for sample in samples:
        dots = 0 if sample.points is None else len(sample.points)
        if sample.count not in (None, dots) and sample.set_name in dotted_sets:
            log.warning(
                "%s: the count is %d but its dots number %d", sample.name, sample.count, dots
            )
    raise_if_any([result for result in results if isinstance(result, str)], "the data")
    return {s: r for s, r in zip(samples, results, strict=True) if isinstance(r, Fingerprint)}


def _inspect(sample: Sample) -> Fingerprint | str:
    """The image's fingerprint, or what is wrong with it."""
    try:
        photo = fingerprint(sample.name, read_image(sample.file))
    except LeafjaxError as error:
        return f"{sample.name}: {error}"
    return stray_points(sample.name, sample.points, photo.width, photo.height) or photo


def stray_points(name: str, points: Points | None, width: int, height: int) -> str | None:
    """A message, if any point lies outside its image."""
    if points is None:
        return None
    outside = ((points < 0) | (points > [[width, height]])).any(axis=1)
    if not outside.any():
        return None
    x, y = points[outside][0]
    return (
        f"{name}: {outside.sum()} of its points lie outside the {width} x {height} image, "
        f"such as ({x:g}, {y:g})"
    )
