"""The page that a count leaves."""

import collections
import math
import statistics
from collections.abc import Sequence
from typing import Any, NamedTuple

from leafjax.models.flags import MEANINGS, by_gravity, gravity
from leafjax.report.pages import render
from leafjax.results.rows import CountRow, units_of

_MOST_BARS = 48


class Card(NamedTuple):
    row: CountRow
    source: str | None = None
    """With the rest, as in `Picture`."""
    box: Sequence[float] = ()
    outline: str | None = None
    drawing: str | None = None


def counts_page(cards: Sequence[Card], **given: Any) -> str:
    rows = [card.row for card in cards]
    counts = [row.count for row in rows if row.count is not None]
    units, areas = units_of(rows), [row.traits.area for row in rows if row.traits]
    raised = collections.Counter(flag for row in rows for flag in row.flags)
    return render(
        "counts.html",
        rows=rows,
        cards=sorted(cards, key=lambda card: min(map(gravity, card.row.flags), default=math.inf)),
        **given,
        median=statistics.median(counts) if counts else None,
        units=units,
        median_area=statistics.median(areas) if len(units) == 1 else None,
        bars=_bars(counts),
        flagged=sum(bool(row.flags) for row in rows),
        reasons=[(flag, raised[flag], MEANINGS.get(flag, "")) for flag in by_gravity(raised)],
    )


def _bars(counts: Sequence[int]) -> list[tuple[int, int]]:
    """A histogram, as the lowest count of each bar and its number of photos."""
    if not counts:
        return []
    least, step = min(counts), (max(counts) - min(counts)) // _MOST_BARS + 1
    heights = collections.Counter(count - (count - least) % step for count in counts)
    return [(start, heights[start]) for start in range(least, max(counts) + 1, step)]
