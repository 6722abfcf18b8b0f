"""A model whose features come from learnt maps."""

import io
import zipfile
from dataclasses import replace

import numpy as np
import pytest

from edge import Inspector, TilegateError
from edge.model.runtime import SHAPES_KEPT, tflite
from tests.edge.model.test_bundle import repacked
from tests.training.damaged import damaged_frame, good_frame


def test_damaged_tiles_alone_teach_it_to_reject_damage_and_pass_good_tiles(mapped):
    inspector, rng = Inspector(mapped.bundle), np.random.default_rng(5)
    assert all(inspector.inspect(damaged_frame(rng)[0]).reject for _ in range(20))
    assert sum(inspector.inspect(good_frame(rng)).reject for _ in range(40)) <= 8
    assert (inspector.manifest.estimate.false_rejects, inspector.manifest.trained_on) == (None, {"hole": 24})
    assert "outside the marks" in inspector.manifest.cautions[0]


def test_the_two_surest_defects_have_their_kinds_and_their_boxes_in_the_frame(mapped):
    inspector, rng = Inspector(mapped.bundle), np.random.default_rng(6)
    for _ in range(10):
        frame, hole, ends = damaged_frame(rng)
        found = {defect.kind: defect for defect in inspector.inspect(frame).defects[:2]}
        assert np.abs(np.subtract(found["hole"].box, [*hole - 4, *hole + 5])).max() <= 3
        assert np.abs(np.subtract(found["scratch"].box, [*ends[0], *ends[1] + 1])).max() <= 3
        assert found["scratch"].length_px == pytest.approx(np.hypot(*ends[1] - ends[0]), abs=4)
        assert found["hole"].area_px == pytest.approx(np.pi * 4.5**2, rel=0.3)


def test_only_the_selected_maps_ship_and_all_their_convolutions_are_int8(mapped):
    manifest = mapped.bundle.manifest
    with zipfile.ZipFile(io.BytesIO(mapped.bundle.pack())) as bundle:
        shipped = {name: bundle.read(name) for name in bundle.namelist() if name.startswith("maps/")}
    used = {name.rpartition(".")[0] for name in manifest.features if name.startswith("learnt.")}
    assert used
    assert set(shipped) == {f"maps/{name}.tflite" for name in used}
    for content in shipped.values():
        tensors = tflite.Interpreter(model_content=content).get_tensor_details()
        assert [tensor["dtype"] for tensor in tensors if tensor["name"].endswith("_kernel")] == [np.int8] * 8


def test_the_id_covers_the_maps(mapped):
    _, others = mapped.maps.parts[0]
    swapped = replace(mapped.bundle, maps={name: others[name] for name in mapped.bundle.maps})
    assert swapped.model_id != mapped.bundle.model_id


def test_a_verdict_does_not_depend_on_the_sizes_that_came_before(mapped):
    model, rng = Inspector(mapped.bundle).model, np.random.default_rng(7)
    tiles = [damaged_frame(rng)[0][: 20 + 36 * step, 40:220] for step in range(SHAPES_KEPT + 1)]
    first = [model.judge(tile).features for tile in tiles]
    assert [model.judge(tile).features for tile in tiles[::-1]] == first[::-1]


@pytest.mark.parametrize(
    ("change", "member", "message"),
    [
        (lambda m: m.pop("maps"), None, "map learnt.* is missing"),
        (lambda m: m["maps"][0].update(name="other"), None, "no item named"),
        (lambda m: m["maps"][0].update(kinds=[]), None, "does not fit its manifest"),
        (lambda m: None, lambda bundle: b"TFL3" * 50, "does not load"),
        (lambda m: None, lambda bundle: bundle.network, "pictures of int8"),
    ],
)
def test_a_map_that_cannot_be_right_is_refused(mapped, mapped_path, tmp_path, change, member, message):
    members = {f"maps/{name}.tflite": member(mapped.bundle) for name in mapped.bundle.maps} if member else {}
    with pytest.raises(TilegateError, match=f"damaged.*{message}"):
        Inspector(repacked(mapped_path, tmp_path / "m.tilegate", change, **members))
