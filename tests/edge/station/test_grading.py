"""Defects and rules, on the demo's model and on tiles whose defects are drawn here at known sizes."""

import json
import shutil

import cv2
import numpy as np
import pytest
from PIL import Image

from edge import Inspector, TilegateError
from edge.cli import main
from edge.sim.tiles import draw_tile, on_belt
from edge.station.fit import read_trained
from edge.station.grading import best_grade, zoned
from edge.station.rule_files import read_rules
from edge.terms.defects import Defect
from edge.terms.rules import Area, Rule, Rules

DARK = (70, 75, 80)
PLANT = Rules(
    grades=("first", "second"),
    edge_mm=10,
    allow=(
        Rule(grade="first", kind="spot", max_length_mm=1, max_count=2),
        Rule(grade="second", kind="spot", max_area_mm2=4),
        Rule(grade="second", kind="crack", zone="edge", max_length_mm=5),
        Rule(zone="corner", max_count=0),
    ),
    leave_out=(Area(left=70, top=70, right=90, bottom=90),),
)
RULES = """
grades = ["first", "second"]
allow = [{ grade = "second", kind = "Crack", max_length_mm = 25 }, { kind = "pinhole", max_count = 2 }]
"""
THREE_LANES = """
model = "unused"
belt = { speed_mm_s = 600, tile_length_mm = 150, camera_mm = 200 }
photo_eye = { pin = 17 }
camera = { mm_per_px = 0.5, colour = true }
gate = [
    { pin = 22, distance_mm = 600 },
    { name = "seconds", pin = 16, distance_mm = 900, takes = "passes", grades = ["second"] },
]
"""


def defect(kind, mm, at=(50, 50), area=0.5):
    """On a tile of 100 mm."""
    x, y = at
    on_tile = (x / 100, y / 100, (x + 1) / 100, (y + 1) / 100)
    return Defect(
        kind, 0.9, (0, 0, 1, 1), 4 * mm, 8, "face", on_tile, mm, area, (min(x, 99 - x), min(y, 99 - y))
    )


@pytest.mark.parametrize(
    ("defects", "grade", "reason"),
    [
        ([], "first", ""),
        ([defect("spot", 1)] * 2, "first", ""),
        ([defect("spot", 1)] * 3, "second", "spot, 3 times; the limit is 2 in grade first"),
        ([defect("spot", 1.01)], "second", "spot, 1.01 mm, on the face; the limit is 1 mm in grade first"),
        ([defect("spot", 3, area=4.5)], None, "spot, 4.5 mm², on the face; the limit is 4 mm²"),
        ([defect("crack", 5, (9, 50))], "second", "crack, 5 mm, at the edge; none is allowed in grade first"),
        ([defect("crack", 12, (50, 95))], None, "crack, 12 mm, at the edge; the limit is 5 mm"),
        ([defect("crack", 2, (10, 50))], None, "crack, 2 mm, on the face; none is allowed"),
        ([defect("spot", 0.5, (3, 95))], None, "spot, 0.5 mm, at a corner; none is allowed"),
        ([defect("spot", 0.5), defect("chip", 0.5)], None, "chip, 0.5 mm, on the face; none is allowed"),
        ([defect("chip", 9, (75, 75))], "first", ""),
        ([defect("chip", 9, (69.5, 75))], None, "chip, 9 mm, on the face; none is allowed"),
    ],
)
def test_a_tile_gets_the_best_grade_that_allows_all_its_defects(defects, grade, reason):
    assert best_grade(zoned(defects, PLANT), PLANT) == (grade, reason)


def cracked(length, seed=0):
    tile = draw_tile("good", np.random.default_rng(seed))
    return cv2.line(tile, (60, 70), (60 + round(0.8 * length), 70 + round(0.6 * length)), DARK)


@pytest.fixture
def rules(tmp_path):
    (tmp_path / "m.rules.toml").write_text(RULES)
    return tmp_path / "m.rules.toml"


@pytest.fixture
def inspector(demo, rules):
    return Inspector(demo.model, mm_per_px=0.5, rules=rules)


def test_a_short_crack_is_a_second_grade_and_a_long_one_is_rejected_with_its_length(inspector):
    short, long = inspector.inspect(cracked(40)), inspector.inspect(cracked(100))
    assert (short.reject, short.label, short.grade, short.rejected_for) == (False, "good", "second", "")
    assert (long.reject, long.label, long.grade, long.rejected_for) == (True, "crack", "", "rule")
    (found,) = long.defects
    assert (found.length_mm, found.box) == (
        pytest.approx(50, abs=1.5),
        pytest.approx((60, 70, 141, 131), abs=2),
    )
    assert long.reason == f"crack, {found.length_mm:g} mm, on the face; the limit is 25 mm"


def test_a_harmless_defect_carries_no_other_fault_through(inspector):
    for seed in range(10):
        tile = cv2.circle(draw_tile("off-shade", np.random.default_rng(seed)), (99, 99), 1, DARK, -1)
        assert inspector.inspect(tile).reject


