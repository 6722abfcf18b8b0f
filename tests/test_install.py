"""Installs into a new environment, away from the checkout, as a user would."""

import json
import subprocess
import sys
from pathlib import Path

from edge.sim.tiles import write_tiles

CHECKOUT = Path(__file__).resolve().parents[1]


def test_the_base_install_sorts_and_the_train_extra_trains(model_path, tiles_folder, tmp_path):
    def run(*words, check=True):
        result = subprocess.run([str(word) for word in words], cwd=tmp_path, capture_output=True, text=True)
        assert not (check and result.returncode), result.stderr
        return result

    run(sys.executable, "-m", "venv", "--without-pip", "env")
    tilegate = tmp_path / "env/bin/tilegate"
    pip = (sys.executable, "-m", "pip", "--python", tmp_path / "env/bin/python")
    run(*pip, "install", "--no-compile", f"git+{CHECKOUT.as_uri()}")
    assert "scikit-learn" not in run(*pip, "list").stdout
    verdicts = [
        json.loads(line)
        for line in run(tilegate, "classify", model_path, tiles_folder, "--json").stdout.splitlines()
    ]
    belt = json.loads(run(tilegate, "simulate", model_path, tiles_folder, "--tiles", 30, "--json").stdout)
    assert belt["diverted"] == sum(verdict["reject"] for verdict in verdicts) >= 10
    refusal = run(tilegate, "train", tiles_folder, "-o", "m.tilegate", check=False)
    assert (refusal.returncode, "`train` extra" in refusal.stderr, "Traceback" in refusal.stderr) == (
        1,
        True,
        False,
    )

    run(sys.executable, "-m", "build", "--wheel", "--outdir", "dist", CHECKOUT)
    run(*pip, "uninstall", "--yes", "tilegate")
    run(*pip, "install", "--no-compile", f"{next((tmp_path / 'dist').glob('*.whl'))}[train]")
    write_tiles(tmp_path / "tiles", {"good": 12, "crack": 8}, seed=0, size=(96, 96))
    run(tilegate, "train", "tiles", "-o", "m.tilegate")
    assert (
        json.loads(run(tilegate, "simulate", "m.tilegate", "tiles", "--tiles", 20, "--json").stdout)[
            "diverted"
        ]
        >= 8
    )
    assert list(tmp_path.glob("env/lib/*/site-packages/deploy/systemd/*.service"))
