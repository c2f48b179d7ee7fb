"""Lint rules for agent files, and for references between skills and agents."""

import os
import re
from collections.abc import Iterator

from authoring.lint.findings import STRUCTURE, Problem, rule
from authoring.lint.scope import AGENT_SUFFIX, Page, Scope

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


@rule(STRUCTURE, "error", "Fix the file.")
def agent_unreadable(scope: Scope) -> Iterator[Problem]:
    return (Problem.of(page.error) for page in scope.agents if page.error)


@rule(STRUCTURE, "error", "Name the file NAME.agent.md, after the agent's `name`.")
def agent_name_invalid(scope: Scope) -> Iterator[Problem]:
    # Claude Code's agents are plain NAME.md, so the suffix is asked for only where it is in use.
    suffixed = {page.path.parent for page in scope.agents if page.path.name.endswith(AGENT_SUFFIX)}
    for page in scope.agents:
        name, file_name = page.values.get("name"), page.path.name
        if file_name.endswith(AGENT_SUFFIX):
            if name and _slug(str(name)) != _slug(file_name.removesuffix(AGENT_SUFFIX)):
                yield page.problem("name", "name does not match the file's name", str(name))
        elif name and page.path.parent in suffixed:
            yield Problem(page.path, 1, f"the file's name does not end in {AGENT_SUFFIX}")


@rule(STRUCTURE, "error", "Correct the name, or remove the reference.")
def unknown_reference(scope: Scope) -> Iterator[Problem]:
    for page in _all_pages(scope):
        for key, name in _declared_names(page):
            if scope.is_unknown_skill(name):
                yield page.problem(key, f"{key}: {scope.no_such_skill(name)}", name)
        for line, link in _in_prose(page, _LINK):
            # Some links are relative to the page, and some to the project's root.
            if not any(os.path.lexists(folder / link) for folder in page.path.absolute().parents):
                yield Problem(page.path, line, "the linked file does not exist", link)


@rule(STRUCTURE, "warning", "Correct the name, unless that skill is installed from elsewhere.")
def unknown_mention(scope: Scope) -> Iterator[Problem]:
    for page in _all_pages(scope):
        seen = {name for _, name in _declared_names(page)}
        for line, name in _in_prose(page, *_MENTIONS):
            if name not in seen and scope.is_unknown_skill(name):
                seen.add(name)
                yield Problem(page.path, line, scope.no_such_skill(name), name)


@rule(STRUCTURE, "warning", "Refer to it from an agent, or remove it if nothing needs it.")
def skill_unreferenced(scope: Scope) -> Iterator[Problem]:
    if not scope.agents:
        return
    words: set[str] = set()
    for page in _all_pages(scope):
        words |= set(_WORD.findall(page.text)) - {page.path.parent.name}  # not its own name
    for skill in scope.skills:
        if words.isdisjoint(skill.names) and skill not in scope.catalog.hidden:
            yield Problem(skill.path, 1, "no agent or skill refers to it")


def _all_pages(scope: Scope) -> list[Page]:
    return [*scope.agents, *(page for _, page in scope.pages)]


def _declared_names(page: Page) -> Iterator[tuple[str, str]]:
    for key in _REFERRING_KEYS:
        value = page.values.get(key)
        for item in value if isinstance(value, list) else str(value or "").split(","):
            name = _NAME.fullmatch(str(item).strip())
            if name and name[1] not in _NO_SKILL:
                yield key, name[1]


def _in_prose(page: Page, *patterns: re.Pattern[str]) -> Iterator[tuple[int, str]]:
    """The line and the first group of each match outside code fences."""
    prose = page.prose
    for match in (match for pattern in patterns for match in pattern.finditer(prose)):
        yield prose.count("\n", 0, match.start()) + 1, match[1]


def _slug(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name.lower())
