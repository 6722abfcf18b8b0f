import numpy as np
import pytest

from edge.calibrate.chart import PATCHES, fit_chart
from edge.model.colour import Colorimeter, difference
from edge.terms.errors import TilegateError
from tests.edge.model.charts import chart, glaze, noisy
from tests.edge.vision.scenes import chessboard

GLAZES = [(78, 3, 12), (55, 22, 24), (40, -8, -18), (88, 0, 3)]


@pytest.mark.parametrize(
    "lying",
    [
        {},
        {"turn_deg": 180},
        {"turn_deg": 97},
        {"turn_deg": -40, "noise": 6},
        {"scale": 0.45},
        {"exposure": 1.2},
    ],
    ids=str,
)
def test_after_a_chart_glazes_that_are_not_on_it_read_true(lying):
    profile = fit_chart(chart(**lying)).profile
    brighter = lying.get("exposure", 0.8) / 0.8
    for lab in GLAZES[: 4 if brighter == 1 else 3]:
        assert difference(Colorimeter(profile)(glaze(lab, 0.8 * brighter)), lab) < 1.5


def test_a_small_step_in_shade_has_its_true_size_only_after_a_chart():
    first, second = (78, 3, 12), (78, 4.5, 11)
    raw, calibrated = (
        difference(measure(glaze(first)), measure(glaze(second)))
        for measure in (Colorimeter(), Colorimeter(fit_chart(chart()).profile))
    )
    assert calibrated == pytest.approx(difference(first, second), rel=0.15)
    assert raw < 0.7 * difference(first, second)


@pytest.mark.parametrize(
    ("picture", "words"),
    [
        (lambda: noisy(np.full((480, 640, 3), 120)), "No chart"),
        (lambda: np.dstack([chessboard()] * 3), "No chart"),
        (lambda: chart()[:, :380], "No chart"),
        (lambda: chart()[..., 1], "is grey"),
        (lambda: chart(exposure=4), "too bright"),
        (lambda: chart(patches=[*PATCHES[17::-1], *PATCHES[18:]]), "Use that chart"),
    ],
)
def test_what_is_no_readable_chart_is_refused(picture, words):
    with pytest.raises(TilegateError, match=words):
        fit_chart(picture())
