"""`tilegate deploy pull`: fetches the tiles that operators have reviewed, as class folders for training."""

import argparse
import re
import tarfile
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import IO

import cv2
import msgspec
import numpy as np

from deploy.remote import Host, add_ssh_arguments
from edge.camera.record import FILE_NAME as CAMERA_FILE
from edge.camera.record import as_record, check_folder, differences, write_record
from edge.config.journal import DATABASE
from edge.files.labelme import write_marks
from edge.files.layout import is_no_class
from edge.files.pictures import MAX_FILE_BYTES, decode_picture, is_hidden, read_picture
from edge.files.writing import write_atomically
from edge.journal.reader import Stretch, read_journal
from edge.journal.reviewed import LISTING, Listing, Reviewed, write_reviewed
from edge.station.collector import for_training
from edge.terms.defects import Marking
from edge.terms.errors import TilegateError

GREETING_BYTES = 100_000
PRODUCT_FILE = "pulled.json"
_PULLED = re.compile(r"\d{6}-[\w-]+-(tile|frame)\.png", re.ASCII)
_PICTURE = re.compile(r"\w[\w-]{,100}\.png", re.ASCII)
_UNSAFE = re.compile(r"[/\\\x00-\x1f]|%(?=[0-9A-Fa-f]{2})")
_NOT_CLASSES = (CAMERA_FILE, PRODUCT_FILE, "labels.csv")


class Origin(msgspec.Struct):
    """Whose tiles a folder holds."""

    recipe: str
    host: str
    """Empty for a journal's folder, which may be a copy from any line."""
    format: int = 1


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="HOST", help="the device, as for ssh; or a journal's folder")
    parser.add_argument(
        "-o", "--output", type=Path, default=Path("reviewed"), metavar="FOLDER", help="default: %(default)s"
    )
    parser.add_argument("--recipe", metavar="NAME", help="needed if tiles of several products were reviewed")
    add_ssh_arguments(parser)


def run(args: argparse.Namespace) -> int:
    if args.output.is_dir() and any(path.name.lower() == "labels.csv" for path in args.output.iterdir()):
        raise TilegateError(
            f"Training would read only the labels.csv in {args.output}. Pull into another folder, and give `train` both."
        )
    with tempfile.TemporaryFile() as stream:
        host = "" if "/" in args.source or Path(args.source, DATABASE).exists() else args.source
        if not host:
            with read_journal(Path(args.source)) as reader:
                write_reviewed(reader, Stretch(), stream)
        else:
            Host.of(host, args).tilegate("journal", "--reviewed", stdout=stream)
        stream.seek(0)
        # A shell's start-up files may have printed something first.
        stream.seek(max(0, stream.read(GREETING_BYTES).find(f"{LISTING}\0".encode())))
        try:
            labels, new = _unpack(stream, args.output, args.recipe, host)
        except (tarfile.TarError, KeyError, msgspec.DecodeError) as error:
            raise TilegateError(
                f"{args.source} sent no usable list of tiles ({error}). Use the same tilegate version at both ends."
            ) from error
    print(f"{labels.total():,} reviewed tiles are in {args.output}, {new:,} of them new or relabelled:")
    for label, count in labels.most_common():
        print(f"  {label:<24} {count:>7,}")
    return 0


def folder_name(label: str) -> str:
    """The label itself, unless it could not be a class folder. Training undoes the %-escapes."""
    name = _UNSAFE.sub(lambda unsafe: f"%{ord(unsafe[0]):02X}", label)
    return (
        f"%{ord(name[0]):02X}{name[1:]}"
        if is_hidden(name) or is_no_class(name) or name.lower() in _NOT_CLASSES
        else name
    )


def _unpack(stream: IO[bytes], folder: Path, recipe: str | None, host: str) -> tuple[Counter[str], int]:
    """Nothing is extracted by name, so a device cannot choose where a file goes."""
    labels: Counter[str] = Counter()
    new = 0
    with tarfile.open(fileobj=stream, mode="r:") as tar:
        members = {member.name: member for member in tar if member.isreg() and member.size <= MAX_FILE_BYTES}

        def read(name: str) -> bytes:
            file = tar.extractfile(members[name])
            assert file
            return file.read()

        reviewed = msgspec.json.decode(read(LISTING), type=Listing).tiles
        tiles = _of_one_recipe(reviewed, recipe)
        _check_product(folder, product := Origin(tiles[0].recipe, host), reviewed)
        tiles = _of_one_camera(tiles, folder)
        folder.mkdir(parents=True, exist_ok=True)
        write_atomically(folder / PRODUCT_FILE, msgspec.json.encode(product) + b"\n")
        classes = [path for path in folder.iterdir() if path.is_dir()]
        for tile in tiles:
            if not _PICTURE.fullmatch(tile.file):
                raise KeyError(tile.file)
            path = folder / folder_name(tile.label) / tile.file if tile.label else None
            if path and not path.exists():
                if tile.file not in members or not _save(read(tile.file), path):
                    print(f"{tile.file} is left out: training could not find the tile in it.")
                    continue
                new += 1
            for earlier in (other / tile.file for other in classes):
                if earlier.exists() and not (path and earlier.samefile(path)):
                    earlier.unlink()  # The operator has since said otherwise.
                    for left in (earlier.with_suffix(".json"), _note_of(earlier)):
                        left.unlink(missing_ok=True)
            if path:
                _save_marks(tile, read, path)
                labels[tile.label] += 1
    return labels, new


