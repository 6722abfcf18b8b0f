"""Each page names why a tile was rejected, and none gives it a class that contradicts its verdict."""

import dataclasses
import html
import re

from msgspec.structs import replace

from edge.model.bundle import read_bundle
from edge.model.model import Model
from edge.terms.verdict import UNJUDGED
from tests.edge.console.lines import fetch
from tests.edge.daemon.running import wait_for


def settle(line, model_path, pixels, verdicts):
    """The tiles get the journal's ids from 2 on."""
    line.load(model_path)
    line.sort(verdicts, pixels)


def shown(line, path, pattern):
    """The text within each match."""
    answer = fetch(line.config.console.port, path)
    assert answer.status == 200
    parts = re.findall(pattern, answer.text, re.S)
    return [" ".join(html.unescape(re.sub("<.*?>", " ", part, flags=re.S)).split()) for part in parts]


def test_each_kind_is_named_counted_and_filtered(line, model_path, cracked):
    pixels, crack = cracked
    good = replace(crack, label="good", reject=False, rejected_for="", reason="", score=0.01)
    others = [
        crack.rejected("unfamiliar", "why", "crack"),
        UNJUDGED.rejected("no-whole-tile", "why"),
        UNJUDGED.rejected("size", "why"),
        good.rejected("shade", "why"),
    ]
    settle(line, model_path, pixels, [None, good, crack, *others])
    kinds = ["no shade lot", "the wrong size", "no whole tile in view", "an unfamiliar look"]
    assert shown(line, "/", '<small class="kind">(.*?)</small>') == [*kinds, "no verdict in time"]
    assert shown(line, "/", "<span>(Tile .*?)</span>") == ["Tile 107 · no shade lot"]
    wait_for(lambda: shown(line, "/", 'id="yield">(.*?)<') == ["16.7%"])
    assert shown(line, "/history", 'class="big">(.*?)<') == ["16.7%"]
    assert shown(line, "/report", "Yield,(.*?)\r") == ["16.67%"]
    assert sorted(shown(line, "/history", '<a class="class".*?>(.*?)</a>')) == sorted(
        f"{words} 1" for words in [*kinds, "no verdict in time", "crack"]
    )
    assert shown(line, "/history?rejected_for=size", 'class="badge.*?<td.*?>(.*?)</td>') == ["the wrong size"]
    assert shown(line, "/report", "the wrong size,(.*?)\r") == ["1"]
    headings = [shown(line, f"/tiles/{number}", "<h1>(.*?)</h1>")[0] for number in (3, 4, 8)]
    assert headings == ["✓ Good", "✕ Reject crack", "? Other reject no shade lot"]
    assert [bool(shown(line, f"/tiles/{number}", "Confirm: crack")) for number in (4, 8)] == [True, False]


def test_an_older_journals_reject_is_not_called_good(line, model_path, cracked):
    pixels, crack = cracked
    settle(line, model_path, pixels, [replace(crack, label="good")])
    assert wait_for(lambda: shown(line, "/", '<b class="reject">(.*?)</b>')) == ["a defect"]
    assert shown(line, "/tiles/2", "<h1>(.*?)</h1>") == ["✕ Reject a defect"]


def test_the_pages_cope_with_a_model_whose_classes_all_pass(line, model_path, cracked, tmp_path):
    bundle = read_bundle(model_path)
    manifest = replace(bundle.manifest, pass_classes=bundle.manifest.classes, golden=())
    (grades := tmp_path / "grades.tilegate").write_bytes(
        dataclasses.replace(bundle, manifest=manifest, golden_pictures=()).pack()
    )
    verdict = Model(grades).judge(cracked[0])
    settle(line, grades, cracked[0], [verdict, verdict.rejected("unfamiliar", "why")])
    for path in ("/", "/history", "/report", "/review", "/tiles/2", "/tiles/3", "/part/sensitivity?odds=-7"):
        assert not shown(line, path, r"\bnan\b|>\s*unknown\s*<"), path
    assert shown(line, "/recipes", "Rejects</dt>(.*?)</dd>") == ["no class"]
    assert shown(line, "/sensitivity", "no threshold changes|Apply") == ["no threshold changes"]
