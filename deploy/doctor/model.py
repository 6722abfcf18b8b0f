"""Checks the model against the line, and measures what the two can do together."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from deploy.doctor.findings import Finding, ok, warn
from deploy.doctor.marks import check_smallest_defect
from deploy.doctor.pace import blur_mm, check_blur, check_first_gate, check_rate, time_inspection
from edge.config import Config
from edge.files.pictures import decode_picture, find_pictures, read_picture
from edge.station.fit import fit_recipe, read_trained
from edge.station.optics import Optics
from edge.terms.errors import TilegateError

MOST_SMEAR_PX = 50


def check_model(line: Config, path: Path) -> Iterator[Finding]:
    config, _, station, _, _ = fit_recipe(line, read_trained(path), path)
    assert station
    optics, model = station.optics, station.model
    golden = [decode_picture(png, f"A golden tile of {path}") for png in model.bundle.golden_pictures]
    if not golden:
        raise TilegateError(f"{path} has no golden tiles. Train it again.")
    features = len(model.manifest.features)
    yield ok(
        "model", f"{model.model_id}, of {features} features, gives its golden results and fits the line."
    )

    timing = time_inspection(config, station, golden[0])
    yield check_rate(config, timing)
    yield check_first_gate(config, timing)

    mm_per_px = optics.mm_per_px or _scale_of_folder(config, optics)
    if mm_per_px:
        source = "" if optics.mm_per_px else ", going by tile_length_mm and the folder's pictures"
        yield ok("scale", f"{mm_per_px:.3g} mm a pixel{source}.", mm_per_px=mm_per_px)
        yield check_blur(config, mm_per_px)
    else:
        found = f"Not known, and so neither is the motion blur in pixels; it is {blur_mm(config):.2f} mm."
        yield warn("scale", found, "Run `sudo tilegate calibrate scale`, or set mm_per_px in [camera].")
    blur_px = min(blur_mm(config) / mm_per_px, MOST_SMEAR_PX) if mm_per_px else 0.0
    yield check_smallest_defect(model, golden, mm_per_px, blur_px, config.camera.sideways)


def _scale_of_folder(config: Config, optics: Optics) -> float | None:
    if not config.camera.gives_files:
        return None
    seen = (optics.see(read_picture(path)) for path in find_pictures(Path(config.camera.folder))[:5])
    lengths_px = [located.tile.shape[config.camera.sideways] for located in seen if not located.problem]
    return config.belt.tile_length_mm / float(np.median(lengths_px)) if lengths_px else None
