"""Samples to and from TensorFlow Datasets records. TensorFlow itself is not needed."""

import hashlib
import io
import os
import runpy
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow_datasets as tfds

from leafjax.data.dataset import Sample
from leafjax.errors import LeafjaxError
from leafjax.io.images import encode_png, read_image

_UNKNOWN = -1


class SampleBuilder(tfds.core.GeneratorBasedBuilder):
    """The base of the builders in datasets/: ArrayRecord files of `to_record`'s records."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**{"file_format": "array_record", **options})

    def _info(self) -> tfds.core.DatasetInfo:
        features = {
            "name": tfds.features.Text(),
            "image": tfds.features.Image(),
            "set": tfds.features.Text(),
            "count": tfds.features.Scalar(np.int64, doc="-1 if unknown"),
            "dotted": tfds.features.Scalar(np.bool_, doc="whether the points are known"),
            "points": tfds.features.Tensor(shape=(None, 2), dtype=np.float32, doc="x, y in pixels"),
            "mask": tfds.features.Text(doc="a PNG file of leaf labels, or empty"),
            "plant_side": tfds.features.Scalar(np.float32, doc="-1 if there is no mask"),
            "plant": tfds.features.Text(doc="empty if unknown"),
            "fold": tfds.features.Scalar(np.int64, doc="-1 if unknown"),
        }
        return tfds.core.DatasetInfo(
            builder=self,
            description=self.__doc__,
            features=tfds.features.FeaturesDict(features),
            supervised_keys=("image", "count"),
        )


def to_record(sample: Sample) -> dict[str, Any]:
    return {
        "name": sample.name,
        "image": io.BytesIO(encode_png(read_image(sample.file))),
        "set": sample.set_name,
        "count": _UNKNOWN if sample.count is None else sample.count,
        "dotted": sample.points is not None,
        "points": np.array([] if sample.points is None else sample.points, "f").reshape(-1, 2),
        "mask": sample.mask.read_bytes() if isinstance(sample.mask, Path) else sample.mask or b"",
        "plant_side": sample.plant_side or _UNKNOWN,
        "plant": sample.plant or "",
        "fold": _UNKNOWN if sample.fold is None else sample.fold,
    }


def read_builder(file: Path, download: Path | None) -> list[Sample]:
    """Prepare the `Builder` in `file`, once, and read all its splits."""
    if not file.is_file():
        raise LeafjaxError(f"There is no TFDS builder {file}.")
    with tfds.core.registered.skip_registration():  # a name may be registered only once
        builder_class = runpy.run_path(str(file))["Builder"]
    if bool(builder_class.MANUAL_DOWNLOAD_INSTRUCTIONS) != (download is not None):
        raise LeafjaxError(f"{file} {'takes no' if download else 'needs a'} data folder.")
    builder = builder_class(data_dir=_cache(file, download))
    builder.download_and_prepare(download_config=tfds.download.DownloadConfig(manual_dir=download))
    sources = builder.as_data_source(decoders={"image": tfds.decode.SkipDecoding()})
    samples = [_to_sample(record, split) for split, source in sources.items() for record in source]
    return sorted(samples, key=lambda sample: sample.name)


def _to_sample(record: dict[str, Any], split: str) -> Sample:
    return Sample(
        name=record["name"].decode(),
        file=record["image"],
        set_name=record["set"].decode(),
        count=None if record["count"] == _UNKNOWN else int(record["count"]),
        points=record["points"].reshape(-1, 2).astype(float) if record["dotted"] else None,
        mask=record["mask"] or None,
        plant_side=None if record["plant_side"] == _UNKNOWN else float(record["plant_side"]),
        plant=record["plant"].decode() or None,
        fold=None if record["fold"] == _UNKNOWN else int(record["fold"]),
        split=str(split),
    )


def _cache(file: Path, download: Path | None) -> Path:
    """TFDS knows a dataset by name alone, so changed inputs need a folder of their own."""
    digest = hashlib.sha256(file.read_bytes() + Path(__file__).read_bytes())
    for path in sorted(download.resolve().rglob("*")) if download else []:
        if path.is_file():
            digest.update(repr((path, path.stat().st_size, path.stat().st_mtime_ns)).encode())
    root = Path(os.environ.get("TFDS_DATA_DIR", "~/tensorflow_datasets")).expanduser()
    return root / "leafjax" / digest.hexdigest()[:16]
