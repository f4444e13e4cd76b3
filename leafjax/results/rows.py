"""The rows of a count, and the tables and the map that they are written to."""

import dataclasses
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from leafjax.errors import LeafjaxError
from leafjax.io.arrays import Points
from leafjax.io.corrections import Corners
from leafjax.io.files import write_csv, write_whole
from leafjax.io.run_record import COUNTS, POINTS, REGIONS, TRAITS
from leafjax.io.tables import Row, column_name
from leafjax.models.prediction import Prediction
from leafjax.results.traits import LeafSizes, Traits

_COLUMNS = ("image", "count", "low", "high", "detected", "flag")
_PLOT_COLUMNS = ("area_m2", "per_m2")


@dataclasses.dataclass(frozen=True)
class CountRow:
    """None means that a value is unknown or does not apply, never 0."""

    image: str
    prediction: Prediction
    row: int | None = None
    """With `col`, the pot's place in a tray, from 1 at the top left."""
    col: int | None = None
    plot: str | None = None
    area_m2: float | None = None
    """Of the plot, as far as the raster has data."""
    attributes: dict[str, object] | None = dataclasses.field(default=None, repr=False)
    """The plot's own, from its file."""
    error: str | None = None
    """Why the photo could not be read or counted."""
    traits: Traits | None = None
    """Of the whole plant, if the model outlines leaves."""
    sizes: LeafSizes | None = dataclasses.field(default=None, repr=False)
    outline: Corners = dataclasses.field(default=(), repr=False)
    """Of the pot or plot."""
    checked: str = ""
    """`yes`, or `excluded` and why, if the user has checked it."""

    low = property(lambda self: self.prediction.low, doc="With `high`, the 90% interval.")
    high = property(lambda self: self.prediction.high)
    flags = property(lambda self: self.prediction.flags)
    points = property(lambda self: self.prediction.points)
    scores = property(lambda self: self.prediction.point_scores)
    areas = property(lambda self: self.sizes.areas if self.sizes else self.prediction.areas)
    lengths = property(lambda self: self.sizes.lengths if self.sizes else None)

    @property
    def count(self) -> int | None:
        return None if self.prediction.withheld else self.prediction.count

    @property
    def objects(self) -> np.ndarray | None:
        """How many each point stands for: 2 for a pair that the model could not part."""
        made = self.prediction
        return None if made.objects is None else made.objects[made.detections]

    @property
    def pairs(self) -> Points | None:
        return None if (objects := self.objects) is None else self.points[objects > 1]

    @property
    def detected(self) -> int | None:
        return None if self.points is None else len(self.points)

    @property
    def per_m2(self) -> float | None:
        if self.count is None or not self.area_m2:
            return None
        return float(f"{self.count / self.area_m2:.5g}")

    @property
    def flag(self) -> str:
        return "; ".join(self.flags)


def write_tables(
    out: Path, rows: Sequence[CountRow], place: Sequence[str], *, fields: bool, outlined: bool
) -> None:
    """`place` names the columns that tell a photo's rows apart."""
    write_csv(out / COUNTS, _count_rows(rows, _columns(place)))
    write_csv(out / POINTS, _point_rows(rows, place, fields=fields, outlined=outlined))
    if outlined:
        write_csv(out / TRAITS, _trait_rows(rows, place))
    if place:
        outlines = [np.round(row.outline, 1).tolist() for row in rows]
        write_whole(out / REGIONS, json.dumps({"outlines": outlines}))


def as_tables(rows: object) -> tuple[list[Row], list[Row]]:
    """Rows of `count` as if they had been written to counts.csv and traits.csv and read again."""
    if not isinstance(rows, Sequence) or not all(isinstance(row, CountRow) for row in rows):
        raise LeafjaxError("Expected a table of counts, or the rows that leafjax.count returns.")
    if not rows:
        return [], []
    place = _place(rows)
    traits = _as_read(_trait_rows(rows, place)) if any(row.traits for row in rows) else []
    return _as_read(_count_rows(rows, _columns(place))), traits


def as_records(rows: Sequence[CountRow]) -> list[Sequence[object]]:
    """The header and lines of counts.csv, each with those of traits.csv beside it."""
    place = _place(rows)
    counts = list(_count_rows(rows, _columns(place)))
    if not any(row.traits for row in rows):
        return counts
    pairs = zip(counts, _trait_rows(rows, ()), strict=True)
    return [(*count, *traits[1 : 1 + len(Traits._fields)]) for count, traits in pairs]


