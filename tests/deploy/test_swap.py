"""Push, rollback and shadow against the real daemon, while its belt runs."""

import itertools
import signal
from types import SimpleNamespace

import psutil
import pytest

from deploy.models import change
from edge.daemon.control import ask
from edge.daemon.models import shadow_path
from edge.station.inspector import Inspector
from edge.terms.changes import UseModel
from edge.terms.errors import TilegateError
from tests.deploy.lines import id_of, journal_of, variant, with_wrong_golden, write_own_line
from tests.edge.daemon.running import Running, sorted_pictures, wait_for

# A verdict has two seconds, so that a busy machine misses no tile by itself.
FAR_GATE = [("distance_mm = 1000", "distance_mm = 2200"), ("pulse_ms = 20", "pulse_ms = 60")]


@pytest.fixture
def daemon(tmp_path, model_path, tiles_folder):
    good, bad = sorted_pictures(Inspector(model_path), tiles_folder)
    with Running(write_own_line(tmp_path, model_path, [*good[:2], bad[0]], FAR_GATE)) as daemon:
        daemon.wait_for_state("running")
        yield daemon


def judged_more(daemon, count):
    def latest():
        status = daemon.status()
        return status.counts.tiles + sum(tile.label is not None for tile in status.in_flight)

    target = latest() + count
    wait_for(lambda: latest() >= target)


def stop(daemon):
    """The tiles that were on the belt by now, and all events, as the journal has them."""
    status = daemon.status()
    count = status.counts.tiles + len(status.in_flight)
    wait_for(lambda: daemon.status().counts.tiles >= count)
    daemon.process.terminate()
    assert daemon.process.wait(30) == 0
    tiles, events = journal_of(daemon.config)
    return tiles[:count], [(event.name, event.detail) for event in events if event.kind == "action"]


def shadow_of(daemon):
    return next(
        (child for child in daemon.vision.children() if "edge.daemon.shadow" in child.cmdline()), None
    )


def test_models_change_between_tiles_and_one_that_fails_changes_nothing(
    daemon, model_path, other_model, tmp_path
):
    config, first, second, vision = daemon.config, id_of(model_path), id_of(other_model), daemon.vision
    judged_more(daemon, 2)
    assert (
        change.push(config, other_model.read_bytes(), "other") == f"{second} is running, in place of {first}."
    )
    judged_more(daemon, 2)

    # The daemon checks for itself, whoever asks.
    ask(config.runtime_folder, UseModel(path=str(with_wrong_golden(model_path, tmp_path / "bad"))))
    assert "golden tiles" in wait_for(lambda: daemon.status().switch_problem)
    # It also goes by the configuration that it started with, which may differ from the file's by now.
    with pytest.MonkeyPatch.context() as patch, pytest.raises(TilegateError, match=f"keeps {second}.*camera"):
        patch.setattr(change, "fit_recipe", lambda *_: SimpleNamespace(ready=SimpleNamespace(model="unfit")))
        change.push(
            config, variant(model_path, tmp_path / "unfit", camera={"gain": 9.0}).read_bytes(), "unfit"
        )
    assert daemon.status().model == id_of(config.model) == second

    change.roll_back(config)
    judged_more(daemon, 2)
    assert daemon.vision == vision
    tiles, actions = stop(daemon)
    assert [tile.number for tile in tiles] == list(range(1, len(tiles) + 1))
    assert [tile.verdict for tile in tiles if tile.verdict == "uninspected"] == []
    assert [model for model, _ in itertools.groupby(tile.model for tile in tiles)] == [first, second, first]
    assert [name for name, _ in actions] == ["push", "push failed", "push failed", "rollback", "stop"]
    assert actions[0] == ("push", f"{first} -> {second}")


def test_a_shadow_is_recorded_moves_no_gate_and_delays_nothing_even_when_it_hangs(
    daemon, model_path, tmp_path
):
    config, strict = daemon.config, variant(model_path, tmp_path / "rejects all", threshold=0.0)
    change.push_shadow(config, strict.read_bytes(), strict.name)
    judged_more(daemon, 6)
    shadow_of(daemon).send_signal(signal.SIGSTOP)
    judged_more(daemon, 6)
    shadow_of(daemon).kill()
    assert "shadow stopped" in wait_for(lambda: daemon.status().switch_problem)
    assert (daemon.status().state, daemon.status().shadow) == ("running", "")

    tiles, _ = stop(daemon)
    assert {(tile.verdict == "good", tile.gate) for tile in tiles} == {(True, ""), (False, "reject")}
    assert all(tile.model == id_of(model_path) for tile in tiles)
    disputed = [tile for tile in tiles if tile.verdict == "good" and tile.shadow_verdict == "reject"]
    assert disputed and all(tile.picture and tile.shadow_model == id_of(strict) for tile in disputed)


def test_model_and_shadow_outlast_a_restart_and_a_promoted_shadow_ends(daemon, model_path, other_model):
    config = daemon.config
    change.push(config, other_model.read_bytes(), "other")
    change.push_shadow(config, model_path.read_bytes(), "first")
    old_shadow = shadow_of(daemon)
    daemon.vision.kill()
    daemon.wait_for_state("degraded")
    wait_for(lambda: daemon.status().shadow == id_of(model_path))
    assert daemon.status().model == id_of(other_model)
    wait_for(lambda: not old_shadow.is_running() or old_shadow.status() == psutil.STATUS_ZOMBIE)

    change.push(config, model_path.read_bytes(), "first")
    assert (daemon.status().shadow, shadow_path(config.model).exists()) == ("", False)
    wait_for(lambda: not daemon.vision.children())
