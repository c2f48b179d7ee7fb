import re
import runpy
from urllib.parse import unquote

import pytest
from markdown_it import MarkdownIt

from authoring.cli.main import COMMANDS
from tests.support import REPO, run_cli

PAGES = sorted([*REPO.glob("*.md"), *REPO.glob("docs/**/*.md"), *REPO.glob("sample_logs/**/*.md")])
COMMANDS_PAGE = REPO / "docs/reference/commands.md"


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def anchors(page):
    found = tokens(page)
    titles = [found[n + 1].content for n, token in enumerate(found) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def links(page):
    """The relative ones, as a file and an anchor."""
    spans = [span for token in tokens(page) for span in token.children or []]
    for address in filter(None, (span.attrGet("href") or span.attrGet("src") for span in spans)):
        if not re.match(r"\w+:", address):
            name, _, anchor = unquote(address).partition("#")
            yield (page.parent / name).resolve() if name else page, anchor


def test_every_link_leads_somewhere():
    broken = [
        f"{page.relative_to(REPO)}: {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_leads_to_every_page():
    linked = {target for target, _ in links(REPO / "README.md")}
    assert set(REPO.glob("docs/**/*.md")) <= linked


def test_the_command_reference_is_current():
    page = runpy.run_path(REPO / "scripts/make_command_reference.py")["page"]()
    assert COMMANDS_PAGE.read_text(encoding="utf-8") == page, "run `make docs`"


@pytest.mark.parametrize("command", COMMANDS)
def test_the_command_reference_gives_each_command_its_own_options(command):
    sections = re.split(r"(?m)^## ", COMMANDS_PAGE.read_text(encoding="utf-8"))
    by_anchor = {text.split("\n")[0].lower().replace(" ", "-"): text for text in sections}
    parts = [command, *re.findall(r"\]\(#(.*?)\)", by_anchor[command])]
    listed = re.findall(r"(?m)^\| `(?:-\w, )?(--[a-z-]+)", "".join(map(by_anchor.get, parts)))
    helped = re.findall(r"(?m)^  (?:-\w, )?(--[a-z-]+)", run_cli(command, "--help").stdout)
    assert sorted([*listed, "--help"]) == sorted(helped)