def _of_one_recipe(tiles: list[Reviewed], recipe: str | None) -> list[Reviewed]:
    recipes = sorted({tile.recipe for tile in tiles})
    if not recipes:
        raise TilegateError("No tile has been reviewed there yet. Use the console's Review page first.")
    if recipe not in recipes and (recipe is not None or len(recipes) > 1):
        raise TilegateError(
            f"Choose one with --recipe. The recipes with reviewed tiles are: {', '.join(recipes)}."
        )
    return [tile for tile in tiles if recipe in (None, tile.recipe)]


def _check_product(folder: Path, product: Origin, reviewed: list[Reviewed]) -> None:
    """Refuses a folder with another's tiles. A name is not enough: every line's first recipe may share one."""
    present = {path.name for path in folder.glob("*/*.png") if _PULLED.fullmatch(path.name)}
    if not present:
        return
    # A picture's name is unique among all lines, so these tell even where nothing was noted.
    recipes = {tile.recipe for tile in reviewed if tile.file in present}
    noted = _read_product(folder)
    remedy = "Pull into another folder with -o. If they are one product, give `train` both folders."
    if others := sorted((recipes | {noted.recipe} if noted else recipes) - {product.recipe}):
        raise TilegateError(
            f"{folder} holds tiles of the recipe `{others[0]}`, and these are of `{product.recipe}`. {remedy}"
        )
    if not (recipes or (product.host and product == noted)):
        raise TilegateError(f"{folder} holds tiles of another line, or of an earlier journal. {remedy}")


def _read_product(folder: Path) -> Origin | None:
    try:
        return msgspec.json.decode((folder / PRODUCT_FILE).read_text(encoding="utf-8-sig"), type=Origin)
    except (FileNotFoundError, ValueError, RecursionError):
        return None  # The pictures' names decide alone.


def _of_one_camera(tiles: list[Reviewed], folder: Path) -> list[Reviewed]:
    """Its record is kept, so that the next model refuses another camera set-up, as the running one does."""
    latest = next((tile.camera for tile in reversed(tiles) if tile.camera), None)
    if not latest:
        return tiles
    camera = as_record(latest)
    check_folder(folder, camera, "Pull into a new folder.")
    write_record(folder, camera)
    alike = [tile for tile in tiles if not (tile.camera and differences(tile.camera, camera))]
    if earlier := len(tiles) - len(alike):
        print(f"{earlier:,} tiles are left out: they were pictured with earlier camera settings.")
    return alike


def _save(png: bytes, path: Path) -> bool:
    tile = decode_picture(png, path.name)
    if (picture := for_training(tile)) is None:
        return False
    path.parent.mkdir(exist_ok=True)
    write_atomically(path, png if picture is tile else cv2.imencode(".png", picture)[1].tobytes())
    return True


def _note_of(picture: Path) -> Path:
    """The marks as they were last pulled."""
    return picture.with_name(f".{picture.stem}.pulled")


def _save_marks(tile: Reviewed, read: Callable[[str], bytes], path: Path) -> None:
    """Marks that `tilegate mark` has since changed here stay, unless the operator's have changed too."""
    sent, note = msgspec.json.encode(tile.marks), _note_of(path)
    if sent == (note.read_bytes() if note.exists() else b"[]"):
        return
    # The picture may have been given a belt all round.
    judged, saved = (
        np.array(each.shape[1::-1] * 2)
        for each in (decode_picture(read(tile.file), tile.file), read_picture(path))
    )
    marks = [
        Marking(mark.kind, tuple(((mark.box * judged + (saved - judged) / 2) / saved).tolist()))
        for mark in tile.marks
    ]
    write_marks(path, tuple(saved[1::-1].tolist()), marks)
    write_atomically(note, sent)
