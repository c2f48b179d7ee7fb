"""Lint rules that each SKILL.md exists and follows the Agent Skills format."""

import os
import unicodedata
from collections import Counter
from collections.abc import Iterator

from authoring.catalog.folders import SKILL_FILE
from authoring.catalog.offered import why_too_deep
from authoring.catalog.skills import MAX_DESCRIPTION_LENGTH, MAX_NAME_LENGTH, Skill
from authoring.fixtures.frontmatter import comments_after, repeated_keys
from authoring.lint.findings import STRUCTURE, Problem, rule
from authoring.lint.scope import Page, Scope
from miner.agents import AGENTS

MAX_COMPATIBILITY_LENGTH = 500
_LISTED_KEYS = ("description", "when_to_use")
_KEYS = ("name", "description", "license", "compatibility", "metadata", "allowed-tools")


@rule(STRUCTURE, "error", "Make the folder readable, or remove it from the catalog.")
def folder_unreadable(scope: Scope) -> Iterator[Problem]:
    for folder, why in scope.catalog.unopened if scope.is_whole_catalog else ():
        yield Problem(folder, 1, why)


@rule(STRUCTURE, "error", "Add a SKILL.md, or remove the fixture of a skill that is gone.")
def skill_file_missing(scope: Scope) -> Iterator[Problem]:
    for _, page in scope.pages:
        if not os.path.lexists(page.path):
            yield Problem(page.path, 1, "the folder has a fixture, but no skill")


@rule(STRUCTURE, "error", "Fix the file; an agent cannot route to the skill until then.")
def skill_file_unreadable(scope: Scope) -> Iterator[Problem]:
    for _, page in scope.pages:
        if not os.path.lexists(page.path):
            continue
        if page.error:
            yield Problem.of(page.error)
        elif page.block is None:
            yield Problem(page.path, 1, "the file has no frontmatter")


@rule(STRUCTURE, "error", "Give the folder and `name` the same name, such as task-author.")
def name_invalid(scope: Scope) -> Iterator[Problem]:
    for skill, page in _readable(scope):
        name = page.values.get("name", "")
        if fault := _text_fault(name, MAX_NAME_LENGTH) or _name_fault(name, skill.expected_name):
            yield page.problem("name", f"name {fault}", str(name))


@rule(STRUCTURE, "error", "Say what the skill does and when to use it, in 1 to 1024 characters.")
def description_invalid(scope: Scope) -> Iterator[Problem]:
    for _, page in _readable(scope):
        if fault := _text_fault(page.values.get("description", ""), MAX_DESCRIPTION_LENGTH):
            yield page.problem("description", f"description {fault}")


@rule(STRUCTURE, "error", "Put the whole value in quotes.")
def description_cut(scope: Scope) -> Iterator[Problem]:
    for _, page in _readable(scope):
        assert page.block
        for key, comment in comments_after(page.block).items():
            # After a complete sentence, `# words` is taken to be an intentional comment.
            is_comment = comment.startswith("# ") and str(page.values[key]).endswith(
                (".", "!", "?")
            )
            if key in _LISTED_KEYS and not is_comment:
                yield page.problem(key, f"YAML ends the {key} at ' #', and drops this", comment)


@rule(STRUCTURE, "error", "Keep one. Some readers take the last, and others refuse the file.")
def key_repeated(scope: Scope) -> Iterator[Problem]:
    blocks = [(page.path, page.block) for _, page in _readable(scope)]
    for path, block in blocks + [(fixture.path, fixture.block) for fixture in scope.fixtures]:
        for key, line in repeated_keys(block) if block else ():
            yield Problem(path, line, "this key appears twice", key)


@rule(STRUCTURE, "warning", f"Rename it {SKILL_FILE}.")
def skill_file_lower_case(scope: Scope) -> Iterator[Problem]:
    for skill in scope.skills:
        if skill.path.name != SKILL_FILE and not skill.is_command:
            yield Problem(skill.path, 1, f"agents that look for {SKILL_FILE} miss it on Linux")


