"""Synthetic tiles and one real model, made once for all tests."""

import contextlib
import io
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

from edge.sim.tiles import write_tiles

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if {"demo", "mapped"} & set(item.fixturenames):
            item.add_marker("maps")


@pytest.fixture(scope="session")
def half_the_steps():
    """Synthetic defects are plain enough."""
    from training.maps import crossing

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(crossing, "SHIPPED_STEPS", crossing.SHIPPED_STEPS // 2)
        yield


@pytest.fixture(scope="session")
def shared():
    if not (SHARED / "data").is_dir():
        pytest.skip("needs the real tiles in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def tiles_folder(tmp_path_factory):
    """Class folders of tiles that the model has not seen."""
    folder = tmp_path_factory.mktemp("tiles")
    write_tiles(folder, {"good": 20, "crack": 5, "stain": 5}, seed=2)
    return folder


@pytest.fixture(scope="session")
def training_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("training")
    write_tiles(folder, {"good": 36, "crack": 12, "stain": 12}, seed=1)
    return folder


@pytest.fixture(scope="session")
def trained(training_folder):
    from training.data.dataset import read_dataset
    from training.learning.pipeline import Options, train

    return train(read_dataset(training_folder), Options(maps=False))


@pytest.fixture(scope="session")
def mapped(tmp_path_factory, half_the_steps):
    """Learnt from damaged tiles alone, on a belt and marked as in YOLO, so that its features are all of maps."""
    from tests.training.damaged import write_yolo
    from training.data.dataset import read_dataset
    from training.learning.pipeline import train

    return train(read_dataset(write_yolo(tmp_path_factory.mktemp("yolo"), 24, seed=1)))


@pytest.fixture(scope="session")
def mapped_path(mapped, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "mapped.tilegate"
    path.write_bytes(mapped.bundle.pack())
    return path


@pytest.fixture(scope="session")
def demo(tmp_path_factory, half_the_steps):
    """What `tilegate demo` leaves: a model that marks five kinds, its rules at 0.5 mm a pixel, and new tiles."""
    from edge.cli import main

    folder = tmp_path_factory.mktemp("demo")
    with contextlib.redirect_stdout(io.StringIO()) as said:
        assert main(["demo", "-o", str(folder)]) == 0
    model, rules = folder / "demo.tilegate", folder / "demo.rules.toml"
    return SimpleNamespace(
        folder=folder, model=model, rules=rules, belt=folder / "belt", said=said.getvalue()
    )


@pytest.fixture(scope="session")
def model_path(trained, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "synthetic.tilegate"
    path.write_bytes(trained.bundle.pack())
    return path
