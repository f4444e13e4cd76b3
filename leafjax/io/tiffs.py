"""TIFF files: which of their planes make a photo, and its values at their full depth."""

import itertools
import logging
import struct
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np
import tifffile
from tifffile import PHOTOMETRIC, TiffFile, TiffPage

from leafjax.errors import LeafjaxError
from leafjax.io.bands import Band, Choice, are_rgb, choose_bands
from leafjax.io.depth import Values

logging.getLogger("tifffile").addHandler(logging.NullHandler())  # faults are raised here instead

_ORIENTATION, _MAX_SAMPLE_VALUE, _GDAL_METADATA, _GDAL_NO_DATA = 274, 281, 42112, 42113
_AS_STORED = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR)
_PREVIEWS = ("thumbnail", "overview", "label image", "macro image")
_PRIMARIES: dict[tuple[int, ...], str] = {(1, 0, 0): "red", (0, 1, 0): "green", (0, 0, 1): "blue"}


class Plane(NamedTuple):
    offset: int
    """Of its tags in the file."""
    skip: int = 0
    """ImageJ gives a large stack the tags of one plane, and the others' values follow."""


class Frame(NamedTuple):
    """One photo of a file."""

    label: str
    planes: Sequence[Plane]
    """Several for the channels of a composite, and none where the file breaks off."""
    channels: Sequence[Band] = ()
    bits: int | None = None


def open_tiff(file: Any) -> TiffFile:
    # An OME file may name others, which get their own rows.
    return TiffFile(file, offset=0, _multifile=False)


def frames_of(tiff: TiffFile) -> list[Frame]:
    """Overviews, thumbnails and masks are none."""
    if _has_axes(tiff):
        frames = list(_hyperstack(tiff))
    else:
        pages = [page.aspage() for page in tiff.pages]
        whole = [page for page in pages if not (page.is_reduced or page.is_mask)]
        if not whole and pages[0].subifds:
            raise LeafjaxError("it is laid out as a raw file. Export it as TIFF or JPEG")
        frames = [Frame("", [Plane(page.offset)]) for page in whole or pages[:1]]
    if _breaks_off(tiff):
        frames.append(Frame("", []))
    if all(frame.label for frame in frames):
        return frames
    return [frame._replace(label=str(number)) for number, frame in enumerate(frames, 1)]


def page_at(tiff: TiffFile, plane: Plane) -> TiffPage:
    if plane.offset == _first(tiff).offset:
        return _first(tiff)
    tiff.filehandle.seek(plane.offset)
    return TiffPage(tiff, index=1)


def is_ordinary(tiff: TiffFile, frame: Frame) -> bool:
    """Whether it is a first page of at most 8 bits, with no bands to choose among."""
    page = _first(tiff)
    if list(frame.planes) != [Plane(page.offset)] or page.dtype not in (np.uint8, np.bool_):
        return False
    if page.photometric not in _AS_STORED:
        return True
    if page.samplesperpixel == 1:
        return True
    if page.photometric == PHOTOMETRIC.MINISBLACK or page.samplesperpixel > 4:
        return False
    colours, alpha = choose_bands(_bands(tiff, page))
    has_fourth = page.extrasamples not in ((), (0,))
    return colours == [0, 1, 2] and (not has_fourth or (alpha == 3 and not page.is_geotiff))


def read_values(tiff: TiffFile, frame: Frame) -> Values:
    pages = [page_at(tiff, plane) for plane in frame.planes]
    page, kind = pages[0], pages[0].photometric
    values = Values(
        np.empty(0),
        bits=frame.bits or _stated_bits(page),
        inverted=kind in (PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.SEPARATED),
        orientation=int(page.tags.valueof(_ORIENTATION, 1)),
    )
    planes = [_decode(tiff, each, p.skip) for each, p in zip(pages, frame.planes, strict=True)]
    layers = planes[0] if len(planes) == 1 else np.concatenate(planes, axis=2)
    if frame.channels:
        blank = [np.zeros_like(planes[0])] * (len(frame.channels) - len(planes))
        colours = np.concatenate([layers, *blank], 2)[..., choose_bands(frame.channels).colours]
        return values._replace(colours=colours)
    if kind == PHOTOMETRIC.PALETTE and page.colormap is not None:
        return values._replace(colours=page.colormap.T[layers[..., 0].astype(int)], bits=None)
    if kind == PHOTOMETRIC.SEPARATED:
        return values._replace(colours=layers[..., :4])
    is_jpeg = kind == PHOTOMETRIC.YCBCR and page.compression == tifffile.COMPRESSION.JPEG
    if kind > PHOTOMETRIC.RGB and not is_jpeg:
        raise LeafjaxError(f"its colours are {PHOTOMETRIC(kind).name}. Export it as RGB")

    chosen, fourth = choose_bands(_bands(tiff, page))
    colours, alpha = layers[..., chosen], None if fourth is None else layers[..., fourth]
    if _GDAL_NO_DATA in page.tags and colours.dtype != np.uint8:
        # tifffile gives up on the largest floats, which GIS programs like for this.
        with np.errstate(over="ignore"):
            no_data = float(page.tags[_GDAL_NO_DATA].value.replace(",", "."))
            colours[(colours == no_data).all(axis=2)] = 0
    if 1 in page.extrasamples:  # the colours are multiplied by alpha already
        alpha = None
    elif alpha is not None and page.is_geotiff and _is_mostly_partial(alpha):
        # GDAL calls any fourth band alpha, and no map is mostly half clear.
        alpha = alpha > 0
    return values._replace(colours=colours, alpha=alpha)


