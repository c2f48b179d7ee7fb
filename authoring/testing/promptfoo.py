"""Exported rows as a promptfoo configuration."""

import re
import sys
from collections.abc import Mapping, Sequence

import yaml

from authoring.catalog.skills import Skill
from authoring.testing.exported_row import ExportedRow

_HEADER = "# Add a provider that reports skill calls: under `providers`, or with --providers.\n"
# promptfoo renders each variable as a Nunjucks template, loads one that starts with a scheme such
# as `file://` or `package:`, and drops a final line break.
_INSTRUCTION = re.compile(r"\{[{%#]|[}%#]\}|^\s*[\w+.-]+:\S|^\s*package:|\n\Z")
# Inside a Nunjucks string a backslash escapes the next character, and so breaks up `{{`.
# `env` is broken up too: a template that mentions it is rendered on loading and then a second
# time, which would send the provider an environment variable.
_SPECIAL = re.compile(r'[\\"{}%#:]|(?<=en)v')


def promptfoo_config(rows: Sequence[ExportedRow], skills: Mapping[str, Skill]) -> str:
    config = {
        "description": "Trigger tests exported by trigmine",
        "prompts": ["{{request}}"],
        "tests": [_test(row, skills) for row in rows],
    }
    return _HEADER + yaml.dump(
        config, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=sys.maxsize
    )


def _as_text(phrase: str) -> str:
    """The phrase, or a template that yields it. A phrase could close a `raw` block itself."""
    if not _INSTRUCTION.search(phrase):
        return phrase
    return '{{ "' + _SPECIAL.sub(r"\\\g<0>", phrase) + '" }}'


def _test(row: ExportedRow, skills: Mapping[str, Skill]) -> dict[str, object]:
    kind = "skill-used" if row.is_positive else "not-skill-used"
    assertions = [{"type": kind, "value": _matcher(row.skill, skills)}]
    if row.target and not row.is_positive:
        assertions.append({"type": "skill-used", "value": _matcher(row.target, skills)})
    return {
        "description": _Quoted(row.id),
        "vars": {"request": _Quoted(_as_text(row.phrase))},
        "assert": assertions,
    }


def _matcher(skill_id: str, skills: Mapping[str, Skill]) -> object:
    """What matches the skill's calls. promptfoo compares names whole, and a plugin's has a prefix.

    The pattern also takes the bare name, unless it would then take another skill's too.
    """
    skill = skills.get(skill_id)
    if not skill or not (plugins := [*filter(None, (skill.plugin, *skill.copied_by))]):
        return _name(skill_id)
    name = skill.id.rpartition(":")[2]
    others = (other for one in skills.values() if one is not skill for other in one.names)
    if any(other.endswith(name) for other in others) or not re.fullmatch(r"[\w.-]+", name):
        return _name(f"{plugins[0]}:{name}")
    return {"pattern": _Quoted(f"*{name}")}


def _name(name: str) -> str:
    is_plain = re.fullmatch(r"(?!package:)[\w.:-]+", name)
    return _Quoted(name if is_plain else _as_text(name))


class _Quoted(str):
    """A string that is always quoted: YAML versions disagree on whether `1e3` or `0o7` is text."""


class _Dumper(yaml.SafeDumper):
    pass


_Dumper.add_representer(
    _Quoted, lambda dumper, text: dumper.represent_scalar("tag:yaml.org,2002:str", str(text), '"')
)
