"""Every relative link in the README and the docs leads somewhere, and the index has every page."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
INDEX = ROOT / "docs" / "README.md"
PAGES = sorted(INDEX.parent.rglob("*.md"))


def prose(page):
    return re.sub(r"(?ms)^ *(`{3,}).*?^ *\1$", "", page.read_text("utf-8"))


def links(page):
    """The file and the anchor of each relative link."""
    text = re.sub(r"(`+)(?s:.+?)\1", "", prose(page))
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", text):
        yield (page.parent / path if path else page).resolve(), anchor


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    return [
        f"{target.name}#{anchor}".rstrip("#")
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]


@pytest.mark.parametrize("page", [ROOT / "README.md", *PAGES], ids=lambda p: p.relative_to(ROOT).as_posix())
def test_every_link_resolves(page):
    assert broken_links(page) == []


def test_a_missing_page_or_heading_is_noticed(tmp_path):
    page = tmp_path / "a.md"
    page.write_text("# A `b`'s c\n[1](#a-bs-c) [2](a.md#d) [3](b.md) `[4](c.md)`\n```sh\n# d\n```\n")
    assert broken_links(page) == ["a.md#d", "b.md"]


def test_the_index_has_every_page():
    listed = {target for target, _ in links(INDEX)}
    assert [page.name for page in PAGES if page != INDEX and page.resolve() not in listed] == []
