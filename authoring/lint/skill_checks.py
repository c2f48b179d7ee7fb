"""SKILL.md against the Agent Skills format."""

import os
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from authoring.fixtures.encoding import read_text, split_lines
from authoring.fixtures.errors import FixtureError
from authoring.fixtures.frontmatter import Block, find_block, load_block
from authoring.lint.findings import Problem, from_message, key_line
from authoring.project.skill import Skill

MAX_NAME_LENGTH = 64
MAX_DESCRIPTION_LENGTH = 1024
MAX_COMPATIBILITY_LENGTH = 500
_KEYS = ("name", "description", "license", "compatibility", "metadata", "allowed-tools")


@dataclass(frozen=True, slots=True)
class Page:
    """A SKILL.md or an agent file, as far as it could be read."""

    path: Path
    text: str = ""
    block: Block | None = None
    values: dict[str, Any] = field(default_factory=dict)
    error: str | None = None

    def problem(self, code: str, key: str, message: str, evidence: str = "") -> Problem:
        line = key_line(self.block, key) if self.block else 1
        return Problem(code, self.path, line, message, evidence)


def read_page(path: Path, block: Block | None = None) -> Page:
    """`block` is the frontmatter, if it has been found already."""
    text = ""
    try:
        text, _ = read_text(path)
        block = block or find_block(split_lines(text), path)
        return Page(path, text, block, load_block(block, path) if block else {})
    except FixtureError as error:
        return Page(path, text, block, error=str(error))


def check_skill_file(skill: Skill, page: Page, *, strict: bool) -> Iterator[Problem]:
    if not os.path.lexists(page.path):
        yield Problem("skill_file_missing", page.path, 1, "the folder has a fixture, but no skill")
    elif page.error:
        yield from_message("skill_file_unreadable", page.path, page.error)
    elif page.block is None:
        yield Problem("skill_file_unreadable", page.path, 1, "the file has no frontmatter")
    else:
        name = page.values.get("name", "")
        if fault := _text_fault(name, MAX_NAME_LENGTH) or _name_fault(name, skill.id):
            yield page.problem("name_invalid", "name", f"name {fault}", str(name))
        if fault := _text_fault(page.values.get("description", ""), MAX_DESCRIPTION_LENGTH):
            yield page.problem("description_invalid", "description", f"description {fault}")
        yield from _optional_fields(skill, page)
        if strict and (unknown := [key for key in page.values if key not in _KEYS]):
            message = "keys outside the Agent Skills format"
            yield page.problem("unknown_key", unknown[0], message, ", ".join(unknown))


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


def _optional_fields(skill: Skill, page: Page) -> Iterator[Problem]:
    values = page.values
    if "compatibility" in values and (
        fault := _text_fault(values["compatibility"], MAX_COMPATIBILITY_LENGTH)
    ):
        yield page.problem("field_invalid", "compatibility", f"compatibility {fault}")
    for warning in skill.warnings:
        if warning.startswith(f"{page.path}: defer_below"):
            key = "confidence_band" if "confidence_band" in values else "defer_below"
            yield page.problem("field_invalid", key, "defer_below is not a number from 0 to 1")
    metadata = values.get("metadata") or {}
    if not isinstance(metadata, dict):
        yield page.problem("metadata_invalid", "metadata", "metadata has no keys")
    elif nested := [key for key, value in metadata.items() if not isinstance(value, str)]:
        message = "metadata holds lists or mappings"
        yield page.problem("metadata_invalid", "metadata", message, ", ".join(nested))
