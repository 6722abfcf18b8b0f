"""A hundred changeovers of the real daemon on mock pins: `make test-changeover`. About three minutes."""

import pytest

from tests.edge.daemon.running import ENCODER, Running
from tests.edge.daemon.test_changeover import add_dark, change_over, judged_some, ruling
from tests.edge.daemon.two_products import write_products


@pytest.mark.parametrize("encoder", ["", ENCODER], ids=["steady", "encoder"])
def test_a_hundred_changeovers_pass_no_tile_unproven_and_leak_nothing(
    tmp_path, model_path, tiles_folder, encoder
):
    path, env = write_products(tmp_path, model_path, tiles_folder, encoder)
    add_dark(path)
    with Running(path, env=env) as daemon:
        daemon.wait_for_state("running")
        judged_some(daemon)
        vision = daemon.vision
        change_over(daemon, 10)
        early = vision.memory_info().rss, vision.num_fds()
        change_over(daemon, 90)
        grown_mb, opened = (vision.memory_info().rss - early[0]) / 1e6, vision.num_fds() - early[1]
        ends = ruling(daemon)
    print(f"\n{ends.total()} tiles: {dict(sorted(ends.items()))}; vision grew by {grown_mb:.1f} MB")
    assert grown_mb < 20 and opened <= 1
    assert min(ends[name, kind] for name in ("light", "dark") for kind in ("good", "bad")) >= 10
