"""A picture at the size limit, under a real cap on memory."""

import os
import resource
import shutil
import signal
import subprocess
import sys

import cv2
import numpy as np
import pytest

from edge import TilegateError
from edge.files.memory import enough_memory

CAP_BYTES = 1200 * 10**6


@pytest.fixture(scope="module")
def vast(tmp_path_factory):
    """One that cannot even be decoded, and one that fills the memory only when it is worked on."""
    folder = tmp_path_factory.mktemp("vast")
    cv2.imwrite(str(folder / "deep.png"), np.full((8000, 8000, 4), 40000, np.uint16))
    cv2.imwrite(str(folder / "grey.png"), np.full((8000, 8000), 180, np.uint8))
    return folder


def capped(*words):
    # Threads and processes take address space by the core, and the cap is to mean the same on any machine.
    alone = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM", "LOKY_MAX_CPU_COUNT"), "1")
    return subprocess.run(
        [sys.executable, *words],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (CAP_BYTES, CAP_BYTES)),
        env=os.environ | alone,
        capture_output=True,
        text=True,
        timeout=300,
    )


@pytest.mark.parametrize(
    ("words", "picture", "said"),
    [
        ("classify {model} {data}", "deep.png", "30 tiles"),
        ("evaluate {model} {data} -o {data}.html", "deep.png", "30 tiles"),
        ("train {data} -o {data}.tilegate", "grey.png", ""),
        ("shade {data} --tolerance 9", "deep.png", ""),
        ("shade {tiles} --tolerance 9 --try {data}", "deep.png", "stain/synthetic-0004.png"),
    ],
)
def test_a_picture_too_large_for_the_memory_is_named_and_the_rest_are_judged(
    vast, model_path, tiles_folder, tmp_path, words, picture, said
):
    data = shutil.copytree(tiles_folder, tmp_path / "data")
    shutil.copy(vast / picture, data / "good")
    result = capped("-m", "edge", *words.format(model=model_path, data=data, tiles=tiles_folder).split())
    assert (result.returncode, "Traceback" in result.stderr) == (1, False)
    assert f"tilegate: {data}/good/{picture} needs more memory" in result.stderr
    assert said in result.stdout


def test_python_gets_a_tilegate_error_for_such_a_picture(vast, model_path):
    code = "import sys, edge; edge.Inspector(sys.argv[1]).inspect(sys.argv[2])"
    last = capped("-c", code, model_path, vast / "deep.png").stderr.splitlines()[-1]
    assert f"TilegateError: {vast}/deep.png needs more memory" in last


def test_python_gets_a_tilegate_error_for_pixels_that_leave_no_room_to_work(model_path):
    code = """if True:
        import resource, sys, edge, numpy, psutil
        inspector, pixels = edge.Inspector(sys.argv[1]), numpy.full((8000, 8000, 3), 99, numpy.uint8)
        resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 10**7,) * 2)
        inspector.inspect(pixels)"""
    assert (
        "TilegateError: The picture needs more memory"
        in capped("-c", code, model_path).stderr.splitlines()[-1]
    )


def test_another_error_of_opencv_is_not_blamed_on_the_memory():
    with pytest.raises(cv2.error), enough_memory("a.png"):
        cv2.resize(np.zeros((4, 4), np.uint8), (0, 0))


def test_a_killed_measuring_process_gives_a_clear_error(tiles_folder, monkeypatch):
    from training.data import extract
    from training.data.dataset import read_dataset

    def killed(sources, parent=os.getpid()):  # noqa: B008
        assert os.getpid() != parent
        os.kill(os.getpid(), signal.SIGKILL)

    monkeypatch.setattr(extract, "BYTES_A_PROCESS", 1)
    monkeypatch.setattr(extract, "cpu_count", lambda: 2)
    monkeypatch.setattr(extract, "_survey_batch", killed)
    with pytest.raises(TilegateError, match="killed, most likely for lack of memory"):
        extract.survey(read_dataset(tiles_folder))
