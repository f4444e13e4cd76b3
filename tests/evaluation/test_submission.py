from pathlib import Path

import pytest

from leafjax import LeafjaxError
from leafjax.data.dataset import Sample
from leafjax.evaluation.submission import (
    plan_submission,
    validate_submission_file,
    write_submission,
)


def sample(path):
    return Sample(path, Path(path), Path(path).parent.name)


def test_one_headerless_file_for_each_set(tmp_path):
    counts = {sample("a1/p2_rgb.png"): 0, sample("a1/p1_rgb.png"): 7, sample("A5/p1_rgb.png"): 9}
    write_submission(plan_submission(list(counts), tmp_path), counts)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {
        "A1.csv": b"p1_rgb.png,7\np2_rgb.png,0\n",
        "A5.csv": b"p1_rgb.png,9\n",
    }


@pytest.mark.parametrize(
    ("paths", "cause"),
    [(["mine/p.png"], "not named A1"), (["x/A1/p.png", "y/A1/q.png"], "several folders")],
)
def test_what_is_no_submission_is_refused(paths, cause, tmp_path):
    with pytest.raises(LeafjaxError, match=cause):
        plan_submission(list(map(sample, paths)), tmp_path)


def test_a_submission_never_replaces_a_sets_own_table(tmp_path):
    (tmp_path / "p_rgb.png").touch()
    with pytest.raises(LeafjaxError, match="among photos"):
        plan_submission([sample("A1/p_rgb.png")], tmp_path)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,1\n", "one row for each image"),
        ("a,1\nb,2\nb,2\n", "one row for each image"),
        ("a,1\nb,2.5\n", "not `file name,integer`"),
        ("f,n\na,1\nb,2\n", "not `file name,integer`"),
    ],
)
def test_validation_finds_faults(text, cause, tmp_path):
    (tmp_path / "A1.csv").write_text(text)
    with pytest.raises(LeafjaxError, match=cause):
        validate_submission_file(tmp_path / "A1.csv", ["a", "b"])
