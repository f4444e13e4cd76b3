import threading
import time

import PIL.Image
import pytest

import leafjax
from leafjax.api.review import serving
from leafjax.reviewing.worker import Worker

from scenes.fields import generate_field


@pytest.fixture
def field(tmp_path, crop):
    """Results that are wrong, and each photo's true dots."""
    true = {}
    for index in range(3):
        image, true[f"{index}.png"] = generate_field(crop, index, (192, 256))[:2]
        PIL.Image.fromarray(image).save(tmp_path / f"{index}.png")
    leafjax.count(tmp_path, tmp_path / "results", model="wheat", scale=0.25)
    return tmp_path / "results", true


def done(page, action, **body):
    page.call(action, body)
    while (status := page.call("status"))["doing"] or (status["behind"] and not status["error"]):
        time.sleep(0.3)
    assert not status["error"]
    return status


def counts(page):
    return {row["title"]: row["count"] for row in page.call("rows")["rows"]}


def roughly(true):
    return pytest.approx({name: len(dots) for name, dots in true.items()}, rel=0.3)


@pytest.mark.download
def test_a_checked_photo_teaches_a_model_and_the_one_before_comes_back(field, client, monkeypatch):
    (results, true), may_count, count = field, threading.Event(), leafjax.count

    def held_up(*arguments, model, progress, **options):
        while model.name == "1" and not may_count.wait(0.1):
            progress(0)
        return count(*arguments, model=model, **options)

    monkeypatch.setattr(leafjax, "count", held_up)
    with serving(results) as address:
        first = counts(page := client(address))
        assert first != roughly(true)
        try:
            page.save("0.png", points=true["0.png"].tolist())
            page.call("learn", {})
            while page.call("status")["doing"] == "Learning":
                time.sleep(0.3)
            early = page.row("1.png")
            assert counts(page)["1.png"] == first["1.png"]
            assert "Wait until" in page.call("sample", {})[1]
        finally:
            may_count.set()
        done(page, "scale", resolution=1)
        assert counts(page) == roughly(true) and early["count"] == counts(page)["1.png"]
        assert leafjax.load_model(results / "models/1").counter.counts_fields
        done(page, "back")
        assert counts(page)["1.png"] == first["1.png"]


@pytest.mark.download
def test_a_candidate_or_a_click_starts_a_new_crop(field, client):
    results, true = field
    with serving(results) as address:
        row = (page := client(address)).row("1.png")
        label = done(page, f"rows/{row['id']}/candidates")["candidates"][0]["label"]
        assert page.fetch(f"{address}api/candidates/{label}")[1].startswith(b"\xff\xd8")
        done(page, "choice", label=label)
        assert counts(page) == roughly(true)
        assert leafjax.load_model(results / "models/1").counter.label == label
        done(page, f"rows/{row['id']}/example", points=true["1.png"][:1].tolist())
        assert counts(page) == roughly(true) and page.call("rows")["model"] == "2"


def test_too_few_dots_replace_no_model(field, client):
    results, true = field
    with serving(results) as address:
        (page := client(address)).save("0.png", points=true["0.png"][:9].tolist())
        page.call("learn", {})
        while not (error := page.call("status")["error"]):
            time.sleep(0.1)
    assert "there are 9" in error and not (results / "models").exists()


def test_an_update_gives_way_to_a_request_and_then_goes_on():
    events, has_begun = [], threading.Event()

    def update(progress):
        has_begun.set()
        for _ in range(1000 * (not events)):
            progress(1)
            time.sleep(0.01)
        events.append("updated")

    (worker := Worker(lambda: "updated" not in events, update)).start()
    has_begun.wait()
    worker.ask("Learning", lambda: events.append("learned"))
    worker.end()
    assert events == ["learned", "updated"]
