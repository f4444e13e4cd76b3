"""A picture gives the same pixels in whatever depth and layout its file has."""

import struct
import zlib

import cv2
import imagecodecs
import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest
import rasterio
import tifffile

from leafjax import LeafjaxError
from leafjax.io.bands import Band, choose_bands
from leafjax.io.images import as_rgb, open_upright, read_image
from leafjax.io.masks import read_labels

RGB = np.random.default_rng(0).integers(1, 256, size=(32, 48, 3), dtype=np.uint8)
GREY, DEEP = RGB[..., :1].repeat(3, axis=2), RGB * np.uint16(16)
ALPHA = np.indices(RGB.shape[:2])[1][..., None] > 9
same = np.testing.assert_array_equal
pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")


@pytest.fixture
def tiff(tmp_path):
    def tiff(values, photometric="rgb", **options):
        tifffile.imwrite(tmp_path / "a.tif", values, photometric=photometric, **options)
        return read_image(tmp_path / "a.tif")

    return tiff


def png(values, **chunks):
    content = bytes(imagecodecs.png_encode(np.ascontiguousarray(values)))
    for kind, data in chunks.items():
        body = kind.encode() + data
        chunk = struct.pack(">I", len(data)) + body + struct.pack(">I", zlib.crc32(body))
        content = content[:33] + chunk + content[33:]
    return content


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
@pytest.mark.parametrize("hot", [None, 60_000, 65_535])
def test_any_depth_within_16_bits(tiff, bits, hot):
    values, expected = np.round(RGB / 255 * (2**bits - 1)).astype(np.uint16), RGB.copy()
    if hot:
        values[5, 5], expected[5, 5] = hot, min(hot >> (bits - 8), 255)
    same(tiff(values), expected)
    same(read_image(png(values)), expected)
    same(read_image(cv2.imencode(".ppm", values[..., ::-1])[1].tobytes()), expected)
    same(read_image(bytes(imagecodecs.jpeg2k_encode(values, level=0))), expected)


@pytest.mark.parametrize(
    "values",
    [
        (RGB / 255).astype("f2"),
        (RGB / 255).astype("f4"),
        RGB.astype("f8"),
        DEEP.astype("f4"),
        DEEP.astype(">u2"),
        RGB * np.int16(128),
        DEEP.astype("i4"),
        RGB * np.uint32(0x01010101),
        RGB.astype("i8"),
    ],
    ids=lambda values: f"{values.dtype}-{values.max()}",
)
def test_any_type(tiff, values):
    same(tiff(values), RGB)
    same(tiff(values[..., 0], "minisblack"), GREY)
    same(as_rgb(values), RGB)


@pytest.mark.parametrize("compression", ["lzw", "zlib", "zstd", "packbits", "lzma"])
def test_any_compression_and_layout(tiff, compression):
    same(tiff(DEEP, compression=compression, tile=(16, 16)), RGB)
    for values in (RGB, DEEP):
        same(tiff(values.transpose(2, 0, 1), compression=compression, planarconfig="separate"), RGB)


def test_ink_and_alpha(tiff):
    same(tiff(4095 - DEEP[..., 0], "miniswhite"), GREY)
    black = np.where(ALPHA, 0, 65535).astype("u2")
    same(tiff(np.dstack([(255 - RGB) * np.uint16(257), black]), "separated"), RGB * ALPHA)
    for opaque in np.uint16([4095, 65535]):
        same(tiff(np.dstack([DEEP, ALPHA * opaque]), extrasamples=[2]), RGB * ALPHA)
        same(read_image(png(np.dstack([DEEP, ALPHA * opaque]))), RGB * ALPHA)
        grey = np.dstack([DEEP[..., 0], ALPHA * opaque])
        same(tiff(grey, "minisblack", extrasamples=[2]), GREY * ALPHA)
        same(read_image(png(grey)), GREY * ALPHA)


@pytest.mark.parametrize("turn", range(1, 9))
def test_orientation_is_as_pillow_has_it(tiff, turn):
    twin = PIL.Image.fromarray(RGB)
    twin.getexif()[274] = turn
    expected = np.asarray(PIL.ImageOps.exif_transpose(twin))
    for values in (RGB, DEEP):
        same(tiff(values, extratags=[(274, "H", 1, turn)]), expected)
    same(read_image(png(DEEP, eXIf=twin.getexif().tobytes()[6:])), expected)


