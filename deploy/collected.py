"""Carries the tiles that the console collected for a recipe to a training folder, as a zip."""

import io
import re
import zipfile
from pathlib import Path

import msgspec

from edge.camera.record import FILE_NAME, as_record, check_folder, write_record
from edge.daemon.recipes import Recipes
from edge.files.pictures import MAX_FILE_BYTES
from edge.files.writing import write_atomically
from edge.terms.errors import TilegateError

_PICTURE = re.compile(r"good/\d[\d-]{,40}\.png", re.ASCII)


def pack_collected(recipes: Recipes, name: str) -> bytes:
    recipes.existing(name)
    folder, content = recipes.collected(name), io.BytesIO()
    if not (pictures := sorted(folder.glob("good/[0-9]*.png"))):
        raise TilegateError(
            f"No tiles have been collected for `{name}`. Do that on the console's Recipes page."
        )
    with zipfile.ZipFile(content, "w", strict_timestamps=False) as archive:
        for path in (folder / FILE_NAME, *pictures):
            archive.write(path, path.relative_to(folder).as_posix())
    return content.getvalue()


def unpack_collected(content: bytes, folder: Path) -> int:
    """Returns the number of pictures. Nothing but they is written, so a device cannot choose where a file goes."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            members = {each.filename: each for each in archive.infolist() if each.file_size <= MAX_FILE_BYTES}
            record = as_record(msgspec.json.decode(archive.read(members[FILE_NAME]), type=dict))
            pictures = [name for name in members if _PICTURE.fullmatch(name)]
            check_folder(folder, record, "Name a new folder with -o.")
            present = {f"good/{path.name}" for path in folder.glob("good/*.png")}
            if present and present.isdisjoint(pictures):
                raise TilegateError(
                    f"{folder} holds other tiles, perhaps of another product. Name a new folder with -o."
                )
            write_record(folder, record)
            (folder / "good").mkdir(exist_ok=True)
            for name in set(pictures) - present:
                write_atomically(folder / name, archive.read(members[name]))
    except (zipfile.BadZipFile, KeyError, msgspec.DecodeError) as error:
        raise TilegateError(
            f"The device sent no usable pictures ({error}). Use the same tilegate version at both ends."
        ) from None
    return len(pictures)
