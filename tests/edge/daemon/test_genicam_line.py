"""The real daemon sorts from the fake GenICam camera. `make test-genicam` has the longer runs."""

import pytest

from tests.edge.daemon.genicam_line import AREA, LINES, filmed, good_and_bad, outcome


@pytest.mark.parametrize(
    ("camera", "unseen"), [(AREA, "not-inspected"), (LINES, "no-whole-tile")], ids=["area", "line-scan"]
)
def test_tiles_are_sorted_and_none_passes_on_an_incomplete_or_a_lost_frame(
    tmp_path, model_path, tiles_folder, camera, unseen
):
    good, bad = good_and_bad(model_path, tiles_folder)
    tiles = [good[0], bad[0], good[1], good[2], good[3], good[4], bad[-1], good[5]]
    with filmed(tmp_path, model_path, tiles, camera, {2: "incomplete", 4: "lost"}) as daemon:
        kinds, diverted = outcome(daemon)
    assert kinds == ["", "score", unseen, "", unseen, "", "score", ""]
    assert diverted == [bool(kind) for kind in kinds]
