"""Runs a model and a folder of pictures down the virtual belt."""

import contextlib
import os
import sys
import time
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from random import Random

import msgspec
from msgspec.structs import replace

from edge.config import Config
from edge.config.camera import CameraSettings
from edge.config.journal import JournalSettings
from edge.config.line import BeltSettings, EncoderSettings, EyeSettings, GateSettings, SignalSettings
from edge.config.recipe import RecipeSettings
from edge.files.pictures import find_pictures
from edge.journal.store import Store
from edge.line.routing import Routing
from edge.model.recipe import RecipeFile
from edge.sim.belt import BeltTile
from edge.sim.faults import FAULTS
from edge.sim.line import VirtualLine
from edge.sim.line_folder import claim_folder, line_folder
from edge.sim.referee import Ruling, Summary
from edge.sim.wear import WEARS, level_at
from edge.station.fit import OpticsFor, check_no_scale, file_optics, fit_recipe, read_trained
from edge.station.optics import scaled_optics
from edge.station.rule_files import read_rules
from edge.terms.errors import TilegateError
from edge.terms.messages import Ready
from edge.terms.records import Entry, ModelRecord, Run
from edge.terms.rules import Rules
from edge.terms.units import MS
from edge.terms.verdict import Verdict

JOURNAL_BATCH = 2000
STANDARD_LINE = Config(
    model=Path(),
    belt=BeltSettings(speed_mm_s=600, tile_length_mm=150, camera_mm=200),
    photo_eye=EyeSettings(pin=17),
    encoder=EncoderSettings(pin=27, mm_per_edge=10),
    camera=CameraSettings(frame_rate=20),
    gates=(GateSettings(pin=22, distance_mm=600, lead_ms=20, confirm_pin=23, confirm_mm=120),),
    signals=SignalSettings(line_ok_pin=24, alarm_pin=25),
)


class TileLog(msgspec.Struct, frozen=True):
    file: str
    inspected: bool
    diverted: bool
    label: str | None
    score: float | None
    gate: str
    """The gate that took it. Empty if none did."""
    lifted_off: bool
    lot: str = ""
    grade: str = ""
    reason: str = ""


def simulate(
    model: Path,
    images: Path,
    tiles: int | None = None,
    *,
    faults: bool = False,
    drift: str | None = None,
    seed: int = 0,
    config: Config | None = None,
    rules: Path | None = None,
    mm_per_px: float | None = None,
    journal: Path | None = None,
    console: int | None = None,
    on_tile: Callable[[TileLog], None] | None = None,
) -> Summary:
    """The pictures come in a shuffled order, each once before any comes again; by default just once.

    With a port for the `console`, they come in real time, and by default until Ctrl-C. The line is then kept in `journal`.
    """
    recipe = read_trained(model, read_rules(rules) if rules else None)
    if config:
        check_no_scale(mm_per_px)
    else:
        # The standard line has neither a real one's gates nor its camera.
        own = recipe.settings
        recipe = recipe._replace(settings=RecipeSettings(threshold=own.threshold, rules=own.rules))
    optics_for = file_optics if config else _from_any_camera(recipe, mm_per_px)
    line_config = config or _standard_line(recipe.settings.rules)
    _, _, station, _, ready = fit_recipe(line_config, recipe, model, optics_for=optics_for)
    assert station
    if journal and config and journal.resolve() == config.journal.folder.resolve():
        raise TilegateError(f"{journal} is the line's own journal. Give --journal a new folder.")
    config = _as_area_line(line_config)
    files = _shuffled_pictures(images, seed)
    total = tiles or (sys.maxsize if console else len(files))
    if drift and console:
        raise TilegateError("--drift takes thousands of tiles, too many for real time. Leave out --console.")

    @cache
    def inspect(file: Path, level: float) -> Verdict:
        pixels = station.read(file)
        return station.inspect(WEARS[drift](pixels, level) if drift else pixels)

    def tell(tile: BeltTile, ruling: Ruling) -> None:
        if on_tile:
            verdict = tile.verdict if ruling.inspected else None
            label, score = (verdict.label, verdict.score) if verdict else (None, None)
            file, lot = str(files[tile.number % len(files)]), verdict.lot if verdict else ""
            grade, reason = (verdict.grade, verdict.reason) if verdict else ("", "")
            on_tile(TileLog(file, *ruling, label, score, tile.lane, tile.lifted, lot, grade, reason))

    with (
        _recording(journal, config, model, ready)
        if journal and not console
        else contextlib.nullcontext() as on_record
    ):
        line = VirtualLine(
            config,
            lambda tile: inspect(
                files[tile.number % len(files)], level_at(tile.number, total) if drift else 0
            ),
            ready,
            total,
            faults=[name for name in FAULTS if faults and (config.encoder or name != "dead_encoder")],
            seed=seed,
            on_tile=tell,
            on_record=on_record,
        )
        if console:
            from edge.sim.live import run_live

            with line_folder(
                journal or Path(f"tilegate-line-{console}"), config, model, recipe, images, console
            ) as live:
                run_live(live, line, optics_for, lambda tile: files[tile.number % len(files)])
        else:
            line.run()
    return line.summary


