"""Checks the camera's trigger mode, and that it delivers frames."""

import time
from contextlib import closing

from deploy.doctor.findings import Finding, fail, ok, warn
from deploy.install.machine import Machine
from edge.config.camera import CameraSettings
from edge.station.opener import open_camera
from edge.terms.status import Status

TRIGGER_MODE = "/sys/module/imx296/parameters/trigger_mode"
WATCH_S = 1.0


def check_trigger(machine: Machine, camera: CameraSettings) -> Finding:
    wanted = camera.mode.triggered
    setting = machine.read(TRIGGER_MODE).strip()
    if wanted and not setting:
        remedy = "Attach a Global Shutter camera, or choose another mode in [camera]."
        return fail("trigger", "external-trigger needs the Global Shutter camera's driver.", remedy)
    on = setting not in ("", "0")
    found = f"The external trigger is {'on' if on else 'off'}, and the mode is {camera.mode.name}."
    if on != wanted:
        remedy = f"The service sets it as it starts. By hand: echo {int(wanted)} | sudo tee {TRIGGER_MODE}"
        return fail("trigger", found, remedy)
    return ok("trigger", found)


def check_camera(camera: CameraSettings, running: Status | None) -> Finding:
    """Only one process can have the camera, so a running daemon is asked in its place."""
    if running:
        for alarm in running.alarms:
            if alarm.code in ("vision", "blind"):
                return fail("camera", alarm.cause, alarm.remedy)
        if running.state == "starting":
            return warn("camera", "The daemon is still opening it.", "Run doctor again in a minute.")
        return ok("camera", "The running daemon has it, and reports no trouble.")
    with closing(open_camera(camera, belt_px_per_s=1000)) as source:
        if camera.folder:
            return ok("camera", f"The pictures in {camera.folder} stand in for it.")
        name = " ".join(source.identity or ())
        if camera.mode.triggered or camera.belt_clocked:
            when = "while the belt moves" if camera.belt_clocked else "with a trigger"
            return ok("camera", f"{name} opens. Frames come only {when}: `doctor --challenge` proves them.")
        frames = gaps = 0
        until_s = time.monotonic() + WATCH_S
        while time.monotonic() < until_s or not frames:
            for frame in source.read(0.1):
                frames, gaps = frames + 1, gaps + frame.after_gap
    width, height = camera.frame_size
    found = f"{name}: {frames} frames of {width}x{height} in {WATCH_S:g} s, with {gaps} gaps."
    if gaps:
        return warn("camera", found, "Set frame_rate in [camera] to one it can hold, and check its cable.")
    return ok("camera", found)