def test_a_dark_photo_stays_dark_where_its_depth_can_be_known(tiff, tmp_path):
    dark = RGB // 8
    same(tiff(dark * np.uint16(257)), dark)
    same(tiff(dark * np.uint16(16), extratags=[(281, "H", 3, [4095] * 3)]), dark)
    same(read_image(png(dark * np.uint16(16), sBIT=bytes([12] * 3))), dark)
    same(read_image(png(dark * np.uint16(256) + 7, sBIT=bytes([12] * 3))), dark)
    same(tiff(dark * np.uint16(16), ome=True, metadata={"SignificantBits": 12}), dark)
    size = {"width": 48, "height": 32, "count": 3, "dtype": "uint16"}
    with rasterio.open(tmp_path / "packed.tif", "w", nbits=12, **size) as file:
        file.write(dark.transpose(2, 0, 1) * np.uint16(16))
    same(read_image(tmp_path / "packed.tif"), dark)


def test_a_small_bright_seedling_is_no_hot_pixel():
    values = np.full((400, 400), 200, np.uint16)
    values[:5, :5] = 3201
    assert np.unique(as_rgb(values)).tolist() == [12, 200]


@pytest.mark.parametrize("white", [1, 255])
def test_stray_floats_are_clipped_and_gaps_are_black(tiff, white):
    values, expected = (RGB / 255 * white).astype("f4"), RGB.copy()
    values[0, :5] = np.array([[1.02], [1e30], [-0.01], [np.nan], [np.inf]]) * white
    expected[0, :5] = [[255], [255], [0], [0], [255]]
    values[20:], expected[20:] = -9999, 0
    same(tiff(values), expected)


@pytest.mark.parametrize(
    ("values", "cause"),
    [(RGB / 50, "neither from 0 to 1 nor"), (RGB / 127 - 1, "negative"), (RGB * 1j, "complex")],
)
def test_values_of_no_known_scale_are_refused(tiff, values, cause):
    with pytest.raises(LeafjaxError, match=f"a.tif: .*{cause}"):
        tiff(values)


@pytest.mark.parametrize("dtype", ["u2", "i4", "i8", "f8"])
def test_labels_are_not_scaled(tmp_path, dtype):
    tifffile.imwrite(tmp_path / "a.tif", DEEP[..., 0].astype(dtype))
    same(read_labels(tmp_path / "a.tif"), DEEP[..., 0])
    tifffile.imwrite(tmp_path / "a.tif", DEEP.astype(dtype), photometric="rgb")
    assert open_upright(tmp_path / "a.tif").size == (48, 32)


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("Blue,Green,Red,Red edge,NIR", [2, 1, 0]),
        ("RedEdge,Near infrared,RED,green,Blue", [2, 3, 4]),
        ("NIR,B,G,R", [3, 2, 1]),
        ("Coastal blue,Blue,Green,Yellow,Red", [4, 2, 1]),
        ("Blue-444,Blue-475,Green-531,Green-560,Red-650,Red edge-705", [4, 3, 1]),
        ("842 nm,668 nm,560nm,475", [1, 2, 3]),
        ("0.48 um,0.56 um,0.66 um", [2, 1, 0]),
        ("red_clover_1,red_clover_2,red_clover_3", [0, 1, 2]),
        ("plot450_1,plot450_2,plot450_3", [0, 1, 2]),
        ("NIR", [0]),
    ],
)
def test_bands_by_name(names, expected):
    assert choose_bands([Band(name) for name in names.split(",")]).colours == expected


@pytest.mark.parametrize("names", [",,,", ",,,,", ",", "NIR,Red,Green", "Green,Red,RedEdge,NIR"])
def test_bands_that_are_not_known_to_be_rgb_are_refused(names):
    with pytest.raises(LeafjaxError, match="not named red, green and blue"):
        choose_bands([Band(name) for name in names.split(",")])


@pytest.mark.real_data
def test_a_real_16_bit_image_is_its_8_bit_twin(real_data):
    twin = read_image(real_data / "formats/orthomosaic/plantcv/rgb.tif")
    same(read_image(real_data / "formats/images/rgb_uint16.tif"), twin)


@pytest.mark.parametrize("no_data", ["3.4e+38", "3.4028234663852886e+38"])
def test_the_largest_float_may_mark_no_data(tmp_path, no_data):
    values = np.full((4, 4, 3), 0.2, np.float32)
    values[:2] = float(no_data)
    tag = (42113, "s", 0, no_data, True)
    tifffile.imwrite(tmp_path / "a.tif", values, photometric="rgb", extratags=[tag])
    assert read_image(tmp_path / "a.tif")[:, 0, 0].tolist() == [0, 0, 51, 51]
