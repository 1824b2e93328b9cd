import cv2
import numpy as np
import pytest

from imitate.coarse_to_fine.symmetry import find_symmetry

CENTRE = np.array([3.0, -2.0])


def polygon(sides, aspect=1.0):
    angles = 0.3 + np.linspace(0, 2 * np.pi, sides, endpoint=False)
    corners = 35.5 + CENTRE + 15 * np.stack([np.cos(angles), aspect * np.sin(angles)], axis=1)
    large = np.zeros((8 * 72, 8 * 72, 3), np.float32)
    cv2.fillConvexPoly(large, (8 * corners + 3.5).round().astype(np.int32), (0.2, -0.5, -0.4))
    return cv2.resize(large, (72, 72), interpolation=cv2.INTER_AREA)


@pytest.mark.parametrize(
    ("plan", "order"), [(polygon(60), 0), (polygon(4), 4), (polygon(3), 3), (polygon(60, 0.6), 2)]
)
def test_a_shapes_order_and_centre_are_found(plan, order):
    found, centre = find_symmetry(plan, 24)
    assert found == order
    assert centre == pytest.approx(CENTRE, abs=0.15)


def test_a_mark_on_one_side_breaks_the_symmetry_unless_it_is_given():
    marked = polygon(4)
    marked[28:38, 42:47] = (-0.5, 0.3, 0.4)
    assert find_symmetry(marked, 24)[0] == 1
    assert find_symmetry(marked, 24, given=4)[0] == 4
    assert find_symmetry(polygon(4), 24, given=1)[0] == 1
