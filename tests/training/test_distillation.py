import json

import numpy as np
import pytest

import leafjax
from leafjax.data.dataset import Sample
from leafjax.evaluation.metrics import Result
from leafjax.jobs import own_model
from leafjax.models.prediction import Prediction
from leafjax.training.distillation import is_nearly_as_good

DOTS = 20.0 * np.argwhere(np.ones((10, 10)))


def result(found, misplaced=0):
    points = DOTS[:found] + 10.0 * (np.arange(found) < misplaced)[:, None]
    return [
        Result(
            Sample("a", b"", "", 100, DOTS), Prediction(found, points, np.ones(found)), 200, 0, True
        )
    ]


@pytest.mark.parametrize(
    ("student", "is_kept"),
    [(result(95, 5), True), (result(93, 3), False), (result(100, 20), False), (result(93), True)],
    ids=["the same", "worse counts", "right count of wrong dots", "far better dots"],
)
def test_a_student_is_kept_only_if_it_is_nearly_as_good(student, is_kept):
    assert is_nearly_as_good(student, result(95, 5)) == is_kept


def test_the_teachers_dots_train_the_student_and_only_the_users_validate_it(
    field_model, dotted_fields, tmp_path, monkeypatch
):
    """A trained network stands in for the head, so that this needs no download."""
    teacher = leafjax.load_model(field_model)

    def head(task, seconds):
        run = own_model.finished_runs(field_model / "training")
        scored = own_model.evaluate_runs(run, task.labelled, include_seen=True)
        return own_model.Outcome(teacher, scored, own_model.Split(task.labelled, [], [], []))

    monkeypatch.setattr(own_model, "_train_head", head)
    monkeypatch.setattr(own_model, "_MINUTES_FOR_A_NETWORK", 0)
    lines = (dotted_fields / "points.csv").read_text().splitlines()
    (tmp_path / "one.csv").write_text("\n".join(line for line in lines if line[0] in "i0"))
    options = {"images": dotted_fields / "images", "minutes": 0.1, "kind": "field"}
    model, _ = leafjax.train(tmp_path / "one.csv", tmp_path / "out", **options)
    taught = json.loads((tmp_path / "out/training/model_labelled.json").read_text())
    split = json.loads((tmp_path / "out/training/whole/split.json").read_text())
    assert {photo["digest"] for photo in split["train"]} == set(taught) != set()
    assert len(split["validation"]) == 1 and split["validation"][0]["digest"] not in taught
    assert leafjax.load_model(tmp_path / "out/training/whole/model").counter.finest_level == 3
    assert model is teacher  # a few seconds make no student as good
