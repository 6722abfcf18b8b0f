"""The manual's links lead somewhere, and its alarms are the code's."""

import re
from pathlib import Path

import pytest

from docs.write_alarms import PAGE, with_alarms
from edge.terms.alarms import FAULTS, WARNINGS

ROOT = Path(__file__).resolve().parents[1]
README, DOCS = ROOT / "README.md", ROOT / "docs"
PAGES = [README, ROOT / "CHANGELOG.md", *sorted(DOCS.glob("*.md"))]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)


def anchors(page):
    """As GitHub makes them of headings."""
    headings = re.findall(r"^#+ (.+)$", prose(page), flags=re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """The file and the anchor of each relative link or picture."""
    parts = (link.partition("#") for link in re.findall(r"\]\((?!\w+:)([^)]*)\)", prose(page)))
    return [((page.parent / name).resolve() if name else page, anchor) for name, _, anchor in parts]


def broken(page):
    return [
        f"{file.name}#{anchor}"
        for file, anchor in links(page)
        if not file.is_file() or (anchor and anchor not in anchors(file))
    ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_anchor_and_picture_resolves(page):
    assert broken(page) == []


def test_a_missing_picture_or_heading_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("## 1. A `[gate]`\n```\n# code\n```\n[a](#1-a-gate) [b](page.md#code) ![c](gone.png)\n")
    assert broken(page) == ["page.md#code", "gone.png#"]


def test_the_readme_lists_every_page():
    assert set(DOCS.glob("*.md")) <= {file for file, _ in links(README)}


def test_every_picture_is_shown():
    assert set((DOCS / "pictures").iterdir()) <= {file for page in PAGES for file, _ in links(page)}


def test_the_alarms_on_the_page_are_those_of_the_code():
    page = PAGE.read_text(encoding="utf-8")
    assert page == with_alarms(page), "Run `make manual`."


def test_the_line_says_when_each_alarm_is_raised():
    page = prose(DOCS / "line.md")
    assert [code for code in FAULTS | WARNINGS if f"`{code}`" not in page] == []
