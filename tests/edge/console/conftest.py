import pytest
from playwright.sync_api import expect

from edge.files.pictures import find_pictures, read_picture
from edge.model.model import Model
from tests.edge.console.lines import chromium, watched_page
from tests.edge.console.standing import StandingLine

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def line(tmp_path):
    with StandingLine(tmp_path) as line:
        yield line


@pytest.fixture
def page(browser, line):
    with watched_page(browser, line.url) as page:
        yield page


@pytest.fixture
def cracked(model_path, tiles_folder):
    """A picture that the model rejects for its score, and the verdict."""
    model = Model(model_path)
    judged = (
        (pixels, model.judge(pixels)) for pixels in map(read_picture, find_pictures(tiles_folder / "crack"))
    )
    return next(pair for pair in judged if (pair[1].rejected_for, pair[1].label) == ("score", "crack"))
