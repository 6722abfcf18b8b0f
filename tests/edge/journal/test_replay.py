"""Replay of a journal written by the real recorder, keeper and inspector."""

import dataclasses
import json
import shutil

import msgspec
import pytest
from msgspec.structs import replace

from edge import Inspector, Verdict
from edge.cli import main
from edge.config.journal import PICTURES
from edge.daemon import recorder as recorder_module
from edge.daemon.recorder import Recorder
from edge.features.catalogue import FEATURES, REFERENCES
from edge.features.statistics import GRID
from edge.files.pictures import find_pictures, read_picture
from edge.journal import keeper as keeper_module
from edge.journal.keeper import PictureKeeper
from edge.line.routing import Lane, Routing, choose_gate
from edge.model.bundle import read_bundle
from edge.model.manifest import Range
from edge.terms.records import ModelRecord
from tests.edge.journal.samples import ask, settings_in, store, tile, tiles_in

RULES = Routing((Lane("bin", "rejects"), Lane("wash", "rejects", ("stain",))))


@pytest.fixture(scope="module")
def recorded(tmp_path_factory, model_path, tiles_folder):
    """Thirty inspected tiles, one of them in a fault; one uninspected; one half out of view."""
    folder = tmp_path_factory.mktemp("recorded")
    settings = settings_in(folder / "journal", pass_picture_every=5)
    model = shutil.copy(model_path, folder / "model.tilegate")
    inspector = Inspector(model)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(keeper_module, "CLOSE_S", 60)
        patch.setattr(recorder_module, "CLOSE_S", 60)
        with Recorder(settings, RULES) as journal, PictureKeeper(settings) as keeper:
            model_id, features = inspector.model_id, inspector.manifest.features
            journal.record(ModelRecord(at_ns=0, model=model_id, path=str(model), features=features))
            for number, path in enumerate(find_pictures(tiles_folder)):
                verdict = inspector.model.judge(pixels := read_picture(path))
                sorting = (
                    {"gate": "bin", "cause": "fault"}
                    if number == 7
                    else {"gate": choose_gate(RULES, verdict)}
                )
                journal.record(
                    tile(number, verdict, model=model_id, picture=keeper.keep(pixels, verdict), **sorting)
                )
            journal.record(tile(30, None, cause="late"))
            journal.record(
                tile(31, Verdict("unknown", 1.0, True, True, reason="half a tile"), model=model_id)
            )
    model.unlink()
    return settings.folder


@pytest.fixture
def journal(recorded, tmp_path):
    return shutil.copytree(recorded, tmp_path / "journal")


@pytest.fixture
def replay(journal, capsys):
    def run(*words, status=0):
        assert main(["replay", str(journal), "--json", *map(str, words)]) == status
        return json.loads(capsys.readouterr().out)

    return run


@pytest.fixture
def other_model(model_path, tmp_path):
    bundle = read_bundle(model_path)

    def make(**changes):
        manifest = replace(bundle.manifest, golden=(), **changes)
        path = tmp_path / "other.tilegate"
        path.write_bytes(dataclasses.replace(bundle, manifest=manifest, golden_pictures=()).pack())
        return path

    return make


def with_pictures(journal):
    return [row for row in tiles_in(journal) if row.picture]


def test_a_recorded_stretch_replays_to_the_very_same_decisions(replay, journal):
    result = replay()
    pictures = len(with_pictures(journal))
    assert 10 <= pictures < 30
    assert (result["tiles"], result["from_pictures"], result["from_features"]) == (
        32,
        pictures,
        30 - pictures,
    )
    assert (result["changed"], result["relabelled"], result["largest_score_change"]) == ({}, 0, 0)
    assert result["not_judged"] == {"never inspected": 1, "refused before any model saw it": 1}


def test_a_decision_that_does_not_repeat_is_a_failure(replay, journal):
    wrong = next(row for row in tiles_in(journal) if row.verdict == "good" and not row.cause)
    ask(journal, f"UPDATE tiles SET gate = 'wash' WHERE id = {wrong.id}")
    result = replay(status=1)
    assert result["changed"] == {"good, gate wash -> good, straight on": 1}
    assert [change["id"] for change in result["changes"]] == [wrong.id]


def test_pictures_are_really_judged(replay, journal):
    kept = {row.verdict: journal / PICTURES / row.picture for row in with_pictures(journal)}
    shutil.copy(kept["good"], kept["reject"])
    (change,) = replay(status=1)["changes"]
    assert (change["picture"], change["now"]["verdict"]) == (str(kept["reject"]), "good")


