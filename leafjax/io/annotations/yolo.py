"""YOLO's boxes, polygons, oriented boxes and poses: one text file for each image."""

import re
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from leafjax.io.annotations.marks import Annotated, centre
from leafjax.io.tables import read_text

_LINE = re.compile(r"\d+(\.\d*e\+\d+|\.0*)?(\s+-?[\d.]+(e[-+]?\d+)?){4,}", re.IGNORECASE)
_DECIMAL_COMMA = re.compile(r"(?<=\d),(?=\d)")
_CVAT_FOLDER = re.compile(r"obj_.+_data")
_MOST_FRACTION = 1.5
_BOX_MARGIN = 1.2


class Description(NamedTuple):
    """What a dataset states of its rows."""

    names: dict[int, str]
    pose_values: int | None = None
    """The numbers after the box: 0 for a dataset with no poses, None if that is not stated."""


def is_text(text: str) -> bool:
    first, *_ = text.strip().splitlines() or [""]
    return not first or bool(_LINE.fullmatch(_DECIMAL_COMMA.sub(".", first.strip())))


def describe(folder: Path) -> Description:
    """From the nearest `data.yaml`, `obj.names` or `classes.txt` of the labels in `folder`."""
    above = [folder, *folder.parents]
    tops = (n for n, f in enumerate(above[:4]) if f.name == "labels" or _is_cvats(f))
    for home in above[: next(tops, -1) + 3]:
        files = [*home.glob("data.yaml")] or sorted([*home.glob("*.yaml"), *home.glob("*.yml")])
        if stated := [each for each in map(_read_yaml, files) if each is not None]:
            if any(each != stated[0] for each in stated):
                raise ValueError(f"the YAML files in {home} disagree; name the right one data.yaml")
            return stated[0]
        for file in (home / "obj.names", home / "classes.txt"):
            if file.is_file():
                return Description(dict(enumerate(map(str.strip, read_text(file).splitlines()))))
    return Description({})


def read(text: str, path: Path, description: Description) -> Annotated:
    text = _DECIMAL_COMMA.sub(".", text)
    # Ultralytics, too, reads a repeated line once.
    once = dict.fromkeys(tuple(line.split()) for line in text.splitlines() if line.strip())
    lines = [np.array(line, float) for line in once]
    rows = [line[1:] for line in lines]
    if not description.pose_values and all(map(_is_tracked, rows)):
        rows = [row[:-1] for row in rows]
    if any(len(row) < 4 or row[:4].max() > _MOST_FRACTION for row in rows):
        raise ValueError("a line is not a class and four or more fractions")
    pose_values = description.pose_values or _pose_values(rows, description.pose_values == 0)
    marks, scored = [], []
    for line, row in zip(lines, rows, strict=True):
        is_box = pose_values or len(row) < 6
        used = 4 + pose_values if is_box else len(row) // 2 * 2
        if len(row) - used not in (0, 1):
            raise ValueError(f"a line has {len(row)} values, which does not fit kpt_shape")
        if not is_box and row[:used].max() > _MOST_FRACTION:
            raise ValueError("a line is no polygon; for poses, state kpt_shape in data.yaml")
        number = int(line[0])
        place = row[:2] if is_box else row[:used]
        if pose_values in (2, 3) and row[4:used].all():  # its one keypoint, if that is labelled
            place = row[4:6]
        mark = centre(place, description.names.get(number, str(number)))
        marks.append(mark._replace(other_names=(str(number),)))
        scored.append(len(row) > used and 0 < row[-1] < 1)
    return Annotated(
        path.stem,
        marks,
        # CVAT writes a file for a photo that nobody opened too.
        is_finished=not any(map(_is_cvats, path.parents)),
        unit="fraction",
        is_predicted=any(scored),
    )


def _is_tracked(row: np.ndarray) -> bool:
    """Whether it is a box, its confidence and the number of its track."""
    return bool(len(row) == 6 and 0 < row[4] < 1 and row[5] >= 1 and row[5] % 1 == 0)


def _is_cvats(folder: Path) -> bool:
    return bool(_CVAT_FOLDER.fullmatch(folder.name))


def _read_yaml(file: Path) -> Description | None:
    import yaml

    try:
        # Every value stays text, so that a class named `no` is not read as false.
        document = yaml.load(read_text(file), yaml.BaseLoader)
    except yaml.YAMLError as error:
        if file.name != "data.yaml":
            return None
        raise ValueError(f"{file} is no valid YAML") from error
    if not isinstance(document, dict) or not document.keys() & {"names", "kpt_shape"}:
        return None
    names = document.get("names") or []
    numbered = names.items() if isinstance(names, dict) else enumerate(names)
    keypoints, values = map(int, document.get("kpt_shape") or (0, 0))
    return Description({int(number): name for number, name in numbered}, keypoints * values)


def _pose_values(rows: list[np.ndarray], none_stated: bool) -> int:
    """How many values are keypoints, where the rows themselves show it."""
    if len({len(row) for row in rows}) != 1 or len(rows[0]) < 6:
        return 0
    table = np.stack(rows)
    rest = table.shape[1] - 4
    layouts = [(n, each) for n in (rest, rest - 1) for each in (3, 2) if n and n % each == 0]
    poses = [n for n, each in layouts if _are_poses(table[:, : 4 + n], each)]
    corners = table[:, : table.shape[1] // 2 * 2].reshape(len(table), -1, 2)
    # Read as a polygon, a pose has its box's width and height for a far-off second corner.
    others = np.delete(corners, 1, axis=1)
    gaps = np.linalg.norm(others - corners[:, 1:2], axis=-1).min(axis=1)
    has_spikes = np.mean(gaps > 1.5 * np.linalg.norm(np.ptp(others, axis=1), axis=-1)) > 0.5
    if poses and (has_spikes or table.max() > _MOST_FRACTION):
        return poses[0]
    if none_stated or not (poses or has_spikes) or all(map(_is_plain_outline, corners)):
        return 0
    raise ValueError(
        "its lines may be poses or polygons; put a data.yaml beside the labels folder, with "
        "`names`, and with `kpt_shape` if they are poses"
    )


def _are_poses(table: np.ndarray, values_each: int) -> bool:
    """Whether the keypoints have visibility flags, or all lie in their row's box."""
    keypoints = table[:, 4:].reshape(len(table), -1, values_each)
    if keypoints[..., :2].max() > _MOST_FRACTION:
        return False
    if (keypoints[..., 2:] == 2).any():
        return True
    reach = table[:, None, 2:4] / 2 * _BOX_MARGIN
    inside = (abs(keypoints[..., :2] - table[:, None, :2]) <= reach).all(axis=-1)
    return bool((inside | ~keypoints[..., :2].any(axis=-1)).all())


def _is_plain_outline(corners: np.ndarray) -> bool:
    """Whether it is an oriented box, round, or so small that a pose would be a coincidence."""
    if len(corners) == 4:
        if np.allclose(corners[0] + corners[2], corners[1] + corners[3], atol=2e-3):
            return True
    elif len(corners) > 5 and cv2.isContourConvex(corners.astype(np.float32)):
        return True
    return bool((np.ptp(corners, axis=0) < corners[1] * 0.6).all())
