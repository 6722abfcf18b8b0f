"""The installer in a chroot, from the source folder and with nothing but Python: real apt, real pip."""

import os
import shutil
from pathlib import Path

from deploy.install.wheel import SOURCE


def test_a_bare_python_installs_from_the_source_folder_and_the_installed_copy_can_too(root, model_path):
    for name in ("edge", "deploy", "systemd"):
        shutil.copytree(SOURCE / name, root.path / "source" / name)
    shutil.copy(SOURCE / "pyproject.toml", root.path / "source")
    shutil.copy(model_path, root.path / "first.tilegate")
    shutil.copy("/etc/resolv.conf", root.path / "etc")
    if trusted := os.environ.get("PIP_CERT"):  # as behind a proxy with a certificate of its own
        (root.path / "usr/local/share/ca-certificates").mkdir(parents=True)
        shutil.copy(trusted, root.path / "usr/local/share/ca-certificates" / f"{Path(trusted).stem}.crt")

    said = root.run("cd /source; python3 -m edge deploy install --yes --model /first.tilegate", network=True)
    assert "Install with apt: python3-pip-whl" in said
    assert root.run("systemctl is-enabled tilegate") == "enabled\n"
    numpy = root.run("/opt/tilegate/venv/bin/python -c 'import numpy; print(numpy.__file__)'")
    assert numpy.startswith("/usr/lib/python3/dist-packages/")
    assert "gpio=22=op,dl" in root.run("cat /boot/firmware/config.txt")
    assert "Nothing to change" in root.run("rm -r /source; tilegate deploy install")

    root.run("tilegate deploy uninstall --purge --yes; ! id tilegate")
    assert root.run("find / -xdev -name '*tilegate*' ! -name first.tilegate") == ""
