"""The tables and the page that a count leaves."""

import collections
import statistics
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from leafjax.counting.flags import MEANINGS
from leafjax.counting.rows import Counted
from leafjax.data.tables import column_name
from leafjax.files import write_csv, write_whole
from leafjax.report.pages import render

FILES = ("counts.csv", "points.csv", "report.html")
_COLUMNS = ("image", "count", "low", "high", "detected", "flag")
_PLOT_COLUMNS = ("area_m2", "per_m2")
_MOST_BARS = 48


class Card(NamedTuple):
    row: Counted
    source: str | None = None
    """With the next two, as in `Picture`."""
    box: Sequence[float] = ()
    outline: str | None = None


def write_counts(out: Path, cards: Sequence[Card], run: Mapping[str, Any], **sections: Any) -> None:
    counts, points, report = (out / name for name in FILES)
    rows = [card.row for card in cards]
    place = ("row", "col") if run["tray"] else ("plot",) if run["plots"] else ()
    write_csv(counts, _count_rows(rows, _COLUMNS + place + (_PLOT_COLUMNS if run["plots"] else ())))
    write_csv(points, _point_rows(rows, place, fields=sections["fields"]))
    write_whole(report, _page(cards, run=run, **sections))


def _count_rows(rows: Sequence[Counted], columns: Sequence[str]) -> Iterator[Sequence[object]]:
    """A plot's attribute is renamed if it would pass for one of the table's own columns."""
    taken, names = {*columns, "row", "col"}, []
    for name in rows[0].attributes or ():
        while column_name(name) in map(column_name, taken):
            name = f"plot_{name}"
        taken.add(name)
        names.append(name)
    yield *columns, *names
    for row in rows:
        yield *(getattr(row, name) for name in columns), *(row.attributes or {}).values()


def _point_rows(
    rows: Sequence[Counted], place: Sequence[str], *, fields: bool
) -> Iterator[Sequence[object]]:
    areas = ["area"] if any(row.areas is not None for row in rows) else []
    has_pairs = fields and any(row.objects is not None for row in rows)
    yield "image", "x", "y", "score", *areas, *place, *(["objects"] if has_pairs else [])
    for row in rows:
        if row.points is None or row.scores is None:
            continue
        columns = [*row.points.round(2).T.tolist(), row.scores.astype(float).round(3).tolist()]
        if row.areas is not None:
            columns.append(row.areas.round(1).tolist())
        columns += [[getattr(row, name)] * len(row.points) for name in place]
        if has_pairs and row.objects is not None:
            columns.append(row.objects.tolist())
        yield from ((row.image, *values) for values in zip(*columns, strict=True))


def _page(cards: Sequence[Card], **given: Any) -> str:
    rows = [card.row for card in cards]
    counts = [row.count for row in rows if row.count is not None]
    raised = collections.Counter(flag for row in rows for flag in row.flags)
    gravity = {flag: rank for rank, flag in enumerate(MEANINGS)}
    return render(
        "counts.html",
        rows=rows,
        cards=sorted(
            cards,
            key=lambda card: min(map(gravity.__getitem__, card[0].flags), default=len(gravity)),
        ),
        **given,
        median=statistics.median(counts) if counts else None,
        bars=_bars(counts),
        flagged=sum(bool(row.flags) for row in rows),
        reasons=[(flag, raised[flag], MEANINGS[flag]) for flag in MEANINGS if raised[flag]],
    )


def _bars(counts: Sequence[int]) -> list[tuple[int, int]]:
    """A histogram, as the lowest count of each bar and its number of photos."""
    if not counts:
        return []
    least, step = min(counts), (max(counts) - min(counts)) // _MOST_BARS + 1
    heights = collections.Counter(count - (count - least) % step for count in counts)
    return [(start, heights[start]) for start in range(least, max(counts) + 1, step)]
