"""Grids from the true plants of generated trays, so that no model is needed."""

import cv2
import numpy as np
import pytest

from leafjax.data.geometry import Circle
from leafjax.layouts.trays.pot_counts import locate_tray, regions_of
from leafjax.layouts.trays.regions import Layout
from leafjax.layouts.trays.registration import _likely_pairs
from leafjax.layouts.trays.shared_grid import off_regions, share_grids

from scenes.benches import Scene, photograph

PLACES = {(row, col) for row in (1, 2, 3) for col in (1, 2, 3, 4)}
FIRST_ROW, FIRST_COLUMN, SECOND_COLUMN = (
    {place for place in PLACES if place[axis] == n} for axis, n in [(0, 1), (1, 1), (1, 2)]
)
WIDE = (1.6, 1.2, 0.3, 0.3)


def located(photos, layout):
    return zip(
        *(locate_tray(image, [*true.values()], layout) for image, true in photos), strict=True
    )


def grids_of(photos, stated=None):
    return share_grids(*located(photos, Layout(stated)), stated)


def assert_right(grid, photo, shape=(3, 4)):
    assert grid.sure
    assert tuple(grid.size[::-1]) == shape
    cells = grid.lattice.cells(np.reshape([*photo[1].values()], (-1, 3))[:, :2])
    assert [(row, col) for col, row in (cells - grid.window[:1] + 1).tolist()] == list(photo[1])


@pytest.mark.parametrize("stated", [None, (3, 4)])
@pytest.mark.parametrize(
    ("scene", "event"),
    [
        (Scene(0, margins=WIDE), {"empty": FIRST_COLUMN}),
        (Scene(1, pots="round"), {"empty": FIRST_ROW, "turn": 6}),
        (Scene(2), {"removed": FIRST_COLUMN}),
        (Scene(3, tray=None), {"removed": SECOND_COLUMN, "turn": -3}),
        (Scene(4, margins=WIDE, card=True), {"empty": PLACES - {(2, 2), (3, 4)}}),
        (Scene(5, pots="round", tray=25, bench=20, margins=WIDE), {"empty": PLACES}),
        (Scene(6, margins=(0.4, 0.9, 0.4, 0.4), neighbour=0.25), {}),
        (Scene(7, pots="plate", tray=150, bench=245, margins=WIDE), {}),
        (Scene(8, pots="none", tray=0, bench=0), {"empty": SECOND_COLUMN - {(1, 2)}}),
    ],
)
def test_one_photo_fixes_the_grid(scene, event, stated):
    photo = photograph(scene, **event)
    assert_right(grids_of([photo], stated)[0], photo)


@pytest.mark.parametrize("stated", [None, (3, 4)])
@pytest.mark.parametrize(
    "event", [{"empty": PLACES - {(2, 2), (3, 4)}}, {"empty": FIRST_COLUMN | {(1, 4)}}]
)
def test_plants_that_leave_a_choice_on_plain_ground_give_no_sure_grid(event, stated):
    scene = Scene(0, pots="none", tray=None, margins=(1.2, 0.4, 1.2, 0.4))
    assert not grids_of([photograph(scene, **event)], stated)[0].sure


@pytest.mark.parametrize("stated", [None, (3, 4)])
@pytest.mark.parametrize("seed", range(3))
def test_other_photos_tell_which_loose_pots_are_gone(seed, stated):
    scene, rng = Scene(seed, pots="round", tray=None, margins=WIDE), np.random.default_rng(seed)
    photos = [
        photograph(scene, day, removed=gone, shift=rng.uniform(-0.2, 0.2, 2), turn=day - 2)
        for day, gone in enumerate([FIRST_ROW, (), FIRST_COLUMN, FIRST_COLUMN | FIRST_ROW])
    ]
    for grid, photo in zip(grids_of(photos, stated), photos, strict=True):
        assert_right(grid, photo)


