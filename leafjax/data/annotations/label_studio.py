"""Label Studio's full JSON export."""

import cmath
import math
import re
import urllib.parse
from collections.abc import Iterator
from typing import Any

from leafjax.data.annotations.marks import Annotated, Mark, centre, dot

_UPLOAD = re.compile(r"/data/upload/(\d+/)?([0-9a-f]{8}-)?")


def is_json(document: Any) -> bool:
    first = document[0] if isinstance(document, list) and document else None
    return isinstance(first, dict) and {"data", "annotations"} <= first.keys()


def read_json(document: list[dict[str, Any]]) -> Iterator[Annotated]:
    for task in document:
        done = [each for each in task["annotations"] if not each.get("was_cancelled")]
        # Several people's annotations of one image are alternatives, not parts.
        ranked = sorted(done, key=lambda each: bool(each.get("ground_truth")))
        results = ranked[-1]["result"] if ranked else []
        # A region and its label may be two results with one id.
        regions = {
            r.get("id", index): r
            for index, r in enumerate(results)
            if "original_width" in r and _is_region(r["value"])
        }
        yield Annotated(_image(task["data"]), list(map(_mark, regions.values())), bool(done))


def _is_region(value: dict[str, Any]) -> bool:
    if "rle" in value:
        raise ValueError("it holds brush strokes, which have no centre; use key points or boxes")
    return "x" in value or "points" in value


def _image(data: dict[str, Any]) -> str:
    address = urllib.parse.urlsplit(data.get("image") or next(iter(data.values())))
    local = urllib.parse.parse_qs(address.query).get("d")
    return local[0] if local else _UPLOAD.sub("", urllib.parse.unquote(address.path))


def _mark(result: dict[str, Any]) -> Mark:
    value, (across, down) = (
        result["value"],
        (result[f"original_{n}"] / 100 for n in ("width", "height")),
    )
    label = next((value[key][0] for key in value if key.endswith("labels") and value[key]), "")
    if "points" in value:
        return centre([(x * across, y * down) for x, y in value["points"]], label)
    x, y = value["x"] * across, value["y"] * down
    if "height" not in value:  # a key point, or an ellipse's centre
        return centre([x, y], label) if "radiusX" in value else dot(x, y, label)
    # A box turns about its top-left corner.
    turn = cmath.exp(1j * math.radians(value.get("rotation", 0)))
    middle = complex(value["width"] * across, value["height"] * down) / 2 * turn
    return centre([x + middle.real, y + middle.imag], label)
