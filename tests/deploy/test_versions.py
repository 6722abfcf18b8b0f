"""Push and rollback on a device whose daemon is stopped."""

import fcntl
import itertools
import os
import shutil

import pytest

from deploy.models import change, versions
from edge.cli import main
from edge.config import load_config
from edge.files.writing import write_atomically
from edge.terms.errors import TilegateError
from tests.deploy.lines import id_of, variant, with_wrong_golden, write_own_line


@pytest.fixture
def line(tmp_path, model_path):
    return write_own_line(tmp_path / "line", model_path, [])


@pytest.fixture
def config(line):
    return load_config(line)


def push(config, path, **options):
    return change.push(config, path.read_bytes(), path.name, **options)


def test_rollback_undoes_pushes_one_at_a_time(config, model_path, other_model):
    for path in (other_model, other_model, model_path):
        push(config, path)
    for path in (other_model, model_path):
        assert change.roll_back(config).startswith(f"{id_of(path)} is stored")
        assert config.model.read_bytes() == path.read_bytes()
    with pytest.raises(TilegateError, match="no earlier model"):
        change.roll_back(config)


def test_only_ten_earlier_models_are_kept(config, model_path, tmp_path):
    for seed in range(1, 13):
        push(config, variant(model_path, tmp_path / "next.tilegate", seed=seed))
    kept = versions.Versions(config.model)
    assert (len(kept.earlier), len(list(kept.folder.glob("*.tilegate")))) == (10, 11)


@pytest.mark.parametrize("flaw", ["golden", "cut short", "another camera"])
def test_a_model_that_fails_is_refused_and_leaves_nothing(config, model_path, tmp_path, flaw):
    bad = with_wrong_golden(model_path, tmp_path / "bad.tilegate")
    if flaw == "cut short":
        bad.write_bytes(model_path.read_bytes()[:-100])
    elif flaw == "another camera":
        variant(model_path, bad, camera={"exposure_us": 1})
    with pytest.raises(TilegateError, match="Refused, and nothing has changed"):
        push(config, bad)
    assert [path for path in config.model.parent.rglob("*") if path.is_file()] == [config.model]
    assert config.model.read_bytes() == model_path.read_bytes()


@pytest.mark.parametrize("action", ["push", "rollback"])
def test_a_power_cut_after_any_write_leaves_a_model_and_the_way_back(
    tmp_path, model_path, other_model, monkeypatch, action
):
    third = variant(model_path, tmp_path / "third.tilegate", seed=8)
    outcomes = set()
    for writes in itertools.count():
        config = load_config(write_own_line(tmp_path / str(writes), model_path, []))
        push(config, other_model)
        left = iter(range(writes))

        def write(path, content, left=left):
            if next(left, None) is None:
                raise SystemExit
            write_atomically(path, content)

        with monkeypatch.context() as patch:
            patch.setattr(versions, "write_atomically", write)
            try:
                push(config, third) if action == "push" else change.roll_back(config)
                break
            except SystemExit:
                pass
        chain = [id_of(config.model)]
        while versions.Versions(config.model).earlier:
            change.roll_back(config)
            chain.append(id_of(config.model))
        outcomes.add(tuple(chain))
    before = (id_of(other_model), id_of(model_path))
    assert outcomes == {before, (id_of(third), *before) if action == "push" else before[1:]}


def test_a_damaged_model_can_be_rolled_back_and_a_damaged_list_pushed_over(config, model_path, other_model):
    push(config, other_model)
    config.model.write_bytes(b"worn card")
    change.roll_back(config)
    assert id_of(config.model) == id_of(other_model)
    (versions.Versions(config.model).folder / "list.json").write_text("{")
    push(config, model_path)
    assert id_of(config.model) == id_of(model_path)


def test_a_recipe_is_a_file_beside_the_model_and_never_elsewhere(config, model_path, other_model):
    push(config, other_model, recipe="blue 30*60")
    assert id_of(config.model.with_name("blue 30*60.tilegate")) == id_of(other_model)
    assert id_of(config.model) == id_of(model_path)
    for name in ("../x", "", ".hidden"):
        with pytest.raises(TilegateError, match="cannot name a recipe"):
            push(config, other_model, recipe=name)


def test_two_pushes_do_not_run_at_once(config, other_model, monkeypatch):
    monkeypatch.setattr(change, "LOCK_S", 0)
    fcntl.flock(lock := os.open(config.model.parent, os.O_RDONLY), fcntl.LOCK_EX)
    with pytest.raises(TilegateError, match="Another push"):
        push(config, other_model)
    os.close(lock)


def test_the_first_model_can_be_pushed_and_status_tells_of_it(line, config, model_path, tmp_path, capsys):
    config.model.unlink()
    assert main(["deploy", "status", "-c", str(line)]) == 0
    assert "none that loads" in capsys.readouterr().out
    assert (
        main(["deploy", "push", str(shutil.copy(model_path, tmp_path / "first.tilegate")), "-c", str(line)])
        == 0
    )
    assert main(["deploy", "status", "-c", str(line)]) == 0
    assert f"{id_of(model_path)} (first.tilegate, pushed by" in capsys.readouterr().out