def test_a_tile_with_no_place_to_blame_gets_no_mark_and_stays_rejected(inspector):
    verdicts = [inspector.inspect(draw_tile("off-shade", np.random.default_rng(seed))) for seed in range(30)]
    assert all(verdict.reject for verdict in verdicts)
    assert sum(bool(verdict.defects) for verdict in verdicts) <= 1


def test_a_tile_that_passes_is_not_searched(inspector, monkeypatch):
    monkeypatch.setattr(inspector.model, "places", None)
    verdict = inspector.inspect(draw_tile("good", np.random.default_rng(0)))
    assert (verdict.reject, verdict.grade, verdict.defects) == (False, "first", ())


@pytest.mark.parametrize("turn_deg", [0, 0.8, 12])
def test_a_box_is_in_the_pixels_of_the_frame(inspector, turn_deg):
    rng = np.random.default_rng(1)
    frame = on_belt(draw_tile("good", rng), (420, 400), rng, turn_deg=turn_deg, shift_px=(20, -10))
    verdict = inspector.inspect(cv2.line(frame, (200, 150), (260, 210), DARK))
    assert verdict.defects[0].box == pytest.approx((200, 150, 261, 211), abs=2)
    assert verdict.size.width_mm == pytest.approx(128, abs=0.6)


def test_a_pillow_image_is_judged_as_its_file_and_a_blank_frame_never_passes(inspector, tmp_path):
    cv2.imwrite(str(tmp_path / "t.png"), cracked(60))
    with Image.open(tmp_path / "t.png") as image:
        assert inspector.inspect(image).features == inspector.inspect(tmp_path / "t.png").features
    with pytest.raises(TilegateError, match="A list is no picture"):
        inspector.inspect([[1]])
    for level in (0, 3, 255):
        assert "blank" in inspector.inspect(np.full((256, 256), level, np.uint8)).reason


@pytest.mark.parametrize(
    ("text", "scale", "message"),
    [
        (
            'allow = [{ kind = "crak" }]',
            0.5,
            "`crak`, which this model never finds. Its kinds are: chip, crack",
        ),
        ('allow = [{ grade = "third" }]', 0.5, "the grade `third`"),
        ("allow = [{ max_length = 5 }]", 0.5, "did you mean `max_length_mm`"),
        ("allow = [{ max_length_mm = 5 }]", None, "no scale"),
        ("leave_out = [{ left = 9, top = 0, right = 5, bottom = 5 }]", 0.5, "an area is empty"),
        ("", -1, "is no scale"),
    ],
)
def test_rules_that_cannot_be_meant_are_refused(demo, rules, text, scale, message):
    rules.write_text(text)
    with pytest.raises(TilegateError, match=message):
        Inspector(demo.model, mm_per_px=scale, rules=rules)


def test_rules_need_a_model_that_marks(model_path, rules):
    with pytest.raises(TilegateError, match="no learnt map"):
        Inspector(model_path, mm_per_px=0.5, rules=rules)


def test_three_lanes_sort_as_classify_says_and_replay_repeats_it(demo, rules, tmp_path, capsys):
    def run(*words, status=0):
        assert main(list(map(str, words))) == status
        return capsys.readouterr()

    model, tiles, line = tmp_path / "m.tilegate", tmp_path / "tiles", tmp_path / "line.toml"
    model.write_bytes(read_trained(demo.model, read_rules(rules)).pack())
    shutil.copytree(demo.belt, tiles, ignore=shutil.ignore_patterns("*-00[1-9]?.png", "*-01??.png"))
    for length in range(30, 72, 2):
        cv2.imwrite(str(tiles / f"{length}.png"), cracked(length, length))
    line.write_text(THREE_LANES)
    said = run("classify", model, tiles, "-c", line, "--json", "--marked", tmp_path / "marked").out
    verdicts = list(map(json.loads, said.splitlines()))
    wanted = {
        each["file"]: "reject" if each["reject"] else {"first": "", "second": "seconds"}[each["grade"]]
        for each in verdicts
    }
    assert [wanted[str(tiles / f"{length}.png")] for length in (30, 46, 54, 70)] == ["seconds"] * 2 + [
        "reject"
    ] * 2
    assert len(list((tmp_path / "marked").rglob("*.png"))) == sum(bool(each["defects"]) for each in verdicts)

    log, journal = tmp_path / "log", tmp_path / "journal"
    summary = json.loads(
        run("simulate", model, tiles, "-c", line, "--log", log, "--journal", journal, "--json").out
    )
    assert {tile["file"]: tile["gate"] for tile in map(json.loads, log.read_text().splitlines())} == wanted
    assert (summary["misrouted"], summary["passed_unproven"], len(set(wanted.values()))) == (0, 0, 3)

    assert json.loads(run("replay", journal, "--json").out)["changed"] == {}
    rules.write_text(RULES.replace("= 25", "= 1"))
    changed = json.loads(run("replay", journal, "--rules", rules, "--json").out)["changed"]
    assert changed == {"good, grade second, gate seconds -> reject, gate reject": summary["grades"]["second"]}
    rules.write_text('grades = ["first"]')
    assert "takes the grade `second`" in run("simulate", demo.model, tiles, "-c", line, status=1).err