def raster_bands(path: Path) -> Choice:
    """The same choice for a file that is read in windows as for one that is read whole."""
    with open_tiff(path) as tiff:
        page = _first(tiff)
        if page.photometric not in _AS_STORED:
            kind = PHOTOMETRIC(page.photometric).name
            raise LeafjaxError(f"its colours are {kind}. Export it as RGB")
        return choose_bands(_bands(tiff, page))


def _is_mostly_partial(alpha: np.ndarray) -> bool:
    return bool(2 * np.count_nonzero(alpha >= 0.98 * alpha.max()) < np.count_nonzero(alpha))


def _first(tiff: TiffFile) -> TiffPage:
    return tiff.pages.first


def _has_axes(tiff: TiffFile) -> bool:
    """Whether it describes its pages. Programs that split a stack may leave it a false account."""
    page = _first(tiff)
    if not (tiff.is_imagej or tiff.is_ome or (tiff.is_shaped and '"axes"' in page.description)):
        return False
    series = tiff.series[0]
    if series.kind == "ome" or series.is_truncated:  # the first may go on in other files
        return True
    if series.kind in ("imagej", "shaped") and series.size <= len(tiff.pages) * page.size:
        return True
    stated = (tiff.imagej_metadata or {}).get("images", 1)
    has_lost_planes = stated > len(tiff.pages) == 1 and tiff.filehandle.size > 2 * page.nbytes
    if has_lost_planes or _breaks_off(tiff):
        raise LeafjaxError("the file is cut off")
    return False


def _breaks_off(tiff: TiffFile) -> bool:
    """The last page that could be read points to a further one."""
    tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
    pointer = tiff.filehandle.read(tiff.tiff.offsetsize)
    if len(pointer) < tiff.tiff.offsetsize:
        return False
    return struct.unpack(tiff.tiff.offsetformat, pointer)[0] >= tiff.filehandle.size - 8


def _decode(tiff: TiffFile, page: TiffPage, skip: int) -> np.ndarray:
    """(height, width, samples)"""
    ends = (
        start + size for start, size in zip(page.dataoffsets, page.databytecounts, strict=False)
    )
    if max(ends) + skip * page.nbytes > tiff.filehandle.size:
        raise LeafjaxError("the file is cut off")
    if page.imagedepth > 1:
        raise LeafjaxError("it is a volume. Save its slices as pages")
    if skip and page.dtype is not None:
        tiff.filehandle.seek(page.dataoffsets[0] + skip * page.nbytes)
        flat = tiff.filehandle.read_array(tiff.byteorder + page.dtype.char, page.size)
    else:
        flat = page.asarray(maxworkers=1)
    layers = np.moveaxis(flat.reshape(page.shaped)[:, 0], 0, 2)
    return layers.reshape(page.imagelength, page.imagewidth, -1)


def _stated_bits(page: TiffPage) -> int | None:
    if page.dtype is not None and np.max(page.bitspersample) < 8 * page.dtype.itemsize:
        return int(np.max(page.bitspersample))
    top = int(np.max(page.tags.valueof(_MAX_SAMPLE_VALUE, 0)))
    # Some writers give the brightest pixel here, which is no depth.
    is_depth = top >= 255 and top & (top + 1) == 0 and page.dtype != np.uint8
    return top.bit_length() if is_depth else None


