import pytest

from edge.cli import main


@pytest.fixture
def tilegate(capsys):
    def run(*words):
        status = main([str(word) for word in words])
        return status, *capsys.readouterr()

    return run
