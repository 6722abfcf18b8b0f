import csv
import io
import json
import shutil

import pytest

from edge.cli import main
from edge.terms.records import ModelRecord
from edge.terms.verdict import Verdict
from tests.edge.journal.samples import CRACK, FORMAT_1, GOOD, NOON_MS, event, store, tile

pytestmark = pytest.mark.usefixtures("in_rome")
HOUR_MS = 3_600_000


@pytest.fixture
def journal(tmp_path, capsys):
    odd = Verdict("=1+1", 0.75, True, features=(0.25, 4.0), reason='é, "x"\ny')
    entries = [
        (NOON_MS, ModelRecord(at_ns=0, model="m1", path="a", features=("mean", "pits"))),
        *((NOON_MS + number, tile(number)) for number in range(6)),
        (NOON_MS + HOUR_MS, tile(6, CRACK, state="trial", fate="passed")),
        (NOON_MS + HOUR_MS, event("alarm", "camera stalled", detail="Check its cable.")),
        (NOON_MS + HOUR_MS, tile(7, None, cause="no frame", model="")),
        (NOON_MS + HOUR_MS, event("action", "acknowledge", who="@ana")),
        (NOON_MS + HOUR_MS, ModelRecord(at_ns=0, model="m2", path="b", features=("lines", "mean"))),
        (NOON_MS + 24 * HOUR_MS, tile(8, odd, model="m2", gate="-x")),
    ]
    store(tmp_path, entries)

    def run(*words):
        assert main(["journal", str(tmp_path), *map(str, words)]) == 0
        return capsys.readouterr().out

    return run


def test_the_summary_accounts_for_every_tile(journal):
    summary = json.loads(journal("--json"))
    assert summary["verdicts"] == {"good": 6, "reject": 2, "unknown": 0, "uninspected": 1}
    assert (summary["tiles"], summary["good_share"], summary["in_trial"]) == (9, 0.75, 1)
    assert summary["fates"] == {"passed": 7, "diverted": 2}
    assert summary["gates"] == {"bin": 2, "-x": 1}
    assert (summary["causes"], summary["alarms"]) == ({"no frame": 1}, {"camera stalled": 1})
    assert journal().startswith("9 tiles from 2027-01-15 13:00:00 to 2027-01-16 13:00:00 CET\nYield 75.00%")


def test_a_stretch_is_in_local_time(journal):
    assert journal("--since", "15 Jan 2027 13:30", "--until", "15.01.2027").startswith("2 tiles")


def test_an_empty_stretch_says_what_the_journal_covers(journal):
    assert "runs from 2027-01-15 13:00:00 to 2027-01-16" in journal("--until", "2020-01-01")


def test_the_export_has_each_feature_under_its_name_and_text_stays_text(journal, tmp_path):
    assert "9 tiles" in journal("--csv", tmp_path / "out.csv")
    content = (tmp_path / "out.csv").read_bytes().decode()
    assert content == "\ufeff" + journal("--csv")
    rows = list(csv.DictReader(io.StringIO(content[1:], newline="")))
    features = [[row[f"feature:{name}"] for name in ("mean", "pits", "lines")] for row in rows]
    assert [features[0], *features[-2:]] == [["0.5", "-2", ""], ["", "", ""], ["4", "", "0.25"]]
    assert (rows[1]["time"], rows[1]["score"], rows[7]["score"]) == ("2027-01-15 13:00:00.001", "0.125", "")
    assert (rows[8]["label"], rows[8]["gate"], rows[8]["reason"]) == ("'=1+1", "'-x", 'é, "x"\ny')


def test_events_are_listed_and_exported(journal):
    assert "2027-01-15 14:00:00  alarm    camera stalled: Check its cable.\n" in journal("--events")
    assert json.loads(journal("--events", "--json").splitlines()[2])["who"] == "@ana"
    assert list(csv.DictReader(io.StringIO(journal("--events", "--csv"))))[2]["who"] == "'@ana"


def test_an_export_replaces_only_an_earlier_one_of_its_sort(journal, tmp_path):
    (tmp_path / "labels.csv").write_text("file,label\n")
    journal("--events", "--csv", tmp_path / "events.csv")
    for name in ("journal.sqlite", "journal.sqlite-wal", "labels.csv", "events.csv"):
        before = (tmp_path / name).read_bytes()
        assert main(["journal", str(tmp_path), "--csv", str(tmp_path / name)]) == 1
        assert (tmp_path / name).read_bytes() == before
    assert "9 tiles" in journal("--csv", shutil.copy(FORMAT_1 / "tiles.csv", tmp_path))


def test_a_shadow_is_counted_where_it_judged_and_listed_where_it_disagrees(tmp_path, capsys):
    stain = Verdict("stain", 0.75, True)
    pairs = [
        (GOOD, GOOD),
        (GOOD, stain),
        (GOOD, stain),
        (CRACK, stain),
        (CRACK, GOOD),
        (GOOD, None),
        (None, GOOD),
    ]
    tiles = [
        tile(number, line, shadow=shadow, shadow_model="m2") for number, (line, shadow) in enumerate(pairs)
    ]
    store(tmp_path, [(NOON_MS, record) for record in tiles])

    def journal(*words):
        assert main(["journal", str(tmp_path), *words]) == 0
        return capsys.readouterr().out

    assert json.loads(journal("--json"))["shadows"] == {
        "m2": {"tiles": 5, "would_reject": 2, "would_pass": 1}
    }
    assert "Shadow model m2, on 5 tiles" in journal()
    assert (
        journal("--disagreements")
        .splitlines()[2]
        .endswith("line: reject (crack, 0.88)  shadow: good (good, 0.12)")
    )
    rows = csv.DictReader(io.StringIO(journal("--disagreements", "--csv")))
    assert [(row["number"], row["shadow_label"]) for row in rows] == [
        ("1", "stain"),
        ("2", "stain"),
        ("4", "good"),
    ]