def _bands(tiff: TiffFile, page: TiffPage) -> list[Band]:
    """With what GDAL notes of them, in a tag or in a file beside this one."""
    is_grey = page.photometric in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE)
    roles = ["gray"] if is_grey else ["red", "green", "blue"]
    roles += ["alpha" if extra else "undefined" for extra in page.extrasamples]
    roles += ["undefined" if is_grey else "alpha"] * (page.samplesperpixel - len(roles))
    notes: list[dict[str, str]] = [{} for _ in roles]
    for item in ElementTree.fromstring(page.tags.valueof(_GDAL_METADATA) or "<none/>"):
        if (sample := int(item.get("sample", -1))) in range(len(notes)):
            notes[sample][item.get("name", "").lower()] = item.text or ""
    if (beside := Path(f"{tiff.filehandle.path}.aux.xml")).is_file():
        for band in ElementTree.parse(beside).iter("PAMRasterBand"):
            if (sample := int(band.get("band", 0)) - 1) in range(len(notes)):
                notes[sample] |= {e.get("key", e.tag).lower(): e.text or "" for e in band.iter()}
    bands = []
    for role, note in zip(roles, notes, strict=True):
        noted = note.get("colorinterp", "undefined").lower()
        bands.append(
            Band(note.get("description", ""), role if noted == "undefined" else noted, note)
        )
    return bands


def _hyperstack(tiff: TiffFile) -> Iterator[Frame]:
    """Labelled by the place along each axis, as t2z1, where there are several."""
    photos = {
        index: series
        for index, series in enumerate(tiff.series)
        if not (series.keyframe.is_reduced or series.keyframe.is_mask)
        and (index == 0 or series.name.lower() not in _PREVIEWS)
    }
    described = ElementTree.fromstring(tiff.ome_metadata or "<none/>").findall(".//{*}Pixels")
    for number, series in photos.items():
        page = series.keyframe
        if series.is_truncated:
            planes: list[Plane | None] = [
                Plane(page.offset, skip) for skip in range(series.size // page.size)
            ]
        else:
            planes = [None if each is None else Plane(each.offset) for each in series]
        axes, shape = series.axes, list(series.shape)
        while np.prod(shape) > len(planes):  # the last axes lie within a plane
            axes, shape = axes[:-1], shape[:-1]
        places = np.arange(len(planes)).reshape(shape)
        ome = described[number] if len(described) == len(tiff.series) else None
        channels = []
        if "C" in axes and page.samplesperpixel == 1:
            channels = _composite(tiff, ome, shape[axes.index("C")])
        if channels:
            places, axes = np.moveaxis(places, axes.index("C"), -1), axes.replace("C", "")
        else:
            places = places[..., None]
        bits = None if ome is None else int(ome.get("SignificantBits", 0)) or None
        for place in np.ndindex(places.shape[:-1]):
            steps = [f"s{number + 1}"] if len(photos) > 1 else []
            steps += [f"{axis.lower()}{at + 1}" for axis, at in zip(axes, place, strict=True)]
            label = "".join(steps) if len(steps) > 1 else ""
            if present := [plane for index in places[place] if (plane := planes[index])]:
                is_whole = len(present) == places.shape[-1]
                yield Frame(label, present, channels if is_whole else (), bits)


def _composite(tiff: TiffFile, ome: ElementTree.Element | None, number: int) -> list[Band]:
    """The channels, if together they are one colour photo."""
    imagej = tiff.imagej_metadata or {}
    names = list(imagej.get("Labels", ()))[:number]
    tints = [lut[:, -1] for lut in imagej.get("LUTs", ())][:number]
    if ome is not None:
        listed = ome.findall("{*}Channel")
        names = [each.get("Name") or each.get("EmissionWavelength", "") for each in listed]
        tints = [list((int(each.get("Color", -1)) % 2**32).to_bytes(4)[:3]) for each in listed]
    roles = [_PRIMARIES.get(tuple(int(level > 127) for level in tint), "") for tint in tints]
    pairs = itertools.zip_longest(names, roles, range(number), fillvalue="")
    channels = [Band(str(name), str(role)) for name, role, _ in pairs][:number]
    if imagej.get("mode") in ("composite", "color"):
        if number > 3 or (number == 3 and are_rgb(channels)):
            return channels
        # As ImageJ shows them: each in its own primary, or else in the next that is free.
        own = [each.role if roles.count(each.role) == 1 and each.role else "" for each in channels]
        free = [colour for colour in _PRIMARIES.values() if colour not in own]
        return [Band(role=role or free.pop(0)) for role in [*own, ""][:3]]
    is_unnamed = not imagej and not any(names)
    # One more band keeps three names that are no colours from passing for red, green and blue.
    return channels if are_rgb(channels if is_unnamed else [*channels, Band()]) else []
