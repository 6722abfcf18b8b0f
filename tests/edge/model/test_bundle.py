import io
import json
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge import Inspector, TilegateError
from edge.files.writing import write_atomically


def repacked(model_path, target, change=lambda manifest: None, **members):
    with zipfile.ZipFile(model_path) as source, zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as copy:
        content = {name: source.read(name) for name in source.namelist()}
        manifest = json.loads(content["manifest.json"])
        change(manifest)
        for name, member in {**content, "manifest.json": json.dumps(manifest), **members}.items():
            copy.writestr(name, member)
    return target


def test_a_bundle_holds_a_manifest_an_int8_network_and_golden_tiles(model_path):
    from edge.model.runtime import tflite

    with zipfile.ZipFile(model_path) as bundle:
        assert bundle.namelist() == ["manifest.json", "model.tflite", *(f"golden/{n}.png" for n in range(3))]
        interpreter = tflite.Interpreter(model_content=bundle.read("model.tflite"))
    assert {tensor["dtype"] for tensor in interpreter.get_tensor_details()} == {np.int8, np.int32}


def test_a_model_stored_in_format_1_keeps_the_id_and_scores_that_the_first_release_gave():
    inspector = Inspector(Path(__file__).with_name("format-1.tilegate"))
    verdicts = [
        inspector.inspect(tile) for tile in np.load(Path(__file__).with_name("format-1-tiles.npz"))["tiles"]
    ]
    assert inspector.model_id == "4d5993817963"
    assert [verdict.score for verdict in verdicts] == pytest.approx(
        [0.009292127370957972, 0.010452543482843338, 0.5355680644647287, 0.9972380923409417], rel=1e-9
    )
    assert [verdict.rejected_for for verdict in verdicts] == ["", "unfamiliar", "score", "score"]
    assert [verdicts[0].label, verdicts[-1].label] == ["good", "crack"]


@pytest.mark.parametrize("keep", [0, 10, 0.5, 0.99])
def test_a_truncated_model_is_refused(model_path, tmp_path, keep):
    content = model_path.read_bytes()
    (tmp_path / "cut").write_bytes(content[: int(keep * len(content)) if keep < 1 else keep])
    with pytest.raises(TilegateError, match=r"damaged.*Copy or train it again"):
        Inspector(tmp_path / "cut")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda m: m.update(format=99, features=None), "format 99.*Upgrade"),
        (lambda m: m["features"].__setitem__(0, "newer.feature"), "newer.feature.*Upgrade"),
        (lambda m: m["features"].pop(), "one number for each feature"),
        (lambda m: m["classes"].append("more"), "does not fit"),
        (lambda m: m.update(pass_classes=["other"]), "must be some of"),
        (lambda m: m.update(pass_classes=m["classes"]), "golden tiles do not fit"),
        (lambda m: m.update(threshold=2), "threshold"),
        (lambda m: m["golden"][0].update(score=1), "golden tiles: its network"),
    ],
)
def test_a_manifest_that_cannot_be_right_is_refused(model_path, tmp_path, change, message):
    with pytest.raises(TilegateError, match=message):
        Inspector(repacked(model_path, tmp_path / "m", change))


def test_features_that_come_out_differently_are_noticed_at_load(model_path, monkeypatch):
    from edge.features import kernels

    monkeypatch.setattr(kernels, "_log_table", lambda level: np.arange(256, dtype=np.uint8))
    with pytest.raises(TilegateError, match="features come out differently"):
        Inspector(model_path)


def test_a_network_that_is_none_is_refused(model_path, tmp_path):
    with pytest.raises(TilegateError, match="network does not load"):
        Inspector(repacked(model_path, tmp_path / "m", **{"model.tflite": b"x" * 500}))


def test_a_zip_bomb_is_refused_unopened(model_path, tmp_path):
    with pytest.raises(TilegateError, match="more than 32 MB"):
        Inspector(repacked(model_path, tmp_path / "m", **{"model.tflite": bytes(40 * 2**20)}))


@settings(max_examples=150)
@given(data=st.data())
def test_changed_bytes_give_the_same_model_or_a_clear_error(model_path, data):
    content = bytearray(model_path.read_bytes())
    # The headers and the directory: a change to packed data only fails its checksum.
    for place in data.draw(st.lists(st.integers(-400, 60), min_size=1, max_size=4)):
        content[place] = data.draw(st.integers(0, 255))
    fuzzed = model_path.with_name("fuzzed")
    fuzzed.write_bytes(content)
    with suppress(TilegateError):
        assert Inspector(fuzzed).model_id == Inspector(model_path).model_id


@settings(max_examples=150)
@given(data=st.data())
def test_any_value_in_a_manifest_gives_a_verdict_or_a_clear_error(model_path, data):
    leaves = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3)

    def change(node):
        key = data.draw(st.sampled_from(sorted(node) if isinstance(node, dict) else range(len(node))))
        if isinstance(node[key], dict | list) and node[key] and data.draw(st.integers(0, 3)):
            change(node[key])
        else:
            node[key] = data.draw(leaves | st.lists(leaves, max_size=2))

    fuzzed = model_path.with_name("fuzzed")
    fuzzed.write_bytes(repacked(model_path, io.BytesIO(), change).getvalue())
    with suppress(TilegateError), np.errstate(all="ignore"):
        assert 0 <= Inspector(fuzzed).inspect(np.zeros((32, 32), np.uint8)).score <= 1


def test_a_failed_write_leaves_the_old_file_and_no_other(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    (tmp_path / "model").write_bytes(b"old")
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(OSError, match="No space"):
        write_atomically(tmp_path / "model", b"new")
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("model", b"old")]