def test_features_stand_in_for_pictures_that_are_gone_or_torn(replay, journal):
    gone, torn, *rest = (journal / PICTURES / row.picture for row in with_pictures(journal))
    gone.unlink()
    torn.write_bytes(torn.read_bytes()[:1000])
    result = replay()
    assert (result["from_pictures"], result["from_features"]) == (len(rest), 30 - len(rest))


def test_a_stricter_model_shows_every_tile_that_it_would_have_rejected(replay, journal, other_model, capsys):
    good = [row.id for row in tiles_in(journal) if row.verdict == "good"]
    strict = other_model(threshold=0.0)
    result = replay("--model", strict, "--show", 100)
    assert [change["id"] for change in result["changes"]] == good
    for now in (change["now"] for change in result["changes"]):
        assert (now["verdict"], now["gate"]) == ("reject", "wash" if now["label"] == "stain" else "bin")
    assert main(["replay", str(journal), "--model", str(strict), "--show", "2"]) == 0
    assert f"--show {len(good)}" in capsys.readouterr().out


def with_sentinel(manifest, candidates):
    """Changes to a manifest that make it measure one feature more."""
    extra = next(name for name in candidates if name not in manifest.features)
    return {"features": (*manifest.features, extra)} | {
        name: Range((*getattr(manifest, name).low, -1e9), (*getattr(manifest, name).high, 1e9))
        for name in ("usual", "familiar_pass", "familiar_reject")
    }


def test_tiles_that_another_model_cannot_judge_are_not_called_unchanged(
    replay, journal, other_model, trained
):
    changes = with_sentinel(trained.bundle.manifest, (name for name in FEATURES if name not in REFERENCES))
    result = replay("--model", other_model(**changes))
    without = 30 - len(with_pictures(journal))
    assert result["not_judged"]["no picture kept, and this model needs other features"] == without
    assert (result["from_features"], result["good_not_judged"]) == (0, without)


def test_a_feature_measured_against_other_training_tiles_is_not_reused(
    replay, journal, other_model, trained, tiles_folder
):
    manifest = trained.bundle.manifest
    changes = with_sentinel(manifest, REFERENCES)

    def model(usual, **more):
        reference = {changes["features"][-1]: (((usual,) * GRID**2,), ((1.0,) * GRID**2,))}
        return other_model(references=manifest.references | reference, **changes, **more)

    inspector = Inspector(path := model(1.0))
    loaded = ModelRecord(at_ns=0, model=inspector.model_id, path=str(path), features=changes["features"])
    judged = tile(0, inspector.inspect(find_pictures(tiles_folder)[0]), model=inspector.model_id)
    store(journal, [(0, loaded), (0, judged)], rules=msgspec.json.encode(RULES).decode())
    assert replay("--until", "2001-01-01", "--model", model(1.0, threshold=0.9))["from_features"] == 1
    assert replay("--until", "2001-01-01", "--model", model(2.0), status=1)["from_features"] == 0


def test_a_copy_that_is_not_the_recorded_model_is_not_used(replay, journal, other_model, model_path):
    ask(journal, f"UPDATE models SET bundle = x'{other_model(threshold=0.0).read_bytes().hex()}'")
    assert any("--model" in why for why in replay(status=1)["not_judged"])
    assert replay("--model", model_path)["from_features"] > 0


def test_an_empty_stretch_is_no_success(journal, capsys):
    assert main(["replay", str(journal), "--until", "2001-01-01"]) == 1
    assert "no tiles in that stretch" in capsys.readouterr().err


def test_the_statistics_of_one_model_s_maps_are_not_given_to_another_s(
    replay, journal, mapped, mapped_path, tmp_path
):
    inspector, bundle = Inspector(mapped_path), mapped.bundle
    loaded = ModelRecord(
        at_ns=0, model=inspector.model_id, path=str(mapped_path), features=bundle.manifest.features
    )
    judged = tile(0, inspector.inspect(mapped.studied.names[0]), model=inspector.model_id)
    store(journal, [(0, loaded), (0, judged)], rules=msgspec.json.encode(RULES).decode())
    assert replay("--until", "2001-01-01")["from_features"] == 1
    # The same layers, and so the same golden results, in other bytes.
    for padding, status, reused in ((b"", 0, 1), (bytes(8), 1, 0)):
        maps = {name: network + padding for name, network in bundle.maps.items()}
        other = dataclasses.replace(bundle, manifest=replace(bundle.manifest, threshold=0.01), maps=maps)
        (tmp_path / "other.tilegate").write_bytes(other.pack())
        result = replay("--until", "2001-01-01", "--model", tmp_path / "other.tilegate", status=status)
        assert result["from_features"] == reused
