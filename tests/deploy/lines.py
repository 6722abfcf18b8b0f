"""What the tests of deploying share: more models, a line of their own, and a free port."""

import shutil
import socket
from dataclasses import replace

import msgspec

from edge.journal.reader import Stretch, read_journal
from edge.model.bundle import read_bundle
from edge.station.inspector import Inspector
from tests.edge.daemon.running import write_line


def variant(model_path, path, **changes):
    """The same model with other entries in its manifest, and so with another id."""
    bundle = read_bundle(model_path)
    path.write_bytes(replace(bundle, manifest=msgspec.structs.replace(bundle.manifest, **changes)).pack())
    return path


def with_wrong_golden(model_path, path):
    """A sound file that does not give its golden results."""
    golden = read_bundle(model_path).manifest.golden
    wrong = [msgspec.structs.replace(tile, score=float(tile.score < 0.5)) for tile in golden]
    return variant(model_path, path, golden=tuple(wrong))


def id_of(path):
    return Inspector(path).model_id


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def write_own_line(folder, model_path, pictures, changes=()):
    """A mock line with a model file of its own, which a push may replace."""
    (folder / "models").mkdir(parents=True)
    model = shutil.copy(model_path, folder / "models/default.tilegate")
    return write_line(folder, model, pictures, changes=changes)


def journal_of(config):
    with read_journal(config.journal.folder) as journal:
        return list(journal.tiles(Stretch())), list(journal.events(Stretch()))
