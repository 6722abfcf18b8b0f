import re


def test_the_demo_marks_grades_and_sorts_and_ends_with_the_consoles_command(demo):
    rows = re.findall(r"\d+ (\S+) +(\d+) first, +(\d+) second, +(\d+) rejected", demo.said)
    lanes = {kind: list(map(int, counts)) for kind, *counts in rows}
    assert lanes.pop("good")[0] >= 145
    assert lanes.pop("pinhole")[1] >= 7
    assert [rejected >= 9 and not second for _, second, rejected in lanes.values()] == [True] * 4
    assert re.search(r"\(crack, [\d.]+ mm, .*; none is allowed\)", demo.said)
    assert len(list((demo.folder / "marked").iterdir())) == 4
    assert demo.said.splitlines()[-1].endswith("--console 8080")
