"""The steps that measure the belt's travel. Each returns what it found, in words."""

import math
import time

from edge.calibrate.files import Key, LineFiles
from edge.calibrate.prompts import ask, ask_mm, parse_mm
from edge.calibrate.sensors import Sensors, camera_trips
from edge.terms.errors import TilegateError


def speed(files: LineFiles, sensors: Sensors) -> str:
    """Times two leading edges, since the width of the beam would bias one tile's length."""
    config = files.config
    apart_mm = ask_mm(
        "Lay two tiles on the stopped belt, a metre or more apart. From front edge to front edge"
    )
    if config.photo_eye:
        sensors.start_belt()
        since_ns = time.monotonic_ns()
        print("  Run the belt, so that both pass the photo-eye at full speed.")
        first_ns, second_ns = sensors.eye_trips(since_ns, 2)
    else:
        first_ns, second_ns = camera_trips(files, sensors, 2)
    speed_mm_s = round(apart_mm / (second_ns - first_ns) * 1e9, 1)
    if not config.encoder:
        files.save_settings({("belt", "speed_mm_s"): speed_mm_s})
        return f"The belt runs at {speed_mm_s:g} mm/s."
    mm_per_edge = float(f"{apart_mm / sensors.edges_between(first_ns, second_ns):.5g}")
    # With an encoder the setting is the top speed, which this run may not have reached.
    top_mm_s = max(config.belt.speed_mm_s, math.ceil(speed_mm_s))
    files.save_settings({("encoder", "mm_per_edge"): mm_per_edge, ("belt", "speed_mm_s"): top_mm_s})
    return f"The belt ran at {speed_mm_s:g} mm/s, and moves {mm_per_edge:g} mm for each encoder edge."


def camera(files: LineFiles, sensors: Sensors) -> str:
    config = files.config
    if not config.photo_eye:
        return "Not needed without a photo-eye."
    if config.camera.mode.triggered or config.camera.folder:
        apart_mm = ask_mm("With a tape, from the photo-eye's beam to the middle of the view", 0.0)
    else:
        ask("Lay one tile on the stopped belt, well before the photo-eye and the view. Enter:")
        since_ns = time.monotonic_ns()
        (seen_ns,) = camera_trips(files, sensors, 1)
        (tripped_ns,) = sensors.eye_trips(since_ns, 1)
        apart_mm = _travel_mm(files, sensors, tripped_ns, seen_ns)
    camera_mm = round(apart_mm + config.camera.mode.centring_mm(config.belt), 1)
    if camera_mm < 0:
        raise TilegateError(f"The photo-eye trips too late. Move it {-camera_mm:.0f} mm or more up the belt.")
    files.save_settings({("belt", "camera_mm"): camera_mm})
    return f"The picture is due {camera_mm:g} mm after the photo-eye trips."


def gates(files: LineFiles, sensors: Sensors) -> str:
    config = files.config
    origin = "the photo-eye's beam" if config.photo_eye else "the middle of the view"
    settings: dict[Key, float] = {}
    for index, gate in enumerate(config.gates):
        question = f"With a tape, from {origin} to the middle of gate `{gate.name}`"
        if not (config.encoder and config.photo_eye):
            distance_mm = ask_mm(question) + config.belt.tile_length_mm / 2
        elif answer := ask(f"{question}, in mm; or Enter to let the encoder measure it:"):
            distance_mm = parse_mm(answer) + config.belt.tile_length_mm / 2
        else:
            sensors.start_belt()
            since_ns = time.monotonic_ns()
            ask("Run one tile past the photo-eye, and stop the belt with its middle at the gate. Enter:")
            distance_mm = _travel_mm(files, sensors, sensors.eye_trips(since_ns, 1)[0], time.monotonic_ns())
            sensors.stop_belt()
        settings["gate", index, "distance_mm"] = round(distance_mm, 1)
    files.save_settings(settings)
    return " ".join(
        f"Gate `{gate.name}` has distance_mm = {gate.distance_mm:g}." for gate in files.config.gates
    )


def _travel_mm(files: LineFiles, sensors: Sensors, start_ns: int, end_ns: int) -> float:
    """Negative if `end_ns` came first."""
    if encoder := files.config.encoder:
        edges = sensors.edges_between(*sorted((start_ns, end_ns)))
        return math.copysign(edges * encoder.mm_per_edge, end_ns - start_ns)
    return files.config.belt.speed_mm_s * (end_ns - start_ns) / 1e9
