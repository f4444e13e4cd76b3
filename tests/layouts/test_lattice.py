import numpy as np
import pytest

from leafjax.layouts.trays.lattice import cells_in, fit_lattice


@pytest.mark.parametrize("stated", [False, True])
@pytest.mark.parametrize("seed", range(25))
def test_turned_and_jittered_trays_with_gaps_keep_their_cells(seed, stated):
    rng = np.random.default_rng(seed)
    rows, columns = rng.integers(3, 8, 2)
    cells = cells_in(np.array([[0, 0], [columns - 1, rows - 1]]))
    cells = cells[rng.random(len(cells)) < 0.85]
    turn, pitch = rng.uniform(-0.08, 0.08), rng.uniform(100, 140, 2)
    axes = np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]])
    shape = int(1.15 * rows * pitch[1]), int(1.15 * columns * pitch[0])
    offsets = cells - [[(columns - 1) / 2, (rows - 1) / 2]] + rng.uniform(-0.18, 0.18, cells.shape)
    points = offsets * pitch[None] @ axes + np.array([shape[::-1]]) / 2
    found = fit_lattice(points, (rows, columns) if stated else None, shape).cells(points)
    np.testing.assert_array_equal(found - found[:1], cells - cells[:1])
