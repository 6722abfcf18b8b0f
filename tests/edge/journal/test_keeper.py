import os
import resource
import shutil
import threading

import numpy as np
import pytest

from edge.config.journal import MB, PICTURES
from edge.files.pictures import read_picture
from edge.journal import keeper as keeper_module
from edge.journal import picture_folder as folder_module
from edge.journal.keeper import PictureKeeper
from edge.journal.picture_folder import PictureFolder
from tests.edge.journal.samples import CRACK, GOOD, settings_in, wait_for


@pytest.fixture(autouse=True)
def _patient(monkeypatch):
    monkeypatch.setattr(keeper_module, "CLOSE_S", 60)
    monkeypatch.setattr(keeper_module, "RETRY_S", 0.01)


def noise(*shape):
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8)


def kept_in(folder):
    return sorted(str(path.relative_to(folder / PICTURES)) for path in folder.rglob("*.png"))


@pytest.mark.parametrize("shape", [(40, 60), (40, 60, 3)])
def test_a_picture_is_kept_exactly_though_the_camera_reuses_its_buffer(tmp_path, shape):
    buffer = noise(*shape)
    with PictureKeeper(settings_in(tmp_path)) as keeper:
        name = keeper.keep(buffer[5:, 7:], CRACK)
        buffer[:] = 0
    assert np.array_equal(read_picture(tmp_path / PICTURES / name), noise(*shape)[5:, 7:])


@pytest.mark.parametrize(
    ("changes", "passes", "others"),
    [
        ({"pass_picture_every": 4}, 3, 2),
        ({"pass_picture_every": 0}, 0, 2),
        ({"picture_mb_per_hour": 0}, 0, 0),
    ],
)
def test_rejects_doubtful_tiles_and_a_sample_of_passes_are_kept(tmp_path, changes, passes, others):
    with PictureKeeper(settings_in(tmp_path, **changes)) as keeper:
        good = [keeper.keep(noise(8, 8), GOOD) for _ in range(12)]
        bad = [keeper.keep(noise(8, 8), CRACK), keeper.keep(noise(8, 8), GOOD, doubtful=True)]
    assert (sum(map(bool, good)), sum(map(bool, bad))) == (passes, others)
    assert kept_in(tmp_path) == [name for name in good + bad if name]


def test_the_hourly_allowance_stops_passes_first_and_then_rejects(tmp_path):
    with PictureKeeper(settings_in(tmp_path, picture_mb_per_hour=1, pass_picture_every=1)) as keeper:

        def keep_all(verdict):
            while name := keeper.keep(noise(300, 200), verdict):
                wait_for((tmp_path / PICTURES / name).exists)
            return len(kept_in(tmp_path))

        # Half an hour's allowance is 500 kB, and a picture costs 76 kB.
        assert (keep_all(GOOD), keep_all(CRACK)) == (4, 7)


def test_a_hung_disk_blocks_no_call_and_bounds_memory(tmp_path, monkeypatch):
    disk = threading.Event()
    monkeypatch.setattr(folder_module, "write_atomically", lambda *_: disk.wait())
    with PictureKeeper(settings_in(tmp_path)) as keeper:
        names = [keeper.keep(np.zeros((1000, 1000), np.uint8), CRACK) for _ in range(100)]
        disk.set()
    assert sum(map(bool, names)) == keeper_module.QUEUE_BYTES // MB


def test_only_large_pictures_are_compressed_at_a_lower_priority_than_tiles_are_judged(tmp_path, monkeypatch):
    own, seen = os.nice(0), []
    monkeypatch.setattr(folder_module, "write_atomically", lambda *_: seen.append(os.nice(0)))
    with PictureKeeper(settings_in(tmp_path)) as keeper:
        monkeypatch.setattr(keeper_module, "LARGE_VALUES", 1000)
        keeper.keep(noise(8, 8), CRACK)
        keeper.keep(noise(40, 40), CRACK)
    assert (os.nice(0), seen) == (own, [own, min(own + keeper_module.NICENESS, 19)])


def test_a_full_disk_is_an_alarm_that_clears_itself(tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    pixels = noise(1000, 1000)
    with PictureKeeper(settings_in(tmp_path)) as keeper:
        resource.setrlimit(resource.RLIMIT_FSIZE, (900_000, limits[1]))
        try:
            name = keeper.keep(pixels, CRACK)
            assert "Free some space" in wait_for(lambda: keeper.problem)
            assert keeper.keep(pixels, CRACK) == ""
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        wait_for(lambda: not keeper.problem)
    assert kept_in(tmp_path) == [name]


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
def test_the_thread_does_not_die_in_silence(tmp_path):
    with PictureKeeper(settings_in(tmp_path)) as keeper:
        keeper.keep(noise(8, 8, 7), CRACK)
        assert "no longer saved" in wait_for(lambda: keeper.problem)


def test_pictures_leave_the_last_of_the_disk_to_the_records(tmp_path, monkeypatch):
    nearly_full = shutil.disk_usage(tmp_path)._replace(free=50 * MB)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: nearly_full)
    with PictureKeeper(settings_in(tmp_path)) as keeper:
        keeper.keep(noise(8, 8), CRACK)
        assert "nearly full" in wait_for(lambda: keeper.problem)
    assert kept_in(tmp_path) == []


def test_the_quota_takes_the_oldest_pictures_across_restarts_and_nothing_else(tmp_path, monkeypatch):
    monkeypatch.setattr(folder_module, "PER_FOLDER", 3)
    (tmp_path / PICTURES / "favourites").mkdir(parents=True)
    (tmp_path / PICTURES / "favourites" / "notes.txt").touch()
    names = []
    for _ in range(3):
        pictures = PictureFolder(settings_in(tmp_path, quota_mb=20))
        for _ in range(8):
            names.append(pictures.name(located=True))
            pictures.put(names[-1], bytes(1_200_000))
    assert kept_in(tmp_path) == names[-8:]
    assert (tmp_path / PICTURES / "favourites" / "notes.txt").exists()
    shutil.rmtree(tmp_path / PICTURES)
    names = [pictures.name(located=True) for _ in range(3)]
    for name in names:
        pictures.put(name, bytes(1_200_000))
    assert kept_in(tmp_path) == names


def test_a_name_that_was_given_but_never_written_is_not_given_again(tmp_path):
    assert PictureFolder(settings_in(tmp_path)).name(True) != PictureFolder(settings_in(tmp_path)).name(True)
