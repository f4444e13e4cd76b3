"""Label Studio's full JSON export. A task's `predictions` and `drafts` are no labels."""

import cmath
import logging
import math
import re
import urllib.parse
from collections.abc import Iterator
from typing import Any

from leafjax.io.annotations.marks import Annotated, Mark, centre, dot, stated_size
from leafjax.io.images import IMAGE_SUFFIXES
from leafjax.io.names import UPLOAD_PREFIX
from leafjax.iteration import grouped

log = logging.getLogger(__name__)

_UPLOAD = re.compile(rf"/data/upload/(\d+/)?({UPLOAD_PREFIX.pattern})?")
Result = dict[str, Any]


def is_json(document: Any) -> bool:
    first = document[0] if isinstance(document, list) and document else None
    return isinstance(first, dict) and {"data", "annotations"} <= first.keys()


def read_json(document: list[dict[str, Any]]) -> Iterator[Annotated]:
    repeated = 0
    for task in document:
        done = [each for each in task["annotations"] if not each.get("was_cancelled")]
        # Several people's annotations of one image are alternatives, not parts.
        ranked = sorted(done, key=lambda each: bool(each.get("ground_truth")))
        repeated += len(done) > 1
        results = [r for r in (ranked[-1]["result"] if ranked else []) if _is_region(r)]
        if len({(r.get("to_name"), r.get("item_index")) for r in results if "to_name" in r}) > 1:
            raise ValueError("a task has regions on several images; give each image its own task")
        # A region, its label and each of its attributes are results with one id.
        regions = grouped((result.get("id", index), result) for index, result in enumerate(results))
        parents = {result.get("parentID") for result in results if _is_keypoint(result)}
        marks = [_mark(region, parents) for region in regions.values()]
        first, address = results[0] if results else {}, _address(task["data"])
        original = _UPLOAD.sub("", address)
        yield Annotated(
            address if UPLOAD_PREFIX.search(address) else original,
            marks,
            is_finished=bool(done),
            size=stated_size(first.get("original_width"), first.get("original_height")),
            original_name=original,
        )
    if repeated:
        log.warning(
            "%d images have several annotations. Took the ground truth, or else the last.", repeated
        )


def _is_region(result: Result) -> bool:
    value = result.get("value", {})
    if value.keys() & {"rle", "imageDataURL", "vertices"}:
        raise ValueError("it holds brush strokes or vectors; use key points, boxes or polygons")
    return "x" in value or "points" in value


def _is_keypoint(result: Result) -> bool:
    return not result["value"].keys() & {"points", "height", "radiusX"}


def _address(data: dict[str, Any]) -> str:
    texts = [value for value in data.values() if isinstance(value, str)]
    photos = [text for text in texts if any(suffix in text.lower() for suffix in IMAGE_SUFFIXES)]
    address = urllib.parse.urlsplit(data.get("image") or (photos or texts)[0])
    local = urllib.parse.parse_qs(address.query).get("d")
    return local[0] if local else urllib.parse.unquote(address.path)


def _mark(region: list[Result], parents: set[str | None]) -> Mark:
    values, first = [result["value"] for result in region], region[0]
    label = next((v[key][0] for v in values for key in v if key.endswith("labels") and v[key]), "")
    own = first.get("id") if first.get("id") in parents else None
    group = first.get("parentID") if _is_keypoint(first) else own
    return _position(first)._replace(label=label, group=group)


def _position(result: Result) -> Mark:
    value = result["value"]
    across, down = (result[f"original_{side}"] / 100 for side in ("width", "height"))
    if "points" in value:
        return centre([(x * across, y * down) for x, y in value["points"]])
    x, y = value["x"] * across, value["y"] * down
    if "height" not in value:
        return dot(x, y) if _is_keypoint(result) else centre([x, y])
    # A box turns about its top-left corner.
    turn = cmath.exp(1j * math.radians(value.get("rotation", 0)))
    middle = complex(value["width"] * across, value["height"] * down) / 2 * turn
    return centre([x + middle.real, y + middle.imag])