def _from_any_camera(file: RecipeFile, mm_per_px: float | None) -> OpticsFor:
    recorded = file.bundle.manifest.camera if file.bundle else None
    return lambda *_: scaled_optics(mm_per_px, recorded)


def _standard_line(rules: Rules) -> Config:
    """With a lane for each grade but the best, which goes straight on."""
    lanes = [
        GateSettings(
            name=f"grade {grade}"[:40],
            pin=2 + place,
            distance_mm=900 + 300 * place,
            lead_ms=20,
            takes="passes",
            grades=(grade,),
        )
        for place, grade in enumerate(rules.grades[1:])
    ]
    return replace(STANDARD_LINE, gates=(*STANDARD_LINE.gates, *lanes))


def _shuffled_pictures(images: Path, seed: int) -> list[Path]:
    files = [images] if images.is_file() else find_pictures(images)
    if not files:
        raise TilegateError(
            f"There are no pictures in {images}. Give a folder of PNG, JPEG, BMP or TIFF files."
        )
    Random(seed).shuffle(files)
    return files


def _as_area_line(config: Config) -> Config:
    """The simulator's camera always streams whole frames, whatever the line's own does."""
    if config.camera.mode.follows_belt:
        raise TilegateError(
            f"The simulator has no {config.camera.mode.name} camera. Try that mode with `tilegate run`, "
            "a [mock] section and the camera's `folder`."
        )
    rate = max(1e9 / config.camera.period_ns, 2.5 * config.belt.speed_mm_s / config.belt.tile_length_mm)
    encoder = config.encoder
    if encoder and encoder.device:
        taken = {pin for pin, _ in (config.inputs | config.outputs).values()}
        step_mm = max(encoder.mm_per_edge, config.belt.speed_mm_s / 999)
        encoder = EncoderSettings(pin=max(set(range(28)) - taken), mm_per_edge=step_mm)
    exposure_us = min(config.camera.exposure_us, int(1e6 / rate))
    camera = replace(
        config.camera, mode_name="photo-eye", folder="", frame_rate=rate, exposure_us=exposure_us
    )
    return replace(config, camera=camera, encoder=encoder, signals=replace(config.signals, trigger_pin=None))


@contextlib.contextmanager
def _recording(folder: Path, config: Config, model: Path, ready: Ready) -> Iterator[Callable[[Entry], None]]:
    claim_folder(folder)
    now_ms = time.time_ns() // MS
    run = Run(os.urandom(8).hex(), now_ms, msgspec.json.encode(Routing.of(config.gates)).decode())
    loaded = ModelRecord(
        at_ns=0,
        model=ready.model,
        path=str(model.absolute()),
        features=ready.features,
        rules=ready.recipe.rules,
    )
    entries: list[Entry] = [(now_ms, loaded)]

    def record(entry: Entry) -> None:
        entries.append(entry)
        if len(entries) >= JOURNAL_BATCH:
            store.write(entries)
            entries.clear()

    with contextlib.closing(Store(JournalSettings(folder=folder), run)) as store:
        yield record
        store.write(entries)
