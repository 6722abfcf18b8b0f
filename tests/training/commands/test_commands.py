import json
import os
import re
import shutil
import zipfile

import numpy as np
import pytest


@pytest.fixture
def table(tmp_path):
    values = np.random.default_rng(0).normal(size=(90, 6))
    labels = np.array(["good", "<script>alert(1)</script>", "=1+1"]).repeat(30)
    values[30:60, 1] += 6
    values[60:, 4] += 6
    rows = [",".join([*map(str, row), label]) for row, label in zip(values, labels, strict=True)]
    (tmp_path / "table.csv").write_text("\n".join(["a,<b>,c,d,e,f,label", *rows]))
    return tmp_path / "table.csv"


def test_a_table_is_trained_described_classified_and_evaluated(tilegate, table, tmp_path):
    model = tmp_path / "m.tilegate"
    status, out, _ = tilegate("train", table, "-o", model)
    assert status == 0
    assert re.search(r"escapes \d.*false rejects \d", out)
    assert re.search(r"z-score \d\.\d+, min-max \d\.\d+", out)

    info = json.loads(tilegate("info", model, "--json")[1])
    assert (info["features"], info["auroc"] > 0.99) == (["<b>", "e"], True)
    lines = [json.loads(line) for line in tilegate("classify", model, table, "--json")[1].splitlines()]
    assert " ".join(lines[0]) == "file label score reject unknown rejected_for reason grade size defects ms"
    assert [line["reject"] for line in lines] == [False] * 30 + [True] * 60
    assert json.loads(tilegate("evaluate", model, table, "--json")[1])["escapes"] == 0

    for page in ((tmp_path / name).read_text() for name in ("m.html", "m-evaluation.html")):
        assert "&lt;script&gt;" in page
        assert "<script>" not in page
    assert (
        "No fair comparison" in tilegate("train", table, "-o", tmp_path / "n.tilegate", "--compare", model)[1]
    )


def test_the_report_is_one_file_with_every_part(trained, tmp_path):
    from edge import Inspector
    from training.judging.comparison import compare_methods
    from training.judging.evaluation import of_training
    from training.report.page import write_report

    inspector, methods = Inspector(trained.bundle), compare_methods(trained)
    write_report(tmp_path / "r.html", "Title", inspector.model, of_training(trained), trained, methods)
    page = (tmp_path / "r.html").read_text()
    for part in (
        "Escapes against false rejects",
        "The cost curve",
        "Confusion matrix",
        "Worst mistakes",
        *methods,
    ):
        assert part in page
    assert all(inspector.model.describe(name) in page for name in inspector.manifest.features)
    assert {source[:11] for source in re.findall(r'(?:src|href)="([^"]*)', page)} == {"data:image/"}
    assert [result.auroc > 0.9 for both in methods.values() for result in both.values()] == [True] * 6


def test_evaluate_shows_a_mistake_as_a_picture(tilegate, model_path, tiles_folder, tmp_path):
    data = shutil.copytree(tiles_folder, tmp_path / "data")
    (data / "crack/synthetic-0000.png").rename(data / "good/wrong.png")
    assert tilegate("evaluate", model_path, data, "-o", tmp_path / "e.html")[0] == 0
    assert re.search(
        r"image/jpeg[^<]*</div>\s*<figcaption>good, labelled crack.*good/wrong.png",
        (tmp_path / "e.html").read_text(),
    )


def test_classify_goes_on_past_a_broken_picture_and_says_so(tilegate, model_path, tiles_folder, tmp_path):
    data = shutil.copytree(tiles_folder / "crack", tmp_path / "data")
    assert tilegate("classify", model_path, data)[0] == 0
    (data / "broken.png").write_bytes(b"no picture")
    status, out, err = tilegate("classify", model_path, data, "--json")
    assert (status, len(out.splitlines())) == (1, 5)
    assert "broken.png is not a whole" in err


def keep(*classes):
    return lambda data: [shutil.rmtree(folder) for folder in data.iterdir() if folder.name not in classes]


