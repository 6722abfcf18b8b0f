"""`tilegate shade`: learns shade lots from reference tiles, tries them, and adds them to a model."""

import argparse
import json
import sys
from collections import Counter
from pathlib import Path

import msgspec

from edge.calibrate.chart import fit_chart
from edge.calibrate.references import References, add_to, check_same_camera, learn, read_references, read_tile
from edge.files.memory import enough_memory
from edge.files.pictures import find_pictures, read_picture
from edge.files.writing import write_atomically
from edge.model.bundle import Bundle, check_model_destination
from edge.model.colour import Colorimeter, difference
from edge.model.shades import lot_of
from edge.progress import progress
from edge.station.fit import read_trained
from edge.station.inspector import Inspector
from edge.terms.errors import TilegateError
from edge.terms.lots import MOST_TOLERANCE, Profile, Shades
from edge.vision.calibration import read_calibration


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("references", type=Path, metavar="LOTS", help="a folder with a folder of good tiles for each lot")
    add(
        "--try",
        dest="paths",
        type=Path,
        nargs="+",
        default=[],
        metavar="PATH",
        help="sort these pictures, or folders of them",
    )
    add(
        "--tolerance",
        type=float,
        default=1.0,
        metavar="T",
        help="how far from a lot a tile may be (default: 1)",
    )
    add("--model", type=Path, metavar="MODEL", help="add the lots to this model, in place of any it has")
    add("-o", "--output", type=Path, metavar="FILE", help="where to write the model with its lots")
    add("--json", action="store_true", help="print a JSON line for each tile tried")
    chart = parser.add_mutually_exclusive_group().add_argument
    chart("--calibration", type=Path, metavar="FILE", help="the line's, after `tilegate calibrate colour`")
    chart("--chart", type=Path, metavar="PICTURE", help="a ColorChecker Classic, shot as the tiles were")


def run(args: argparse.Namespace) -> int:
    if bool(args.model) != bool(args.output):
        raise TilegateError("--model and --output go together. Give both to add the lots to a model.")
    if not 0 < args.tolerance <= MOST_TOLERANCE:
        raise TilegateError(f"--tolerance must be above 0, and at most {MOST_TOLERANCE}.")
    if args.output:
        check_model_destination(args.output, [args.model, args.calibration, args.chart, *args.paths])
    files = [file for path in args.paths for file in _pictures(path)]
    profile, camera, lines = _calibration(args)
    references = read_references(args.references, profile)
    check_same_camera(camera, references, "The colour chart was")
    shades = learn(references, args.tolerance, profile)
    lines += _describe(shades, references)
    if args.model:
        file = read_trained(args.model)
        assert file.bundle
        bundle = add_to(file.bundle, shades, references)
        lines += _cautions(bundle, references)
        write_atomically(args.output, bundle.pack() if file.plain else file._replace(bundle=bundle).pack())
        lines.append(f"Wrote {args.output}.")
    print("\n".join(lines), file=sys.stderr if args.json else sys.stdout)
    return _try(shades, files, args.json) if files else 0


def _pictures(path: Path) -> list[Path]:
    files = [path] if path.is_file() else find_pictures(path)
    if not files:
        raise TilegateError(f"There are no pictures at {path}. Check the path.")
    return files


def _calibration(args: argparse.Namespace) -> tuple[Profile | None, dict | None, list[str]]:
    """The camera's colours, the settings that they hold for, and what to say of them."""
    if args.chart:
        fit = fit_chart(read_picture(args.chart))
        return fit.profile, None, [f"Chart: {fit.words}"]
    if not args.calibration:
        return None, None, ["No colour chart was given, so differences hold for this camera and light only."]
    if chart := read_calibration(args.calibration).chart:
        return chart.profile, msgspec.to_builtins(chart.camera), []
    raise TilegateError(f"{args.calibration} has no colours yet. Run `tilegate calibrate colour`.")


def _describe(shades: Shades, references: References) -> list[str]:
    width = max(map(len, ["lot", *shades.lots]))
    lines = [
        f"A tile joins the nearest lot within {shades.tolerance:g} {shades.unit}.",
        f"{'lot':{width}}  tiles  in lot      L*      a*      b*  farthest  next lot",
    ]
    for lot, centre in shades.lots.items():
        tiles = references.colours[lot]
        held = sum(lot_of(shades, tile)[0] == lot for tile in tiles)
        farthest = max(difference(centre, tile) for tile in tiles)
        others = sorted(
            (difference(centre, other), name) for name, other in shades.lots.items() if name != lot
        )
        neighbour = "{:.2f} to {}".format(*others[0]) if others else "-"
        colour = "".join(f"{term:8.2f}" for term in centre)
        lines.append(f"{lot:{width}}  {len(tiles):5}  {held:6}{colour}  {farthest:8.2f}  {neighbour}")
    return lines


def _cautions(bundle: Bundle, references: References) -> list[str]:
    """A model that has never seen a shade rejects it before any lot is chosen."""
    inspector, lines = Inspector(bundle), []
    for lot, files in references.files.items():
        if rejected := sum(not inspector.inspect(file).lot for file in files):
            lines.append(
                f"Caution: the model rejects {rejected} of the {len(files)} tiles of `{lot}`. "
                "If they are good, train it with tiles of that shade."
            )
    return lines


def _try(shades: Shades, files: list[Path], as_json: bool) -> int:
    colour_of, counts = Colorimeter(shades.profile), Counter[str]()
    for file in files if sys.stdout.isatty() else progress(files, "Measuring"):
        try:
            with enough_memory(file):
                colour = colour_of(read_tile(file))
        except TilegateError as error:
            print(f"tilegate: {error}", file=sys.stderr)
            continue
        lot, gap = lot_of(shades, colour)
        counts[lot] += 1
        fields = {
            "file": str(file),
            "lot": lot,
            "shade_difference": gap,
            "unit": shades.unit,
            "colour": colour,
        }
        print(json.dumps(fields) if as_json else f"{lot:12}  {gap:5.2f}  {file}")
    if counts and not as_json:
        print(", ".join(f"{lot}: {count}" for lot, count in counts.most_common()))
    return int(counts.total() < len(files))
