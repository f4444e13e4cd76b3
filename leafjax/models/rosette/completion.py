"""Before training, the starting model supplies what the labels lack: plants' places and masks."""

import dataclasses

from leafjax.data.dataset import CheckedSample, Dataset
from leafjax.errors import LeafjaxError
from leafjax.io.images import read_image
from leafjax.io.masks import encode_labels
from leafjax.iteration import in_threads
from leafjax.models.folder import load_model, start_folder


def completed(dataset: Dataset, start: str | None) -> Dataset:
    """With its own masks to keep to, fine-tuning on dots or counts leaves the outlines intact."""
    undotted = [sample for sample in dataset if sample.points is None]
    model = None if start is None else load_model(start_folder(start))
    if model is None or (search := model.counter.plant_search(model.variables)) is None:
        if not undotted:
            return dataset
        raise LeafjaxError(
            f"{undotted[0].name} has a count but no dots, so a trained model has to find its "
            "plant. Pass --config.train.start=rosette."
        )

    def complete(sample: CheckedSample) -> CheckedSample:
        needs_mask = model.counter.gives_outlines and sample.mask is None and sample.count
        if sample.points is not None and not needs_mask:
            return sample
        image = read_image(sample.file)
        if sample.points is None:
            (made,) = model.counter.predict(model.variables, [image])
            sample, outlines = dataclasses.replace(sample, circle=made.plant), made.outlines
        else:
            outlines = search.outlines_of(image, sample.points)
        if not needs_mask or outlines is None:
            return sample
        mask = encode_labels(outlines.in_photo(image.shape), image.shape)[1]
        return dataclasses.replace(sample, mask=mask)

    return list(in_threads(complete, dataset))
