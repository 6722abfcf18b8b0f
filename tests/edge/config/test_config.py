import re
from importlib.resources import files

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge.cli import main
from edge.config import load_config
from edge.terms.errors import TilegateError

EXAMPLE = files("edge.config").joinpath("line.toml").read_text()
SECOND_GATE = '\n[[gate]]\nname = "two"\npin = 5\ndistance_mm = 900\n'


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("config") / "line.toml"

    def load(content):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_config(path)

    return load


def test_the_example_is_valid_also_with_every_comment_switched_on(load):
    assert load(EXAMPLE).outputs == {"gate:reject": (22, True), "line_ok": (24, True), "alarm": (25, True)}
    full = load(re.sub(r"^# (\[|\w+ = )", r"\1", EXAMPLE, flags=re.MULTILINE))
    assert (len(full.gates), full.encoder.pin, full.belt, full.limits) == (3, 27, *_of(load(EXAMPLE)))


def _of(config):
    return config.belt, config.limits


def test_paths_are_relative_to_the_file_and_a_mock_line_stays_out_of_system_folders(load):
    config = load(EXAMPLE.replace('# folder = "tiles"', 'folder = "tiles"') + '[mock]\npin_log = "pins"')
    folder = config.model.parent
    paths = config.camera.folder, config.mock.pin_log, config.journal.folder, config.runtime_folder
    assert paths == (str(folder / "tiles"), folder / "pins", folder / "journal", folder / ".line.run")
    assert folder.is_absolute()


def test_a_file_saved_by_notepad_reads_the_same(load):
    assert load(EXAMPLE.replace("\n", "\r\n").encode("utf-8-sig")) == load(EXAMPLE)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("pulse_ms", "puls_ms", "in gate 1: `puls_ms` is unknown; did you mean `pulse_ms`?"),
        ("speed_mm_s", "speed", "in belt: `speed` is unknown; did you mean `speed_mm_s`?"),
        ("colour =", "color =", "did you mean `colour`?"),
        ("[belt]", "[Belt]", "did you mean `belt`?"),
        ("[[gate]]\nname", "[[gates]]\nname", "did you mean `gate`?"),
        ("[[gate]]\nname", "[gate]\nname", "write [[gate]], with double brackets"),
        ("# rejects_in_a_row", "quota_mb", "`quota_mb` is unknown; it belongs in [journal]"),
        ("# rejects_in_a_row", "xyzzy", "the choices are uninspected_in_a_row"),
        ("pin = 17", 'pin = "17"', "in photo_eye, pin: expected a whole number, got text in quotes"),
        ("pin = 17", "pin = 40", "in photo_eye, pin: expected a whole number <= 27"),
        ("pin = 17", "", "in photo_eye: `pin` is missing"),
        ("pin = 17", "pin = 22", "pin 22 serves both gate:reject and photo_eye"),
        ("= 500  ", "= nan  ", "in belt, speed_mm_s: expected a number"),
        ("= 500  ", "= 500,5", "not valid TOML"),
        ("version = 1", "version = 2", "2 is not known; this release takes 1"),
        ('"model.tilegate"', '""', "in model: expected a path"),
        ('mode = "photo-eye"', 'mode = "linescan"', '"line-scan"'),
        ('mode = "photo-eye"', 'mode = "free-running"', "remove [photo_eye]"),
        ("exposure_us = 500", "frame_rate = 5", "100 mm between frames"),
        ("distance_mm = 600", "distance_mm = 205", "must be over 210"),
        ("pulse_ms = 50", "pulse_ms = 5000", "longer than max_on_ms"),
        ("pulse_ms = 50", 'classes = ["crack"]', "no gate parts rejects from good tiles"),
        ("pulse_ms = 50", 'takes = "look-again"', "scores = [lowest, highest]"),
        ("[signals]", f"{SECOND_GATE}[signals]", "gates `reject` and `two` take the same tiles"),
        ("pin = 27", "", "either `pin` or `device`"),
    ],
)
def test_a_mistake_is_named_with_its_remedy(load, old, new, message):
    assert old in EXAMPLE
    with pytest.raises(TilegateError, match=rf"line\.toml.*{re.escape(message)}"):
        load(EXAMPLE.replace(old, new, 1))


def test_line_scan_needs_something_to_check_a_pictures_length(load):
    steady = re.sub(r"\[encoder\]\n.*\n.*\n", "", EXAMPLE)
    with pytest.raises(TilegateError, match=r"needs an \[encoder\], or \[size\]"):
        load(steady.replace('mode = "photo-eye"', 'mode = "line-scan"'))


@pytest.mark.parametrize(
    ("gates", "message"),
    [
        (['rejected_for = ["sise"]'], "size"),
        (['rejected_for = ["size"]\ntakes = "passes"'], 'needs takes = "rejects"'),
        (['rejected_for = ["size", "shade"]', 'lots = ["none"]'], "take the same tiles"),
    ],
)
def test_a_lane_for_a_kind_of_reject_is_checked(load, gates, message):
    more = (
        f'[[gate]]\nname = "{n}"\npin = {n}\ndistance_mm = 900\n{gate}\n' for n, gate in enumerate(gates, 5)
    )
    with pytest.raises(TilegateError, match=message):
        load(EXAMPLE + "".join(more))


def test_field_failure_14_too_many_encoder_edges_are_refused(load):
    with pytest.raises(TilegateError, match=r"2500 edges a second.*0\.5 or more, or let the kernel decode"):
        load(fine := EXAMPLE.replace("mm_per_edge = 2.0", "mm_per_edge = 0.2"))
    assert load(fine.replace("pin = 27", 'device = "/dev/input/event0"')).encoder.device


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"#" * 70_000, "over 64 kB"),
        (b"a = " + b"[" * 30_000, "nests too deeply|not valid TOML"),
        (EXAMPLE.encode("utf-16"), "Save it as UTF-8"),
        (b"", "`model` is missing"),
    ],
    ids=["large", "deep", "utf-16", "empty"],
)
def test_what_is_no_configuration_is_refused(load, content, message):
    with pytest.raises(TilegateError, match=message):
        load(content)


VALUES = ["0", "-1", "1e400", "9" * 30, "true", '"x"', "[]", "[[1]]", "{}", "{a=1}", "2027-01-01", "[{}]"]


@settings(max_examples=150)
@given(st.data())
def test_any_value_anywhere_is_taken_or_refused_without_a_traceback(load, data):
    lines = re.sub(r"^# (\[|\w+ = )", r"\1", EXAMPLE, flags=re.MULTILINE).splitlines()
    number = data.draw(st.sampled_from([n for n, text in enumerate(lines) if re.match(r"[\w\[]", text)]))
    lines[number] = f"{re.search(r'[a-z_]+', lines[number])[0]} = {data.draw(st.sampled_from(VALUES))}"
    try:
        assert load("\n".join(lines)).gates
    except TilegateError as error:
        assert "line.toml" in str(error)


def test_the_command_prints_the_example_and_checks_a_file(tmp_path, capsys):
    assert main(["config"]) == 0
    (tmp_path / "line.toml").write_text(capsys.readouterr().out)
    assert main(["config", str(tmp_path / "line.toml")]) == 0
    assert "GPIO 22  out  active high  gate:reject" in capsys.readouterr().out
    assert main(["run", "--config", str(tmp_path / "none.toml")]) == 1
    assert "does not exist" in capsys.readouterr().err
