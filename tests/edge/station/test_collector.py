import json

import numpy as np
import pytest

from edge.config.camera import CameraSettings
from edge.files.pictures import find_pictures, read_picture
from edge.station.collector import Collector
from edge.station.optics import Optics
from edge.terms.errors import TilegateError
from edge.vision.locate import NO_TILE, locate
from tests.edge.vision.scenes import rectangle, scene

OPTICS = Optics(CameraSettings())


@pytest.mark.parametrize("panel", [False, True])
def test_training_gets_the_very_pixels_that_inspection_would_and_a_record_that_fits(tmp_path, panel):
    collect = Collector(tmp_path, "good", OPTICS.record)
    frame = scene(rectangle((320, 240), (300, 300), 5))
    if panel:
        frame[150:330, 230:410] = 110
    located = OPTICS.see(frame)
    assert (collect(located), collect(OPTICS.see(scene()))) == ("", NO_TILE)
    (path,) = find_pictures(tmp_path / "good")
    assert np.array_equal(locate(read_picture(path)).tile, located.tile)
    OPTICS.check_model(json.loads((tmp_path / "camera.json").read_text()), needs_colour=False)


def test_pictures_from_other_settings_are_not_mixed_in(tmp_path):
    Collector(tmp_path, "good", OPTICS.record)(OPTICS.see(scene(rectangle((320, 240), (300, 300)))))
    Collector(tmp_path, "crack", OPTICS.record)
    with pytest.raises(TilegateError, match="gain was 1 and is now 2"):
        Collector(tmp_path, "crack", Optics(CameraSettings(gain=2)).record)


@pytest.mark.parametrize("label", ["", " ", "..", "../x", "a/b", ".hidden"])
def test_a_label_cannot_leave_the_folder(tmp_path, label):
    with pytest.raises(TilegateError, match="cannot be a folder"):
        Collector(tmp_path, label, OPTICS.record)
