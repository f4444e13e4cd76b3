"""Counting photos, several batches at a time."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from tqdm import tqdm

from leafjax.errors import LeafjaxError
from leafjax.io.masks import encode_labels
from leafjax.iteration import in_chunks
from leafjax.jobs.measuring import Counted, Measuring, corrected
from leafjax.jobs.output import Output
from leafjax.models import flags
from leafjax.models.counter import Model
from leafjax.models.inference import batch_size
from leafjax.models.predict import Decoded, decode, predict_decoded, within_memory
from leafjax.models.prediction import Prediction
from leafjax.report.pictures import picture
from leafjax.results.rows import CountRow

log = logging.getLogger(__name__)


def count_photos(
    output: Output, model: Model, measuring: Measuring, *, zoom: float | None = None
) -> None:
    def finished(name: str, photo: Decoded, made: Prediction) -> Counted:
        image, check = photo.image, output.check_of(name)
        made = corrected(model, image, made, check)
        measured = measuring.measure(*photo, made, is_checked=bool(check))
        if output.folder is None:
            return measured.counted()
        made, labels = measured.prediction, made.labels
        if measuring.masks and made.outlines and not made.withheld:
            labels = made.outlines.in_photo(image.shape)
        shown = picture(
            image,
            made.points,
            made.flags,
            field=model.counter.counts_fields,
            outlines=made.outlines,
            leaves=measured.leaves,
        )
        return measured.counted(
            shown, None if labels is None else encode_labels(labels, image.shape)
        )

    def work(batch: Mapping[str, Decoded]) -> Iterator[Counted]:
        photos = [Decoded(image, measuring.ground(stated)) for image, stated in batch.values()]
        return map(finished, batch, photos, predict_decoded(model, photos, zoom))

    is_scaled = zoom is not None or measuring.resolution is not None
    needs_ground = not is_scaled and bool(model.counter.ground_resolution)
    digests = {name: output.digest_as_checked(name) for name in output.photos}
    for name, outcome in each_photo(output, digests, Counted, work, batch_size(), needs_ground):
        if isinstance(outcome, CountRow):
            output.add(outcome, None)
            continue
        output.add(outcome.row(name), outcome.picture)
        output.add_mask(name, outcome.mask)


def each_photo[T](
    output: Output,
    digests: Mapping[str, bytes],
    kind: type[T],
    work: Callable[[Mapping[str, Decoded]], Iterable[T]],
    at_a_time: int = 1,
    needs_ground: bool = False,
) -> Iterator[tuple[str, T | CountRow]]:
    """What `work` gives for each named photo, or gave in an earlier run for the same digest.

    A photo that fails gives its flagged row.
    """

    def failed(name: str, flag: str, error: Exception) -> CountRow:
        reason = str(error) if isinstance(error, LeafjaxError) else "it needs too much memory"
        if isinstance(photo := output.photos[name], os.PathLike):
            reason = reason.replace(os.fspath(photo), name)  # reports name no one's folders
        return CountRow(name, Prediction.without_count(flag), error=reason)

    def attempt(batch: Mapping[str, Decoded]) -> list[T | CountRow]:
        try:
            return list(map(output.keep, (digests[name] for name in batch), work(batch)))
        except (LeafjaxError, MemoryError) as error:
            if len(batch) == 1:
                return [failed(next(iter(batch)), flags.UNSUITABLE, error)]
        return [attempt({name: photo})[0] for name, photo in batch.items()]

    def outcomes(names: list[str]) -> Iterable[Any]:
        known: dict[str, Any] = {name: output.recall(kind, digests[name]) for name in names}

        def decoded() -> Iterator[tuple[str, Decoded]]:
            for name in (name for name in names if known[name] is None):
                try:
                    yield name, decode(output.photos[name], needs_ground=needs_ground)
                except (LeafjaxError, MemoryError) as error:
                    if isinstance(output.photos[name], np.ndarray):
                        raise
                    known[name] = failed(name, flags.UNREADABLE, error)

        for batch in map(dict, within_memory(decoded())):
            known.update(zip(batch, attempt(batch), strict=True))
        return known.values()

    done = zip(digests, in_chunks(outcomes, digests, at_a_time), strict=True)
    for name, outcome in tqdm(done, total=len(digests), unit="photo", disable=None, leave=False):
        if isinstance(outcome, CountRow):
            reason = outcome.error or ""
            log.warning("%s", reason if name in reason else f"{name}: {reason}")
        output.tell_progress()
        yield name, outcome
