"""The trays' part of the report."""

import itertools
from collections.abc import Sequence

from leafjax.counting.rows import Counted

_MOST_TRAY_MAPS = 24


def tray_maps(rows: Sequence[Counted]) -> dict[str, list[list[Counted]]]:
    """The first few trays' pots, row by row."""
    pots = (row for row in rows if row.row is not None)
    trays = itertools.islice(itertools.groupby(pots, lambda pot: pot.image), _MOST_TRAY_MAPS)
    return {
        name: [list(line) for _, line in itertools.groupby(tray, lambda pot: pot.row)]
        for name, tray in trays
    }
