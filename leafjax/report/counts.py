"""The tables and the page that a count leaves."""

import collections
import itertools
import statistics
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from leafjax.counting.flags import MEANINGS
from leafjax.counting.rows import Counted
from leafjax.files import write_csv, write_whole
from leafjax.report.pictures import Picture

FILES = ("counts.csv", "points.csv", "report.html")
_COLUMNS = ("image", "count", "low", "high", "detected", "flag")
_MOST_BARS = 48
_MOST_TRAY_MAPS = 24


def write_counts(
    out: Path,
    rows: Sequence[Counted],
    pictures: Sequence[Picture | None],
    run: Mapping[str, Any],
    **sections: Any,
) -> None:
    counts, points, report = (out / name for name in FILES)
    place = ("row", "col") if run["tray"] else ()
    columns = _COLUMNS + place
    write_csv(counts, [columns, *([getattr(row, name) for name in columns] for row in rows)])
    write_csv(points, _point_rows(rows, place))
    write_whole(report, _page(rows, pictures, run=run, **sections))


def _point_rows(rows: Sequence[Counted], place: Sequence[str]) -> Iterator[Sequence[object]]:
    has_areas = any(row.areas is not None for row in rows)
    yield "image", "x", "y", "score", *(["area"] if has_areas else []), *place
    for row in rows:
        if row.points is not None and row.scores is not None:
            areas = [] if row.areas is None else [row.areas.round(1)]
            where = [getattr(row, name) for name in place]
            columns = [row.points.round(2), row.scores.astype(float).round(3), *areas]
            yield from (
                (row.image, *values, *where) for values in np.column_stack(columns).tolist()
            )


def _page(rows: Sequence[Counted], pictures: Sequence[Picture | None], **given: Any) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("leafjax.report"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.filters["dots"] = _dots
    counts = [row.count for row in rows if row.count is not None]
    raised = collections.Counter(flag for row in rows for flag in row.flags)
    gravity = {flag: rank for rank, flag in enumerate(MEANINGS)}
    return templates.get_template("counts.html").render(
        rows=rows,
        cards=sorted(
            zip(rows, pictures, strict=True),
            key=lambda card: min(map(gravity.__getitem__, card[0].flags), default=len(gravity)),
        ),
        trays=_tray_maps(rows),
        **given,
        median=statistics.median(counts) if counts else None,
        bars=_bars(counts),
        flagged=sum(bool(row.flags) for row in rows),
        reasons=[(flag, raised[flag], MEANINGS[flag]) for flag in MEANINGS if raised[flag]],
    )


def _tray_maps(rows: Sequence[Counted]) -> dict[str, list[list[Counted]]]:
    """The first few trays' pots, row by row."""
    pots = (row for row in rows if row.row is not None)
    trays = itertools.islice(itertools.groupby(pots, lambda pot: pot.image), _MOST_TRAY_MAPS)
    return {
        name: [list(line) for _, line in itertools.groupby(tray, lambda pot: pot.row)]
        for name, tray in trays
    }


def _dots(row: Counted) -> str:
    """One SVG path for all points: an element for each would slow a page of thousands."""
    points = [] if row.points is None else row.points.tolist()
    return "".join(f"M{x:.1f} {y:.1f}h0" for x, y in points)


def _bars(counts: Sequence[int]) -> list[tuple[int, int]]:
    """A histogram, as the lowest count of each bar and its number of photos."""
    if not counts:
        return []
    least, step = min(counts), (max(counts) - min(counts)) // _MOST_BARS + 1
    heights = collections.Counter(count - (count - least) % step for count in counts)
    return [(start, heights[start]) for start in range(least, max(counts) + 1, step)]
