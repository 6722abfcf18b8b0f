import os
import subprocess
import sys

import pytest

from edge.files.writing import check_destination, head_of
from edge.terms.errors import TilegateError


def check(path, *inputs):
    check_destination(path, "a log", lambda path: head_of(path).startswith(b"log"), inputs)


@pytest.mark.parametrize("content", [None, b"", b"log of yesterday"])
def test_a_new_file_an_empty_one_and_an_earlier_output_may_be_written(tmp_path, content):
    if content is not None:
        (tmp_path / "out").write_bytes(content)
    check(tmp_path / "out", tmp_path / "absent", None)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == ([] if content is None else [content])


@pytest.mark.parametrize(
    ("name", "message"),
    [
        (".", "is a folder"),
        ("absent/out", "There is no folder"),
        ("notes", "exists and is not a log"),
        ("pipe", "exists and is not a log"),
        ("input", "also an input"),
        ("soft", "also an input"),
        ("hard", "also an input"),
        ("x" * 250, "cannot be written: File name too long"),
    ],
)
def test_anything_else_is_refused_by_name(tmp_path, name, message):
    (tmp_path / "notes").write_bytes(b"mine")
    (tmp_path / "input").write_bytes(b"log to be read")
    (tmp_path / "soft").symlink_to("input")
    (tmp_path / "hard").hardlink_to(tmp_path / "input")
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(TilegateError, match=message):
        check(tmp_path / name, tmp_path / "input")


def test_the_check_loads_no_numpy():
    code = "import sys, edge.files.writing; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], timeout=60).returncode == 0
