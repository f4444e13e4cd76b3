"""Each plant's rows in order of time, as `growth` would tell them."""

from pathlib import Path

from leafjax.io.run_record import COUNTS
from leafjax.reviewing.rows import row_id

Days = list[tuple[str, float]]
"""Each row's id and time."""


def days_by_row(results: Path, pattern: str | None, metadata: Path | None) -> dict[str, Days]:
    if pattern is None and metadata is None:
        return {}
    from leafjax.series.observations import by_plant, read_series  # slow to import

    series = read_series(
        results / COUNTS,
        [],
        metadata=metadata,
        pattern=pattern,
        images=None,
        date_order=None,
        trait="count",
        group_by=(),
        sown=None,
    )
    plants = (
        [(row_id(o.image, o.pot, o.plot), o.time) for o in own]
        for own in by_plant(series.observations)
    )
    in_order = (sorted(days, key=lambda day: day[1]) for days in plants)
    return {name: days for days in in_order for name, _ in days}
