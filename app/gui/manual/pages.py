"""The manual's pages as text: their sections, their order, and searching them."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

FOLDER = Path(__file__).parents[3] / "docs"
"""Beside `app`, in a checkout and in an installed wheel alike."""
KEYS_PAGE = "keys.md"
AT_THE_BENCH = (
    "tutorial.md",
    "operator-guide.md",
    "viewer.md",
    KEYS_PAGE,
    "hardware.md",
    "calibration.md",
    "campaigns.md",
    "verdict.md",
    "troubleshooting.md",
    "glossary.md",
)
"""The pages that lead the contents and the search's results."""
EXCERPT_LETTERS = 90


@dataclass(frozen=True)
class ManualSection:
    link: str
    """The page's file name, and after a # the heading's anchor."""
    page_title: str
    title: str
    level: int
    text: str


def read_pages() -> dict[str, str]:
    """The Markdown of each page, by its file's name."""
    return {path.name: path.read_text("utf-8") for path in sorted(FOLDER.glob("*.md"))}


def anchors_of(titles: Iterable[str]) -> list[str]:
    """A page's anchors, as GitHub makes them.

    >>> anchors_of(["The rig's `depth`", "Limits", "Limits"])
    ['the-rigs-depth', 'limits', 'limits-1']
    """
    anchors, seen = [], Counter[str]()
    for title in titles:
        anchor = re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
        anchors.append(f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor)
        seen[anchor] += 1
    return anchors


def sections_of(pages: Mapping[str, str]) -> list[ManualSection]:
    """Every heading with the text below it, in the order of the contents."""
    names = [name for name in AT_THE_BENCH if name in pages]
    names += sorted(pages.keys() - set(names), key=lambda name: pages[name].casefold())
    sections = []
    for name in names:
        # The first branch passes over code, whose comments look like headings.
        found = re.finditer(r"^ *```(?s:.*?)```|^(#+) (.+)", pages[name], re.MULTILINE)
        headings = [one for one in found if one[1]]
        titles = [_plain(one[2]) for one in headings]
        ends = [*(one.start() for one in headings[1:]), None]
        for one, title, anchor, end in zip(
            headings, titles, anchors_of(titles), ends, strict=False
        ):
            text = _plain(pages[name][one.end() : end])
            sections.append(ManualSection(f"{name}#{anchor}", titles[0], title, len(one[1]), text))
    return sections


def search(sections: Iterable[ManualSection], words: list[str]) -> list[ManualSection]:
    """The sections that hold every word in any letter case; first those with them as a title."""
    words = [word.lower() for word in words]

    def rank(section: ManualSection) -> tuple[bool, bool, int]:
        return (
            section.link.startswith("api-reference"),
            not all(word in section.title.lower() for word in words),
            not section.link.startswith(AT_THE_BENCH),
        )

    found = (
        one for one in sections if all(word in f"{one.title} {one.text}".lower() for word in words)
    )
    return sorted(found, key=rank)


def excerpt(section: ManualSection, word: str) -> str:
    """A line of the section, from just before `word`."""
    place = section.text.lower().find(word.lower())
    start = section.text.rfind(" ", 0, max(place - 15, 0)) + 1
    return "…" * bool(start) + section.text[start : start + EXCERPT_LETTERS]


def _plain(markdown: str) -> str:
    linkless = re.sub(r"!?\[([^\]]*)\]\([^)]*\)", r"\1", markdown)
    return " ".join(re.sub(r"[`*|\\]|-{3,}", "", linkless).split())
