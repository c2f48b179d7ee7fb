"""Agent files, and the references between agents and skills."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from authoring.lint.findings import Problem, from_message
from authoring.lint.names import SkillNames
from authoring.lint.skill_checks import Page, read_page

AGENT_SUFFIX = ".agent.md"
_AGENT_PLACES = ("agents", ".github/agents", ".claude/agents")
_REFERRING_KEYS = ("skills", "chains_to", "chains_from", "next_skill_recommendation")
_NO_SKILL = ("null", "none", "false", "true")
_WORD = re.compile(r"\w+(?:-\w+)*")
_NAME = re.compile(r"([a-z0-9][a-z0-9:-]*)(?:@[\w.+-]+)?")
# Each pattern starts with a literal, which keeps the search quick on long pages.
_LINK = re.compile(r"\]\(((?:[\w.-]+/)*(?:SKILL|[\w-]+\.agent)\.md)(?:#[^)\s]*)?\)")
_MENTIONS = (
    re.compile(r"\(use `?([a-z0-9]+(?:-[a-z0-9]+)+)`? instead\)"),
    re.compile(r"`([a-z0-9]+(?:-[a-z0-9]+)*)` skill(?![\w-])"),
)
_FENCED = re.compile(r"```.*?```", re.DOTALL)


def read_agents(catalog_root: Path, project_root: Path) -> list[Page]:
    """The agents beside the catalog and, if the catalog is the project's own, in the project."""
    catalog_root = Path(os.path.abspath(catalog_root))  # noqa: PTH100 (links are not followed)
    folders = [catalog_root.parent / "agents"]
    if catalog_root.is_relative_to(project_root):
        folders += [project_root / place for place in _AGENT_PLACES]
    paths = {os.path.realpath(p): p for folder in folders for p in sorted(folder.glob("*.md"))}
    pages = (read_page(path) for path in paths.values())
    # A README beside the agents has no frontmatter.
    return [page for page in pages if page.block or page.path.name.endswith(AGENT_SUFFIX)]


def check_agents(agents: list[Page], names: SkillNames) -> Iterator[Problem]:
    # Claude Code's agents are plain NAME.md, so the suffix is asked for only where it is in use.
    suffixed = {page.path.parent for page in agents if page.path.name.endswith(AGENT_SUFFIX)}
    for page in agents:
        name, file_name = page.values.get("name"), page.path.name
        if page.error:
            yield from_message("agent_unreadable", page.path, page.error)
        if file_name.endswith(AGENT_SUFFIX):
            if name and _slug(str(name)) != _slug(file_name.removesuffix(AGENT_SUFFIX)):
                yield page.problem(
                    "agent_name_invalid", "name", "name is not that of the file", str(name)
                )
        elif name and page.path.parent in suffixed:
            message = f"the file's name does not end in {AGENT_SUFFIX}"
            yield Problem("agent_name_invalid", page.path, 1, message)
        yield from check_references(page, names)


def check_references(page: Page, names: SkillNames) -> Iterator[Problem]:
    """Keys and links are certain, and so errors; a name in prose may be of another catalog."""
    seen = set()
    for key in _REFERRING_KEYS:
        for name in _listed_names(page.values.get(key)):
            seen.add(name)
            if names.lacks(name):
                message = f"{key}: {names.no_such_skill(name)}"
                yield page.problem("unknown_reference", key, message, name)
    prose = _FENCED.sub(lambda example: "\n" * example[0].count("\n"), page.text)
    for link in _LINK.finditer(prose):
        # Some links start at the page, and some at the project's root.
        if not any(os.path.lexists(folder / link[1]) for folder in page.path.absolute().parents):
            line = prose.count("\n", 0, link.start()) + 1
            yield Problem("unknown_reference", page.path, line, "the link leads nowhere", link[1])
    for mention in (match for pattern in _MENTIONS for match in pattern.finditer(prose)):
        name = mention[1]
        if name not in seen and names.lacks(name):
            seen.add(name)
            line = prose.count("\n", 0, mention.start()) + 1
            yield Problem("unknown_mention", page.path, line, names.no_such_skill(name), name)


def referenced_words(pages: Iterable[Page]) -> set[str]:
    """Every word that could be a skill's name, leaving out a skill's mentions of itself."""
    words: set[str] = set()
    for page in pages:
        words |= set(_WORD.findall(page.text)) - {page.path.parent.name}
    return words


def _listed_names(value: object) -> Iterator[str]:
    for item in value if isinstance(value, list) else str(value or "").split(","):
        name = _NAME.fullmatch(str(item).strip())
        if name and name[1] not in _NO_SKILL:
            yield name[1]


def _slug(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name.lower())
