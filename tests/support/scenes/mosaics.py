"""Generated field photos with their dots, and orthomosaics with their plots."""

from pathlib import Path

import numpy as np
import PIL.Image

from leafjax.io.arrays import Image
from leafjax.io.files import write_csv, write_json

from scenes.fields import Crop, generate_field

CRS, WEST, NORTH = "EPSG:32632", 500_000.0, 5_400_000.0


def write_fields(folder: Path, crop: Crop, number: int, shape: tuple[int, int]) -> None:
    (folder / "images").mkdir(parents=True)
    rows: list[tuple[object, ...]] = [("image", "x", "y")]
    for index in range(number):
        image, points = generate_field(crop, index, shape)
        PIL.Image.fromarray(image).save(folder / "images" / f"{index}.png", compress_level=1)
        rows += [(f"{index}.png", x, y) for x, y in points.round(2).tolist() or [("", "")]]
    write_csv(folder / "points.csv", rows)


def write_mosaic(
    folder: Path, plot: Image, grid: tuple[int, int], *, metres: float = 0.01, **profile: object
) -> None:
    """`field.tif` of (rows, columns) copies of one plot, and their outlines in `plots.geojson`."""
    import rasterio  # the geo extra

    (height, width), (rows, columns) = plot.shape[:2], grid
    folder.mkdir(parents=True, exist_ok=True)
    transform = rasterio.Affine(metres, 0, WEST, 0, -metres, NORTH)
    size = {"height": rows * height, "width": columns * width, "count": 3, "dtype": "uint8"}
    strip = np.tile(plot.transpose(2, 0, 1), columns)
    with rasterio.open(
        folder / "field.tif", "w", crs=CRS, transform=transform, **size, **profile
    ) as file:
        for row in range(rows):
            file.write(strip, window=((row * height, (row + 1) * height), (0, columns * width)))

    def feature(row: int, column: int) -> dict[str, object]:
        corners = [(0, 0), (0, 1), (1, 1), (1, 0), (0, 0)]
        ring = [
            (WEST + (column + x) * width * metres, NORTH - (row + y) * height * metres)
            for x, y in corners
        ]
        return {
            "type": "Feature",
            "properties": {"plot_id": f"P{row * columns + column + 1}", "row": row + 1},
            "geometry": {"type": "Polygon", "coordinates": [ring]},
        }

    system = {"type": "name", "properties": {"name": CRS}}
    features = [feature(*place) for place in np.ndindex(grid)]
    collection = {"type": "FeatureCollection", "crs": system, "features": features}
    write_json(folder / "plots.geojson", collection)
