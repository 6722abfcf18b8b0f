"""The installer carries its own code, wherever it is run from."""

import subprocess
import sys

import pytest

from deploy.install.download import SYSTEMS, applying
from deploy.install.kit import check_kit, pack_kit
from deploy.install.wheel import own_metadata, own_wheel
from edge.terms.errors import TilegateError


def test_pip_takes_the_wheel_and_the_installed_copy_packs_the_same_one(tmp_path):
    wheel = own_wheel()
    (tmp_path / wheel.name).write_bytes(wheel.content)
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-index", "--no-deps", "--no-compile"]
    subprocess.run([*pip, "--target", tmp_path / "site", tmp_path / wheel.name], check=True)
    assert (tmp_path / "site/deploy/systemd/tilegate.service").is_file() and (
        tmp_path / "site/bin/tilegate"
    ).is_file()
    script = (
        "import sys; from deploy.install.wheel import own_wheel; sys.stdout.buffer.write(own_wheel().content)"
    )
    again = subprocess.run(
        [sys.executable, "-S", "-c", script], cwd=tmp_path / "site", capture_output=True, check=True
    )
    assert again.stdout == wheel.content


@pytest.mark.parametrize("words", [[], ["uninstall"]])
def test_a_kit_needs_nothing_but_python(tmp_path, words):
    (kit := tmp_path / "kit.pyz").write_bytes(pack_kit())
    done = subprocess.run([sys.executable, "-I", "-S", kit, *words, "--help"], capture_output=True, text=True)
    assert done.stdout.startswith(f"usage: tilegate deploy {words[0] if words else 'install'}"), done.stderr


def test_what_is_no_kit_is_refused(model_path, tmp_path):
    (tmp_path / "cut.pyz").write_bytes(pack_kit()[:5000])
    for path in (model_path, tmp_path / "cut.pyz"):
        with pytest.raises(TilegateError, match="not a kit"):
            check_kit(path)


def test_each_system_gets_the_runtime_that_works_on_it():
    def runtimes(name):
        lines = applying(own_metadata()[1], SYSTEMS[name], "aarch64")
        return [line.partition(">")[0] for line in lines if "lite" in line]

    assert (runtimes("bookworm"), runtimes("trixie")) == (["tflite-runtime"], ["ai-edge-litert"])
