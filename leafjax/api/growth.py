"""From a table of counts to growth rates."""

from pathlib import Path
from typing import NamedTuple

from leafjax.errors import LeafjaxError
from leafjax.io.files import PathLike
from leafjax.report.growth_page import GROWTH_FILES, write_growth
from leafjax.results.output_folder import open_output
from leafjax.series.dates import DateOrder
from leafjax.series.observations import read_series
from leafjax.series.rates import GroupGrowth, PlantGrowth, of_groups, of_plants


class Growth(NamedTuple):
    plants: list[PlantGrowth]
    groups: list[GroupGrowth]
    unit: str
    """Of time: day or frame."""


def growth(
    counts: PathLike,
    out: PathLike | None = None,
    *,
    metadata: PathLike | None = None,
    pattern: str | None = None,
    images: PathLike | None = None,
    date_order: DateOrder | None = None,
) -> Growth:
    """Fit each plant's count over time, from a counts.csv or the folder that holds one.

    Plant, time and group come from its own columns, a `metadata` table, a `pattern` of the file
    names such as "{plant}_{date}.jpg", or the EXIF of the photos in `images`.
    """
    table = Path(counts) / "counts.csv" if Path(counts).is_dir() else Path(counts)
    if date_order not in (None, "dmy", "mdy", "ymd"):
        raise LeafjaxError(f"The order of dates is dmy, mdy or ymd, not {date_order}.")
    observations, unit = read_series(
        table,
        metadata=None if metadata is None else Path(metadata),
        pattern=pattern,
        images=None if images is None else Path(images),
        date_order=date_order,
    )
    plants = of_plants(observations)
    groups = of_groups(plants)
    if out is not None:
        with open_output(Path(out), "growth", GROWTH_FILES) as folder:
            write_growth(folder.staging, plants, groups, unit)
            folder.publish({"unit": unit, "pattern": pattern, "date_order": date_order})
    return Growth(plants, groups, unit)
