"""From counts and traits to growth rates, and the comparison of groups."""

import datetime
from collections.abc import Sequence
from pathlib import Path

from leafjax.errors import LeafjaxError
from leafjax.io.corrections import read_corrections
from leafjax.io.files import PathLike
from leafjax.io.run_record import read_record
from leafjax.report.growth_page import GROWTH_FILES, photo_links, write_growth
from leafjax.results.output_folder import open_output
from leafjax.results.rows import CountRow, as_tables
from leafjax.series.analysis import Growth
from leafjax.series.dates import DateOrder
from leafjax.series.observations import read_series
from leafjax.series.rates import of_groups, of_plants
from leafjax.series.traits import Trait


def growth(
    counts: PathLike | Sequence[CountRow],
    out: PathLike | None = None,
    *,
    metadata: PathLike | None = None,
    pattern: str | None = None,
    images: PathLike | None = None,
    date_order: DateOrder | None = None,
    trait: str = "count",
    group_by: str | Sequence[str] = (),
    sown: str | datetime.date | None = None,
) -> Growth:
    """Fit each plant's `trait` over time, from a counts.csv, its folder or what `count` returns.

    Plant, time and group come from its own columns, a `metadata` table, a `pattern` of the file
    names such as "{plant}_{date}.jpg", or the EXIF of the photos in `images`. `group_by` names the
    columns that make the groups. The date `sown` is day 0.
    """
    if date_order not in (None, "dmy", "mdy", "ymd"):
        raise LeafjaxError(f"The order of dates is dmy, mdy or ymd, not {date_order}.")
    file = None if isinstance(counts, Sequence) and not isinstance(counts, str) else Path(counts)
    file = file / "counts.csv" if file and file.is_dir() else file
    if (
        file
        and (record := read_record(file.parent))
        and len(read_corrections(file.parent)) > record.corrections
    ):
        raise LeafjaxError(
            f"{file} lacks the latest corrections. Run leafjax review {file.parent} to add them."
        )
    photos = None if images is None else Path(images)
    factors = [group_by] if isinstance(group_by, str) else group_by
    table, measured = ([], []) if file else as_tables(counts)
    series = read_series(
        file or table,
        measured,
        metadata=None if metadata is None else Path(metadata),
        pattern=pattern,
        images=photos,
        date_order=date_order,
        trait=trait,
        group_by=factors,
        sown=None if sown is None else str(sown),
    )

    def fitted(own: Trait) -> Growth:
        plants = of_plants(series.observations, own)
        return Growth(plants, of_groups(plants), series.unit)

    wanted = fitted(series.traits[0])
    if out is not None:
        with open_output(Path(out), "growth", GROWTH_FILES) as folder:
            others = [each for each in map(fitted, series.traits[1:]) if each.groups]
            write_growth(folder.staging, wanted, others, photo_links(Path(out), file, photos))
            settings = {"pattern": pattern, "date_order": date_order, "group_by": list(factors)}
            facts = {"unit": series.unit, "trait": wanted.trait.name, "sown": sown and str(sown)}
            folder.publish(facts | settings)
    return wanted
