import hashlib

import numpy as np
import PIL.Image
import pytest
import tifffile

from leafjax import LeafjaxError
from leafjax.io.images import read_image
from leafjax.io.photos import digest_of, find_photos, pixels_of

PAGES = np.random.default_rng(0).integers(256, size=(6, 16, 32, 3), dtype=np.uint8)
GREY = PAGES[..., :1].repeat(3, axis=3)
same = np.testing.assert_array_equal


@pytest.fixture
def file(tmp_path):
    return tmp_path / "a.tif"


def read(path):
    return {name: pixels_of(photo) for name, photo in find_photos(path).items()}


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"compression": "lzw", "metadata": None},
        {"bigtiff": True},
        {"imagej": True},
        {"imagej": True, "truncate": True},
        {"ome": True, "metadata": {"axes": "TYXS"}},
    ],
)
def test_every_page_of_a_tiff_is_a_photo(file, options):
    tifffile.imwrite(file, PAGES, photometric="rgb", **options)
    photos = read(file)
    assert list(photos) == [f"a.tif#{number}" for number in range(1, 7)]
    same(list(photos.values()), PAGES)
    with pytest.raises(LeafjaxError, match="stack of 6 pages"):
        read_image(file)


@pytest.mark.parametrize("suffix", ["gif", "png", "webp", "tif"])
def test_frames_may_be_asked_for_in_any_order(tmp_path, suffix):
    frames = [PIL.Image.fromarray(page // 64 * 64).quantize() for page in PAGES]
    frames = frames if suffix in ("gif", "tif") else [frame.convert("RGB") for frame in frames]
    frames[0].save(tmp_path / f"a.{suffix}", save_all=True, append_images=frames[1:], lossless=True)
    photos = find_photos(tmp_path)
    for index in (2, 0, 1, 5, 3, 3, 4):
        same(pixels_of(photos[f"a.{suffix}#{index + 1}"]), frames[index].convert("RGB"))


def test_overviews_masks_and_previews_are_no_pages(file, tmp_path):
    with tifffile.TiffWriter(file) as tiff:
        tiff.write(PAGES[0, ::4, ::4], subfiletype=1, metadata=None)
        tiff.write(PAGES[0], metadata=None)
        tiff.write(np.ones((16, 32), bool), subfiletype=4, photometric="mask", metadata=None)
        tiff.write(PAGES[0, ::2, ::2], subfiletype=1, metadata=None)
    first, preview = map(PIL.Image.fromarray, PAGES[:2])
    first.save(tmp_path / "b.jpg", "MPO", save_all=True, append_images=[preview])
    photos = read(tmp_path)
    assert list(photos) == ["a.tif", "b.jpg"]
    same(photos["a.tif"], PAGES[0])


def test_a_smaller_page_is_a_page(file):
    with tifffile.TiffWriter(file) as tiff:
        for step in (1, 2, 1):
            tiff.write(PAGES[0, ::step, ::step], metadata=None)
    assert [len(page) for page in read(file).values()] == [16, 8, 16]


def lut(channel):
    return np.outer(np.arange(3) == channel, np.arange(256)).astype(np.uint8)


@pytest.mark.parametrize(
    ("kind", "order", "metadata"),
    [
        ("imagej", [0, 1, 2], {"mode": "composite"}),
        ("imagej", [2, 0, 1], {"mode": "composite", "LUTs": [lut(2), lut(0), lut(1)]}),
        ("imagej", [2, 1, 0], {"Labels": ["Blue", "Green", "Red"] * 6}),
        ("ome", [0, 1, 2], {}),
        ("ome", [2, 1, 0, 0], {"Channel": {"Name": ["Blue", "Green", "Red", "NIR"]}}),
    ],
)
def test_the_channels_of_a_composite_are_one_photo(file, kind, order, metadata):
    planes = PAGES.transpose(0, 3, 1, 2)[:, order] * np.uint16(16)
    options = {kind: True, "photometric": "minisblack"}
    tifffile.imwrite(file, planes, metadata=metadata | {"axes": "TCYX"}, **options)
    same(list(read(file).values()), PAGES)
    tifffile.imwrite(file, planes[0], metadata=metadata | {"axes": "CYX"}, **options)
    same(read_image(file), PAGES[0])


def test_two_channels_of_a_composite_are_red_and_green(file):
    metadata = {"axes": "CYX", "mode": "composite"}
    tifffile.imwrite(file, PAGES[0].transpose(2, 0, 1)[:2], imagej=True, metadata=metadata)
    same(read_image(file), PAGES[0] * np.uint8([[[1, 1, 0]]]))


@pytest.mark.parametrize(
    ("kind", "metadata"),
    [("imagej", {"mode": "grayscale"}), ("ome", {"Channel": {"Name": ["Fo", "Fm", "Fv"]}})],
)
def test_other_channels_are_pages_named_by_each_axis(file, kind, metadata):
    planes, options = PAGES[..., 0].reshape(2, 3, 16, 32), {kind: True, "photometric": "minisblack"}
    tifffile.imwrite(file, planes, metadata=metadata | {"axes": "TCYX"}, **options)
    photos = read(file)
    assert list(photos)[2:4] == ["a.tif#t1c3", "a.tif#t2c1"]
    same(list(photos.values()), GREY)


def test_a_stack_has_one_brightness_scale(file):
    pages = PAGES.copy()
    pages[:3] //= 8
    tifffile.imwrite(file, pages * np.uint16(16), photometric="rgb")
    same(list(read(file).values()), pages)


def test_a_stack_that_is_cut_off_says_so(file):
    with tifffile.TiffWriter(file) as tiff:
        for page in PAGES:
            tiff.write(page, metadata=None)
    with tifffile.TiffFile(file) as tiff:
        end = tiff.pages[3].offset
    file.write_bytes(file.read_bytes()[:end])
    *whole, last = find_photos(file).values()
    same(list(map(pixels_of, whole)), PAGES[:3])
    with pytest.raises(LeafjaxError, match="cut off"):
        pixels_of(last)


@pytest.mark.parametrize("options", [{}, {"truncate": True}, {"compression": "zlib"}])
def test_a_composite_that_is_cut_off_is_not_read_as_one_channel(file, options):
    metadata = {"axes": "CYX", "mode": "composite"}
    planes = np.tile(PAGES[0].transpose(2, 0, 1), (4, 4))
    tifffile.imwrite(file, planes, imagej=True, metadata=metadata, **options)
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 3 // 4])
    with pytest.raises(LeafjaxError, match="cut off"):
        pixels_of(next(iter(find_photos(file).values())))


@pytest.mark.parametrize("kind", ["imagej", "ome"])
@pytest.mark.parametrize("compression", [None, "lzw"])
def test_a_page_that_was_split_off_keeps_its_stacks_description(file, kind, compression):
    tifffile.imwrite(file, PAGES, metadata={"axes": "TYXS"}, photometric="rgb", **{kind: True})
    options = {"description": tifffile.tiffcomment(file), "compression": compression}
    tifffile.imwrite(file, PAGES[2], metadata=None, **options)
    same(read_image(file), PAGES[2])


def test_a_stack_is_hashed_once_and_each_page_has_its_own_digest(file, monkeypatch):
    calls, file_digest = [], hashlib.file_digest
    monkeypatch.setattr(hashlib, "file_digest", lambda *a: calls.append(a) or file_digest(*a))
    digests = set()
    for pages in (PAGES, PAGES[:5]):
        tifffile.imwrite(file, pages, photometric="rgb")
        digests |= set(map(digest_of, find_photos(file).values()))
    assert (len(digests), len(calls)) == (11, 2)


@pytest.mark.parametrize("suffix", ["tif", "png", "gif", "webp"])
def test_damage_gives_pixels_or_a_message(tmp_path, suffix):
    rng, path, messages = np.random.default_rng(0), tmp_path / f"a.{suffix}", 0
    first, *others = map(PIL.Image.fromarray, PAGES[:3])
    first.save(path, save_all=True, append_images=others)
    content = np.fromfile(path, np.uint8)
    for trial in range(20):
        damaged = content[: rng.integers(len(content))] if trial % 2 else content.copy()
        damaged[rng.integers(min(len(damaged), 150), size=3)] = rng.integers(256, size=3)
        damaged.tofile(path := tmp_path / f"{trial}.{suffix}")
        for photo in find_photos(path).values():
            try:
                assert pixels_of(photo).shape[2] == 3
            except LeafjaxError as error:
                messages += path.name in str(error)
    assert messages >= 10