@pytest.mark.parametrize(
    ("spoil", "options", "message"),
    [
        (keep(), [], "There are no pictures"),
        (keep("crack"), [], "The classes are: crack. Add good tiles"),
        (keep("crack"), ["--pass", "crack"], "only one class, of 5 good tiles"),
        (keep("crack", "stain"), [], "or mark every defect"),
        (lambda data: (data / "crack").rename(data / os.fsdecode(b"f\xealure")), [], "folder f\\xealure in"),
        (lambda data: (data / "crack/a.png").write_bytes(b"\x89PNG"), [], "a.png is not a whole"),
        (keep("good", "crack"), ["--budget-ms", "0.001"], "No model fits 0.001 ms"),
        (lambda data: None, ["--compare", "absent.tilegate"], "no model file absent.tilegate"),
    ],
)
def test_bad_input_gets_one_message_and_overwrites_nothing(
    tilegate, model_path, tiles_folder, tmp_path, spoil, options, message
):
    spoil(shutil.copytree(tiles_folder, tmp_path / "data"))
    shutil.copy(model_path, tmp_path / "m.tilegate")
    status, out, err = tilegate("train", tmp_path / "data", "-o", tmp_path / "m.tilegate", *options)
    assert (status, re.sub("Found .*\n", "", out), err.count("tilegate: ")) == (1, "", 1)
    assert message in err
    assert (tmp_path / "m.tilegate").read_bytes() == model_path.read_bytes()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["data", "m.tilegate"]


@pytest.mark.parametrize(
    "words",
    [
        *(f"train table.csv -o {name}" for name in ("table.csv", "notes.html", "absent/m.tilegate", ".")),
        "train table.csv -o photos.zip",
        "train table.csv -o photos.tilegate",
        "train table.csv -o notes.tilegate",
        "train table.csv -o old.tilegate --compare old.tilegate",
        *(f"evaluate old.tilegate lots -o {name}" for name in ("notes.html", "old.tilegate", "lots/a/0.png")),
        *(
            f"shade lots --model old.tilegate -o {name}"
            for name in ("photos.zip", "old.tilegate", "lots/a/0.png")
        ),
    ],
)
def test_no_output_is_written_over_something_else(
    tilegate, table, model_path, tiles_folder, tmp_path, monkeypatch, words
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes.html").write_text("<!doctype html><title>Mine</title>")
    (tmp_path / "lots/a").mkdir(parents=True)
    shutil.copy(tiles_folder / "good/synthetic-0000.png", "lots/a/0.png")
    shutil.copy(model_path, "old.tilegate")
    with zipfile.ZipFile("photos.zip", "w") as photos:
        photos.write("lots/a/0.png")
    shutil.copy("photos.zip", "photos.tilegate")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    status, _, err = tilegate(*words.split())
    assert status == 1
    assert re.search("exists and is not|also an input|is a folder|is no folder", err)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == before


def test_an_output_replaces_an_earlier_one_of_its_own_sort_only(tilegate, table, tmp_path):
    model = tmp_path / "m.tilegate"
    for _ in range(2):
        assert tilegate("train", table, "-o", model)[0] == 0
        assert tilegate("evaluate", model, table)[0] == 0
    assert (
        "is not a report of `tilegate evaluate`"
        in tilegate("evaluate", model, table, "-o", tmp_path / "m.html")[2]
    )


def test_paths_that_are_not_utf_8_work_even_in_a_caution(tilegate, tiles_folder, tmp_path):
    odd = os.fsdecode(b"f\xealure")
    data, model = shutil.copytree(tiles_folder, tmp_path / odd), tmp_path / f"{odd}.tilegate"
    shutil.copy(data / "crack/synthetic-0000.png", data / f"good/{odd}.png")
    assert tilegate("train", data, "-o", model, "--no-maps")[0] == 0
    assert "good/f\\xealure.png is good" in tilegate("info", model)[1]
    assert "good/f\\xealure.png" in model.with_suffix(".html").read_text()
    assert tilegate("evaluate", model, data)[0] == 0
    assert json.loads(tilegate("classify", model, data / f"good/{odd}.png", "--json")[1])["file"].endswith(
        f"{odd}.png"
    )


def test_pictures_for_a_model_of_a_table_are_refused_and_the_reverse(
    tilegate, table, model_path, tiles_folder, tmp_path
):
    of_table = tmp_path / "m.tilegate"
    tilegate("train", table, "-o", of_table)
    for words, kind in (
        (["classify", of_table, tiles_folder], "a table of features"),
        (["evaluate", of_table, tiles_folder], "a table of features"),
        (["evaluate", model_path, table], "pictures"),
        (["train", table, "-o", tmp_path / "n.tilegate", "--compare", model_path], "pictures"),
    ):
        status, out, err = tilegate(*words)
        assert (status, out, f"was trained on {kind}, unlike" in err) == (1, "", True)
