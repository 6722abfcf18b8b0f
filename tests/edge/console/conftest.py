import pytest

from tests.edge.console.lines import chromium
from tests.edge.console.standing import StandingLine


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def line(tmp_path):
    with StandingLine(tmp_path) as line:
        yield line