@rule(STRUCTURE, "warning", "Until then no request reaches it in that agent.")
def skill_not_loaded(scope: Scope) -> Iterator[Problem]:
    for skill in scope.skills:
        # Without --from, only the agent that the folder is named after is surely meant.
        meant = scope.settings.agents or [
            agent
            for agent in sorted(skill.too_deep_for)
            if f".{agent}" in skill.folder.parts or (skill.plugin and agent == "claude")
        ]
        reasons = (why_too_deep(agent) for agent in meant if agent in skill.too_deep_for)
        if reason := skill.why_unloaded or next(reasons, None):
            yield Problem(skill.path, 1, reason.rstrip("."))


@rule(STRUCTURE, "warning", "Shorten descriptions, and put what triggers the skill first.")
def listing_over_budget(scope: Scope) -> Iterator[Problem]:
    agents = scope.settings.agents or ("claude",)
    longest = AGENTS["claude"].longest_description if "claude" in agents else None
    for skill in scope.skills:
        if longest and skill.when_to_use and (length := len(skill.listed_text)) > longest:
            message = f"with when_to_use it has {length:,} characters; Claude Code shows the first"
            yield Problem(skill.path, 1, f"{message} {longest:,}")
    for name in agents if scope.is_whole_catalog else ():
        listings, agent = Counter[str | None](), AGENTS[name]
        for skill in scope.catalog.skills.values():
            if skill.is_invocable and name not in skill.closed_in:
                # A marketplace's plugins are installed separately, so each has its own budget.
                listings[None if scope.settings.agents else skill.plugin] += skill.listing_cost(
                    name
                )
        for plugin, with_last_line_break in listings.items():
            length = with_last_line_break - 1
            if agent.listing_budget and length > agent.listing_budget:
                message = (
                    f"the names and descriptions{f' of {plugin}' if plugin else ''} take "
                    f"{length:,} characters; past about {agent.listing_budget:,}, {agent.title} "
                    "may cut or drop descriptions"
                )
                yield Problem(scope.catalog.root, 1, message)


@rule(STRUCTURE, "error", "Write the value as the Agent Skills format asks.")
def field_invalid(scope: Scope) -> Iterator[Problem]:
    for skill, page in _readable(scope):
        if "compatibility" in page.values and (
            fault := _text_fault(page.values["compatibility"], MAX_COMPATIBILITY_LENGTH)
        ):
            yield page.problem("compatibility", f"compatibility {fault}")
        if any(warning.code == "defer_below_invalid" for warning in skill.warnings):
            key = "confidence_band" if "confidence_band" in page.values else "defer_below"
            yield page.problem(key, "defer_below is not a number from 0 to 1")


@rule(STRUCTURE, "warning", "Give each key under `metadata` one text value.")
def metadata_invalid(scope: Scope) -> Iterator[Problem]:
    for _, page in _readable(scope):
        metadata = page.values.get("metadata") or {}
        if not isinstance(metadata, dict):
            yield page.problem("metadata", "metadata has no keys")
        elif nested := [key for key, value in metadata.items() if not isinstance(value, str)]:
            yield page.problem("metadata", "metadata holds lists or mappings", ", ".join(nested))


@rule(STRUCTURE, "error", "Move the keys under `metadata`, or remove them.")
def unknown_key(scope: Scope) -> Iterator[Problem]:
    for _, page in _readable(scope) if scope.strict else ():
        if keys := [key for key in page.values if key not in _KEYS]:
            yield page.problem(keys[0], "keys outside the Agent Skills format", ", ".join(keys))


def _readable(scope: Scope) -> list[tuple[Skill, Page]]:
    return [(skill, page) for skill, page in scope.pages if page.block and not page.error]


def _text_fault(value: object, limit: int) -> str | None:
    if not isinstance(value, str):
        return "is not text"
    if not (length := len(value.strip())):
        return "is missing or empty"
    return f"has {length} characters, over the limit of {limit}" if length > limit else None


def _name_fault(name: str, folder: str) -> str | None:
    name = unicodedata.normalize("NFKC", name.strip())
    if name != name.lower() or not all(word.isalnum() for word in name.split("-")):
        return "is not lowercase letters and digits, joined by single hyphens"
    if name != unicodedata.normalize("NFKC", folder):
        return f"is not the folder's name, {folder}"
    return None
