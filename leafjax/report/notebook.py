"""The rows of a count as Python returns them: a list that is also a table and a picture."""

import contextlib
import functools
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from leafjax.errors import LeafjaxError
from leafjax.io.photos import Photo, pixels_of
from leafjax.report.pages import render
from leafjax.report.pictures import data_address, picture
from leafjax.results.rows import CountRow, as_records

if TYPE_CHECKING:
    import pandas as pd

_MOST_SHOWN = 12


class Counts(list[CountRow]):
    """A list of rows. A notebook shows the first ones with their dots."""

    def __init__(
        self,
        rows: Iterable[CountRow] = (),
        photos: Mapping[str, Photo] = {},
        *,
        fields: bool = False,
    ) -> None:
        super().__init__(rows)
        # Only those that are shown, so that no array of a large batch is kept alive.
        self._photos = {row.image: photos[row.image] for row in self[:_MOST_SHOWN] if photos}
        self._fields = fields

    def to_frame(self) -> "pd.DataFrame":
        """With the columns of counts.csv and traits.csv."""
        import pandas as pd  # slow to import

        header, *lines = as_records(self)
        whole = dict.fromkeys(("count", "low", "high", "detected"), "Int64")
        return pd.DataFrame(lines, columns=header).astype(whole)

    def _repr_html_(self) -> str:
        photo_of = functools.lru_cache(1)(lambda name: pixels_of(self._photos[name]))
        cards = []
        for row in self[:_MOST_SHOWN]:
            source, box = None, tuple[float, ...]()
            with contextlib.suppress(LeafjaxError):  # its flag says so, or the file has gone
                if row.image in self._photos:
                    shown = picture(photo_of(row.image), row.points, row.flags, field=self._fields)
                    source, box = data_address(shown.jpeg, "jpeg"), shown.box
            cards.append((row, source, box))
        return render("notebook.html", cards=cards, rows=len(self), fields=self._fields)
