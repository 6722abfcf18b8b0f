"""Learning from the line, through the commands and pages that people use.

The first model learns from fold 0. Folds 1 to 3 go down the belt, and the most doubtful of them are given the
data set's own labels in place of an operator's. Fold 4 is kept for judging both models.
"""

import csv
import hashlib
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from edge import Inspector
from edge.files.pictures import find_pictures, read_picture
from edge.journal import browse
from edge.journal.reader import read_journal
from edge.vision.locate import locate
from tests.edge.console.lines import Simulated, fetch
from tests.edge.daemon.running import wait_for
from tests.edge.journal.samples import ask, tiles_in

REVIEWS = 400
PLACES = {"0": "training", "1": "belt", "2": "belt", "3": "belt", "4": "unseen"}


def tilegate(*words):
    print("$ tilegate", *words, flush=True)
    subprocess.run([sys.executable, "-m", "edge", *map(str, words)], check=True)


def digest(pixels):
    return hashlib.sha256(pixels.tobytes()).digest()


def correct(line, labels):
    """Takes each tile that the Review page offers. Returns how many verdicts were wrong."""
    wrong = 0
    for _ in range(REVIEWS):
        number = int(re.search(r'data-tile="(\d+)"', fetch(line.port, "/review").text)[1])
        with read_journal(line.folder) as reader:
            tile = browse.find_tile(reader, number)
            # The belt goes round, and a picture that comes again is of no use.
            label = labels.pop(digest(read_picture(reader.picture(tile))), "")
        assert fetch(line.port, "/review", {"tile": number, "label": label}).status == 204
        wrong += bool(label) and (label == "good") != (tile.verdict == "good")
    return wrong


def main(data, folder):
    for row in csv.DictReader((data / "labels.csv").read_text().splitlines()):
        link = folder / PLACES[row["fold"]] / row["label"] / Path(row["file"]).name
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(data / row["file"])
    belt = find_pictures(folder / "belt")
    labels = {digest(locate(read_picture(path)).tile): path.parent.name for path in belt}
    old, new = folder / "old.tilegate", folder / "new.tilegate"
    tilegate("train", folder / "training", "-o", old)
    with Simulated(folder / "line", old, folder / "belt") as line:
        wait_for(lambda: line.status().counts.tiles >= len(belt), 300)
        wrong = correct(line, labels)
        wait_for(lambda: ask(line.folder, "SELECT count(*) FROM reviews") == [(REVIEWS,)])
        print(f"Reviewed {REVIEWS} pictures of {len(belt)} tiles, and corrected {wrong} verdicts.")
        before = len(find_pictures(folder / "training"))
        tilegate("deploy", "pull", line.folder, "-o", folder / "training")
        assert len(find_pictures(folder / "training")) - before == len(belt) - len(labels) > 0
        tilegate("train", folder / "training", "-o", new, "--compare", old)
        tilegate("deploy", "push", new, "--config", line.folder / "line.toml")
        pushed = Inspector(new).model_id
        wait_for(lambda: tiles_in(line.folder)[-1].model == pushed)
        assert line.status().counts.uninspected == 0
    print(line.output)
    for model in (old, new):
        tilegate("evaluate", model, folder / "unseen")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]).resolve(), Path(scratch))
