"""The arguments of the `leafjax` command. Each is named as its Python function names it."""

import argparse
from collections.abc import Callable
from pathlib import Path

from leafjax.version import __version__

Add = Callable[..., object]


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        prog="leafjax", description="Count plant organs in images.", allow_abbrev=False
    )
    top.add_argument("--version", action="version", version=f"leafjax {__version__}")
    commands = top.add_subparsers(
        title="commands", metavar="COMMAND", dest="command", required=True
    )
    for name, about, add_arguments in (
        ("count", "count the leaves of plants or trays, or with a model any organ", _count),
        ("autocount", "count heads, fruit or seedlings, with no labels", _autocount),
        ("review", "look at counts in the browser, correct them, and learn from that", _review),
        ("train", "train a model on your own dots or counts", _train),
        ("evaluate", "score a model on labelled photos", _evaluate),
        ("convert", "turn any tool's annotations into points.csv, or back", _convert),
        ("growth", "fit growth curves to an experiment, and compare its groups", _growth),
        ("demo", "draw some plants, count them and write the report", _demo),
    ):
        add_arguments(commands.add_parser(name, help=about, description=about).add_argument)
    return top


def point(text: str) -> tuple[float, float]:
    x, y = map(float, text.split(","))
    return x, y


def shard(text: str) -> tuple[int, int]:
    index, number = map(int, text.split("/"))
    return index, number


def _out(add: Add, content: str) -> None:
    add("--out", type=Path, required=True, metavar="DIR", help=f"for {content}")


def _plots(add: Add) -> None:
    add("--plots", type=Path, metavar="FILE", help="an orthomosaic's plots: GeoJSON, .shp or .gpkg")


def _resolution(add: Add) -> None:
    add("--resolution", type=float, metavar="MM", help="the photos' millimetres to a pixel")


def _series(add: Add) -> None:
    add("--metadata", type=Path, metavar="FILE", help="a table of image, plant, date and group")
    add("--pattern", metavar="TEXT", help="of the file names, such as '{plant}_{date}.jpg'")


def _labels(add: Add) -> None:
    add("--images", type=Path, metavar="DIR", help="the photos, if they lie elsewhere")
    add("--class", dest="only_class", metavar="NAME", help="keep only this class")


def _count(add: Add) -> None:
    add("images", nargs="+", metavar="IMAGES", help="files, and folders with their subfolders")
    _out(add, "the tables and the report")
    add(
        "--model",
        default=argparse.SUPPRESS,
        metavar="NAME|DIR",
        help="a folder, or the bundled rosette (default) or wheat",
    )
    add(
        "--tray",
        nargs="?",
        const=True,
        default=False,
        metavar="RxC|FILE",
        help="count each pot of a tray; optionally its rows x columns, or a table of regions",
    )
    _plots(add)
    add("--masks", action="store_true", help="write each photo's leaves as an image of labels")
    _resolution(add)
    add("--min-leaf", type=float, metavar="MM", help="count only leaves of this length or more")
    add("--scale", type=float, metavar="F", help="2 if objects are half the size the model knows")
    add("--shard", type=shard, metavar="I/N", help="count part I of N; a run without it joins them")


def _weights(add: Add) -> None:
    add("--weights", metavar="FILE", help="DINOv2-small in place of a download, or none")


def _autocount(add: Add) -> None:
    add("images", nargs="+", metavar="IMAGES", help="of one crop")
    _out(add, "the results and the model")
    add(
        "--example",
        type=point,
        action="append",
        default=[],
        dest="examples",
        metavar="X,Y",
        help="a pixel on an organ in the first image; repeatable",
    )
    add("--label", type=int, metavar="N", help="count this class of the report")
    add("--seed", type=int, default=0, metavar="N")
    add("--truth", type=Path, metavar="FILE", help="a table of image,count to score against")
    add("--paper", action="store_true", help="the published procedure: a minute a megapixel")
    _weights(add)
    _plots(add)


def _review(add: Add) -> None:
    add("folder", type=Path, metavar="RESULTS|PHOTOS", help="photos need --out, and are counted")
    add("--out", type=Path, metavar="RESULTS", help="for the counts of PHOTOS")
    add("--images", type=Path, metavar="DIR", help="the photos of RESULTS, if they have moved")
    add("--model", metavar="NAME|DIR", help="in place of the one that counted")
    _plots(add)
    _series(add)
    add("--port", type=int, default=0, metavar="N", help="default: any that is free")
    add("--no-browser", dest="browser", action="store_false", help="only print the address")


def _train(add: Add) -> None:
    add("data", type=Path, metavar="DATA", help="a folder of photos and labels, or a label file")
    _out(add, "the model and its report")
    add("--from", dest="start", metavar="NAME|DIR", help="a model to fine-tune")
    add("--minutes", type=float, metavar="N", help="default: what the labels can use, up to 20")
    add("--steps", type=int, metavar="N", help="in place of --minutes, for a repeatable result")
    _labels(add)
    add("--kind", choices=["plant", "field"], help="one rosette a photo, or many objects")
    _resolution(add)
    _weights(add)


def _evaluate(add: Add) -> None:
    add("model", metavar="MODEL", help="a folder, or a bundled model's name")
    add("data", type=Path, metavar="DATA", help="as for train")
    _out(add, "the scores and the report")
    _labels(add)
    add("--include-seen", action="store_true", help="score the training images too")


def _convert(add: Add) -> None:
    add("annotations", type=Path, metavar="ANNOTATIONS", help="a file, or a folder of them")
    add("--out", type=Path, required=True, metavar="FILE", help="a folder for labelme")
    formats = ["csv", "labelme", "cvat", "via", "coco"]
    add("--to", type=str.lower, choices=formats, default="csv", help="all but csv need --images")
    _labels(add)


def _growth(add: Add) -> None:
    add("counts", type=Path, metavar="COUNTS", help="a counts.csv, or its folder")
    _out(add, "the tables, the chart and the report")
    _series(add)
    add("--images", type=Path, metavar="DIR", help="the counted photos, for their EXIF times")
    add("--date-order", type=str.lower, choices=["dmy", "mdy", "ymd"], help="for 01/02/2024")
    add("--trait", default="count", metavar="NAME", help="a column to fit, such as area")
    add("--group-by", nargs="+", action="extend", default=[], metavar="COLUMN", help="to compare")
    add("--sown", metavar="DATE", help="the day of sowing, which is day 0")


def _demo(add: Add) -> None:
    default = Path("leafjax-demo")
    add("--out", type=Path, default=default, metavar="DIR", help="default: %(default)s")
