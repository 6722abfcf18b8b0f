"""Learns shade lots from a folder of reference tiles, and adds them to a model."""

import dataclasses
import math
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from edge.camera.record import CameraRecord, differences, read_record
from edge.files.pictures import find_pictures, read_picture
from edge.model.bundle import Bundle
from edge.model.colour import Colorimeter, difference, sample
from edge.station.optics import FileOptics
from edge.terms.errors import TilegateError
from edge.terms.lots import MOST_LOTS, NO_LOT, Profile, Shades, Triple

MOST_CLIPPED = 0.5
"""The share of a reference tile that may be at full white in any channel. Real marble photos reach 0.4."""


class References(NamedTuple):
    files: dict[str, list[Path]]
    colours: dict[str, list[Triple]]
    in_colour: bool
    camera: CameraRecord | None
    """What `capture` recorded, if it took them."""


def read_tile(file: Path) -> np.ndarray:
    located = FileOptics().see(read_picture(file))
    if located.problem:
        raise TilegateError(f"{file}: {located.problem}. Replace or remove it.")
    return located.tile


def read_references(folder: Path, profile: Profile | None) -> References:
    files = _by_lot(folder)
    colour_of, in_colour = Colorimeter(profile), set()
    colours: dict[str, list[Triple]] = {lot: [] for lot in files}
    for lot in files:
        for file in files[lot]:
            tile = read_tile(file)
            pixels = sample(tile)
            if (pixels == 255).any(axis=2).mean() > MOST_CLIPPED:
                raise TilegateError(f"{file} is too bright to show its shade. Lower the exposure.")
            in_colour.add(bool(np.ptp(pixels, axis=2).any()))
            colours[lot].append(colour_of(tile))
    if len(in_colour) > 1 or (profile and False in in_colour):
        raise TilegateError(f"{folder} holds grey pictures. Take all of them, and any chart, the same way.")
    return References(files, colours, True in in_colour, read_record(folder))


def learn(references: References, tolerance: float, profile: Profile | None) -> Shades:
    """A lot's colour is the median of its tiles, so that a stray one does not move it."""
    lots = {
        lot: tuple(np.median(tiles, axis=0).round(3).tolist()) for lot, tiles in references.colours.items()
    }
    shades = Shades(lots, tolerance, profile)
    for lot, tiles in references.colours.items():
        gaps = [difference(lots[lot], tile) for tile in tiles]
        if np.median(gaps) > tolerance:
            raise TilegateError(
                f"Most tiles of the lot `{lot}` are more than {tolerance:g} {shades.unit} from its middle. "
                f"Split the lot, or give --tolerance {math.ceil(max(gaps) * 10) / 10:g} to hold them all."
            )
    return shades


def add_to(bundle: Bundle, shades: Shades, references: References) -> Bundle:
    manifest = bundle.manifest
    if manifest.kind != "pictures":
        raise TilegateError("The model was trained on a table. Shade lots need one trained on pictures.")
    check_same_camera(manifest.camera, references, "The model's training tiles were")
    manifest = msgspec.structs.replace(
        manifest,
        shades=shades,
        colour=manifest.colour or references.in_colour,
        camera=manifest.camera or msgspec.to_builtins(references.camera),
    )
    return dataclasses.replace(bundle, manifest=manifest)


def check_same_camera(recorded: dict[str, Any] | None, references: References, subject: str) -> None:
    if recorded and references.camera and (changes := differences(recorded, references.camera)):
        raise TilegateError(
            f"{subject} not shot as the reference tiles were: {'; '.join(changes)}. "
            "Shoot both on the same line, with the same settings."
        )


def _by_lot(folder: Path) -> dict[str, list[Path]]:
    remedy = "Give a folder that holds a folder of pictures for each lot."
    files: dict[str, list[Path]] = {}
    for file in find_pictures(folder):
        if file.parent == folder:
            raise TilegateError(f"{file} is in no lot's folder. {remedy}")
        files.setdefault(file.relative_to(folder).parts[0], []).append(file)
    if not files:
        raise TilegateError(f"There are no pictures in {folder}. {remedy}")
    if len(files) > MOST_LOTS:
        raise TilegateError(f"{folder} has {len(files)} lots. Keep to {MOST_LOTS} or fewer.")
    names: dict[str, str] = {}
    for lot in files:
        plain = lot.strip().casefold()
        if plain == NO_LOT or not lot.isprintable():
            raise TilegateError(f"A lot cannot be called {lot!r}. Rename that folder.")
        if names.setdefault(plain, lot) != lot:
            raise TilegateError(
                f"`{names[plain]}` and `{lot}` look like one lot. Join or rename the folders."
            )
    return files
