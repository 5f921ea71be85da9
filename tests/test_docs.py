"""Links between the pages, and the pages that the code names, lead somewhere."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
FOLDERS = ("benchmarks", "bot", "docs", "examples", "infra", "lambdas", "roles", "sandbox", "tests")


def files(pattern):
    return [*ROOT.glob(pattern), *(f for name in FOLDERS for f in (ROOT / name).rglob(pattern))]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.+)", prose(page), flags=re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    return [link for link in re.findall(r"\]\(([^)\s]+)\)", prose(page)) if "://" not in link]


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


def test_every_relative_link_leads_to_a_file_and_a_heading():
    found = [(page, link) for page in files("*.md") for link in links(page)]

    assert found
    assert [f"{page}: {link}" for page, link in found if not leads_somewhere(page, link)] == []


def test_every_page_that_the_code_names_exists():
    named = {
        name
        for file in files("*.py") + files("*.yaml")
        for name in re.findall(r"(?<![\w/])docs/[\w-]+\.md", file.read_text())
    }

    assert named
    assert [name for name in named if not (ROOT / name).exists()] == []