def _place(rows: Sequence[CountRow]) -> tuple[str, ...]:
    if any(row.row for row in rows):
        return "row", "col"
    return ("plot",) if rows and rows[0].plot else ()


def units_of(rows: Iterable[CountRow]) -> list[str]:
    """Of their traits. There are two if only some of the photos state a resolution."""
    return sorted({row.traits.unit for row in rows if row.traits})


def _as_read(table: Iterable[Sequence[object]]) -> list[Row]:
    names, *lines = table
    headers = {column_name(str(name)): str(name) for name in names}
    texts = (["" if cell is None else str(cell) for cell in line] for line in lines)
    return [Row(own[0], dict(zip(headers, own, strict=True)), ".", headers) for own in texts]


def _columns(place: Sequence[str]) -> tuple[str, ...]:
    return *_COLUMNS, *place, *(_PLOT_COLUMNS if "plot" in place else ())


def _count_rows(rows: Sequence[CountRow], columns: Sequence[str]) -> Iterator[Sequence[object]]:
    """A plot's attribute is renamed if it would pass for one of the table's own columns."""
    taken, names = {*columns, "row", "col", "checked"}, []
    for name in (rows and rows[0].attributes) or ():
        while column_name(name) in map(column_name, taken):
            name = f"plot_{name}"
        taken.add(name)
        names.append(name)
    last = _checked(rows)
    yield *columns, *names, *last
    for row in rows:
        attributes = (row.attributes or {}).values()
        yield *(getattr(row, name) for name in columns), *attributes, *[row.checked] * len(last)


def _checked(rows: Sequence[CountRow]) -> list[str]:
    """The last column of each table, once there is something to put in it."""
    return ["checked"] * any(row.checked for row in rows)


def _trait_rows(rows: Sequence[CountRow], place: Sequence[str]) -> Iterator[Sequence[object]]:
    keys, unknown = ("image", *place), [None] * len(Traits._fields)
    yield *keys, *Traits._fields, *(last := _checked(rows))
    for row in rows:
        traits = row.traits or unknown
        yield *(getattr(row, name) for name in keys), *traits, *[row.checked] * len(last)


def _point_rows(
    rows: Sequence[CountRow], place: Sequence[str], *, fields: bool, outlined: bool
) -> Iterator[Sequence[object]]:
    areas = ["area"] if any(row.prediction.areas is not None for row in rows) else []
    has_pairs = fields and any(row.objects is not None for row in rows)
    sizes = ["area", "length", "unit"] if outlined else []
    objects, last = ["objects"] * has_pairs, _checked(rows)
    yield "image", "x", "y", "score", *areas, *place, *objects, *sizes, *last
    for row in rows:
        if row.points is None or row.scores is None:
            continue
        columns = [*row.points.round(2).T.tolist(), row.scores.astype(float).round(3).tolist()]
        if areas:
            own = row.prediction.areas
            columns.append([None] * len(row.points) if own is None else own.round(1).tolist())
        columns += [[getattr(row, name)] * len(row.points) for name in place]
        if has_pairs:
            columns.append([1] * len(row.points) if row.objects is None else row.objects.tolist())
        if outlined and row.sizes and row.traits:
            columns += [*(each.tolist() for each in row.sizes), [row.traits.unit] * len(row.points)]
        columns += [[row.checked] * len(row.points)] * len(last)
        yield from ((row.image, *values) for values in zip(*columns, strict=True))


def points_geojson(
    rows: Sequence[CountRow], to_map: Callable[[Points], Points], system: str | None
) -> str:
    """In longitude and latitude, as the standard asks, unless there is a local `system`."""
    features = [
        {
            "type": "Feature",
            "properties": {"plot": row.plot, "score": round(score, 3)},
            "geometry": {"type": "Point", "coordinates": place},
        }
        for row in rows
        if row.detected
        for place, score in zip(
            to_map(row.points).round(9).tolist(), row.scores.tolist(), strict=True
        )
    ]
    named = {} if system is None else {"crs": {"type": "name", "properties": {"name": system}}}
    return json.dumps({"type": "FeatureCollection", **named, "features": features})
