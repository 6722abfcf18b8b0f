import os

import pytest

from tests.deploy.lines import variant


@pytest.fixture(autouse=True)
def _keep_the_tests_priority(monkeypatch):
    monkeypatch.setattr(os, "nice", lambda _: 0)


@pytest.fixture(scope="session")
def other_model(model_path, tmp_path_factory):
    return variant(model_path, tmp_path_factory.mktemp("other") / "other.tilegate", seed=7)