def test_a_stated_grid_does_not_choose_between_two_whole_trays():
    image, true = photograph(Scene(0, margins=(0.2,) * 4))
    below = {(row + 3, col): p._replace(y=p.y + len(image)) for (row, col), p in true.items()}
    assert not grids_of([(np.vstack([image, image]), true | below)], (3, 4))[0].sure


def test_other_trays_in_the_run_keep_their_own_shapes():
    shapes = [(3, 4), (3, 3), (2, 5)] * 2
    photos = [photograph(Scene(n % 3, shape), n) for n, shape in enumerate(shapes)]
    for grid, photo, shape in zip(grids_of(photos), photos, shapes, strict=True):
        assert_right(grid, photo, shape)


def test_pots_that_may_be_the_rest_of_another_photos_are_in_doubt():
    whole = photograph(Scene(0, tray=None))
    rest = photograph(Scene(1, tray=None), removed=FIRST_COLUMN)
    assert [grid.sure for grid in grids_of([rest, whole])] == [False, True]


def test_a_tray_that_was_turned_round_is_in_doubt():
    photos = [photograph(Scene(0), day) for day in range(3)]
    image, true = photos[0]
    height, width = image.shape[:2]
    turned = {place: Circle(width - x, height - y, r) for place, (x, y, r) in true.items()}
    photos[0] = cv2.rotate(image, cv2.ROTATE_180), turned
    assert [grid.sure for grid in grids_of(photos)] == [False, True, True]


def test_each_photo_is_compared_with_a_few_and_among_them_its_own_tray():
    photos = [photograph(Scene(n, (2, 3)), day) for day in (0, 2) for n in range(12)]
    pairs = _likely_pairs([*located(photos, Layout())][1])
    assert {(n, n + 12) for n in range(12)} <= set(pairs)
    assert len(pairs) <= 5 * len(photos)


def test_a_tray_that_moved_off_its_regions_is_noticed():
    scene = Scene(0, margins=(0.4, 0.4, 1.4, 0.4))
    photos = [photograph(scene, 1, shift=(x, 0)) for x in (1, 0, 0.1, 0.5)]
    layout = Layout(regions=tuple(regions_of(grids_of(photos[1:2])[0])))

    def moved(some):
        grids, landmarks = located(some, layout)
        centres = [np.array([*true.values()])[:, :2] for _, true in some]
        return off_regions(layout.regions, grids, centres, landmarks)

    assert moved(photos) == {0, 3}
    assert [moved([photo]) for photo in photos] == [{0}, set(), set(), {0}]


def test_a_plate_that_moved_and_lost_its_first_row_is_in_doubt():
    scene = Scene(9, (4, 4), "plate", tray=235, bench=245)
    first_row = {(1, col) for col in range(1, 5)}
    photos = [photograph(scene), photograph(scene, 3, empty=first_row, shift=(0.1, -0.4))]
    whole, harvested = grids_of(photos)
    assert_right(whole, photos[0], (4, 4))
    assert not harvested.sure


def test_one_photos_wrong_lattice_is_not_given_to_the_others():
    photos = [photograph(Scene(10, (2, 5)), day) for day in range(3)]
    (first, *others), landmarks = located(photos, Layout())
    halved = first.lattice._replace(steps=first.lattice.steps * [[1], [0.5]])
    window = first.window * [[1, 2]]
    wrong = first._replace(lattice=halved, window=window, seen=window, neighbours=window)
    assert not any(grid.sure for grid in share_grids([wrong, *others], landmarks, None))


def test_a_first_row_that_only_a_doubtful_photo_has_shifts_no_one_unflagged():
    photos = [photograph(Scene(11), day) for day in range(3)]
    (first, *others), landmarks = located(photos, Layout())
    taller = first.window - [[0, 1], [0, 0]]
    doubtful = first._replace(window=taller, seen=taller, neighbours=taller, sure=False)
    assert not any(grid.sure for grid in share_grids([doubtful, *others], landmarks, None))
