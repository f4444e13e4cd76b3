import errno
import json
import os
import shutil
import signal
import struct
import subprocess
import sys
import time
import zlib
from pathlib import Path

import PIL.Image
import pytest

import leafjax
from leafjax.jobs import photo_counts
from leafjax.results.output_folder import open_output

RESULTS = ("counts.csv", "points.csv", "traits.csv", "report.html")


def results(folder):
    return {name: (folder / name).read_bytes() for name in RESULTS}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults") / "plants"
    leafjax.write_rosettes(folder, 24, size=128)
    return folder / "images"


@pytest.fixture(scope="module")
def unbroken(source):
    leafjax.count(source, source.parent / "unbroken")
    return results(source.parent / "unbroken")


@pytest.fixture
def photos(source, tmp_path):
    return shutil.copytree(source, tmp_path / "photos")


@pytest.fixture
def counted(monkeypatch):
    """Grows by one for each photo that reaches the network."""
    calls, predict = [], photo_counts.predict_decoded
    monkeypatch.setattr(
        photo_counts, "predict_decoded", lambda *a: calls.extend(a[1]) or predict(*a)
    )
    return calls


def test_a_killed_count_goes_on_to_the_unbroken_result(photos, unbroken, tmp_path, counted):
    out, journal = tmp_path / "out", tmp_path / "out/.leafjax/whole.sqlite-wal"
    with subprocess.Popen([sys.executable, "-m", "leafjax", "count", photos, "--out", out]) as run:
        while run.poll() is None and not (journal.exists() and journal.stat().st_size > 80_000):
            time.sleep(0.001)
        run.kill()
    assert run.returncode == -signal.SIGKILL
    assert not (out / "counts.csv").exists()
    journal.write_bytes(journal.read_bytes()[:-9])
    leafjax.count(photos, out)
    assert 0 < len(counted) < 24
    assert results(out) == unbroken


@pytest.mark.parametrize("moment", range(5))
def test_a_stop_while_the_files_are_replaced_is_mended_by_the_next_run(
    photos, unbroken, tmp_path, monkeypatch, moment
):
    leafjax.count(photos / "rosette0000.png", tmp_path / "out")
    replace, moves = Path.replace, iter(range(99))

    def stopping(path, target):
        if target.parent == tmp_path / "out" and next(moves) == moment:
            raise KeyboardInterrupt
        return replace(path, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", stopping)
        leafjax.count(photos, tmp_path / "out")
    assert json.loads((tmp_path / "out/run.json").read_text())["complete"] == (moment == 0)
    leafjax.count(photos, tmp_path / "out")
    assert results(tmp_path / "out") == unbroken


def test_the_parts_of_a_job_array_join_into_the_result_of_one_run(
    photos, unbroken, tmp_path, counted, exit_status
):
    for part in ("3/3", "1/3", "2/3"):
        assert exit_status("count", photos, "--out", tmp_path / "out", "--shard", part) == 0
    assert len(counted) == 24
    assert exit_status("count", photos, "--out", tmp_path / "out") == 0
    assert len(counted) == 24
    assert results(tmp_path / "out") == unbroken


def test_a_damaged_journal_is_named_with_its_remedy(photos, tmp_path, exit_status, capsys):
    leafjax.count(photos, tmp_path / "out", shard=(1, 12))
    (tmp_path / "out/.leafjax/part1of12.sqlite").write_bytes(b"no database" * 99)
    assert exit_status("count", photos, "--out", tmp_path / "out") == 2
    assert ".leafjax: file is not a database" in capsys.readouterr().err


def test_a_changed_image_or_model_is_counted_again(photos, tmp_path, counted):
    for out in "ab":
        leafjax.count(photos, tmp_path / out, shard=(1, 1))
    before = (photos / "rosette0000.png").stat()
    PIL.Image.new("RGB", (128, 128)).save(photos / "rosette0000.png")
    os.utime(photos / "rosette0000.png", ns=(before.st_atime_ns, before.st_mtime_ns))
    counted.clear()
    assert leafjax.count(photos, tmp_path / "a")[0].count == 0
    assert len(counted) == 1
    leafjax.count(photos, tmp_path / "b", model="generated")
    assert len(counted) == 25


@pytest.mark.parametrize(
    ("first", "second"), [(None, None), ("part1of2", None), ("part1of2", (1, 2))]
)
def test_two_runs_cannot_share_a_folder(photos, tmp_path, first, second):
    with (
        open_output(tmp_path / "out", "count", (), part=first),
        pytest.raises(leafjax.LeafjaxError, match="Another run is writing"),
    ):
        leafjax.count(photos, tmp_path / "out", shard=second)


def test_two_parts_run_side_by_side(photos, tmp_path):
    with open_output(tmp_path / "out", "count", (), part="part1of12"):
        assert len(leafjax.count(photos, tmp_path / "out", shard=(2, 12))) == 2


@pytest.mark.parametrize("fault", [errno.ENOSPC, errno.EROFS])
def test_a_full_or_read_only_disk_leaves_the_earlier_result(
    photos, tmp_path, monkeypatch, exit_status, capsys, fault
):
    leafjax.count(photos / "rosette0000.png", tmp_path / "out")
    before = results(tmp_path / "out")

    def failing(*_, **__):
        raise OSError(fault, os.strerror(fault))

    monkeypatch.setattr(os, "fsync" if fault == errno.ENOSPC else "mkdir", failing)
    assert exit_status("count", photos, "--out", tmp_path / "out") == 2
    assert os.strerror(fault) in capsys.readouterr().err
    assert results(tmp_path / "out") == before


def test_a_corrected_table_is_not_overwritten(photos, tmp_path):
    leafjax.count(photos / "rosette0000.png", tmp_path / "out")
    (tmp_path / "out/counts.csv").write_text("image,count\nrosette0000.png,99\n")
    with pytest.raises(leafjax.LeafjaxError, match="was edited"):
        leafjax.count(photos, tmp_path / "out")
    assert "99" in (tmp_path / "out/counts.csv").read_text()


def png_header(side):
    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(bytes(999)))


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")
def test_input_past_the_limits_is_refused_under_a_memory_cap(tmp_path):
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
    (tmp_path / "laughs.xml").write_text(f'<!DOCTYPE a [<!ENTITY e0 "ha">{entities}]><a>&e10;</a>')
    (tmp_path / "deep.json").write_text("[" * 200_000)
    (tmp_path / "wide.png").write_bytes(png_header(13_000))
    (tmp_path / "vast.png").write_bytes(png_header(500_000))
    with (tmp_path / "long.csv").open("wb") as file:
        file.truncate(5_000_000_000)
    script = (
        "import leafjax, pathlib, resource, sys\n"
        "resource.setrlimit(resource.RLIMIT_DATA, (1_000_000_000,) * 2)\n"
        "for file in sorted(pathlib.Path(sys.argv[1]).iterdir()):\n"
        "    try: leafjax.convert(file, file.parent / 'out.csv')\n"
        "    except leafjax.LeafjaxError as error: print(error)"
    )
    run = subprocess.run(
        [sys.executable, "-c", script, tmp_path],
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        check=True,
    )
    causes = (
        "nested too deeply",
        "amplification",
        "larger than 200,000,000",
        "pixels",
        "150,000,000 pixels",
    )
    assert all(cause in line for cause, line in zip(causes, run.stdout.splitlines(), strict=True))
