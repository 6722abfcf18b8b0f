"""Run by the installer inside a new release, as the service's user, before anything relies on that release.

python -m deploy.install.probe CONFIG [--pi]
"""

import json
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from edge.config import load_config
from edge.terms.errors import TilegateError


def probe(config_path: Path, pi: bool) -> dict[str, object]:
    config = load_config(config_path)
    picamera2 = ["picamera2"] if pi and config.camera.driver == "picamera2" else []
    for module in ("numpy", "cv2", "edge.model.runtime", "gpiozero", *picamera2):
        try:
            import_module(module)
        except (ImportError, ValueError) as error:
            raise TilegateError(
                f"{module} does not load ({error}). Remove any numpy that pip has put over the system's, "
                "run `sudo apt full-upgrade`, and install again."
            ) from error
    if pi and not find_spec("lgpio"):  # Importing it would leave a pipe in the working folder.
        raise TilegateError("lgpio is missing. Run `sudo apt install python3-lgpio`, and install again.")
    from edge.camera.genicam import load_aravis
    from edge.daemon.recipes import Recipes
    from edge.model.recipe import read_recipe
    from edge.station.fit import fit_recipe

    if config.camera.driver == "genicam":
        load_aravis()
    try:
        path = Recipes(config.model).current()
        fit_recipe(config, read_recipe(path), path)
        problem = ""
    except TilegateError as error:
        problem = str(error)
    return {"outputs": list(config.outputs.values()), "model_problem": problem}


if __name__ == "__main__":
    try:
        print(json.dumps(probe(Path(sys.argv[1]), "--pi" in sys.argv[2:])))
    except TilegateError as failure:
        sys.exit(f"tilegate: {failure}")
