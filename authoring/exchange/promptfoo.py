"""A promptfoo configuration whose variables reach the provider as they were typed."""

import re
import sys
from collections.abc import Mapping, Sequence

import yaml

from authoring.exchange.rows import Row

_HEADER = "# Add a provider that reports skill calls: under `providers`, or with --providers.\n"
# promptfoo renders each variable as a Nunjucks template, loads one that starts with a scheme such
# as `file://` or `package:`, and drops a final line break.
_INSTRUCTION = re.compile(r"\{[{%#]|[}%#]\}|^\s*[\w+.-]+:\S|^\s*package:|\n\Z")
# Inside a Nunjucks string a backslash keeps the next character, and parts `{` from `{`.
# `env` is parted too: a template that mentions it is rendered on loading and then a second time,
# which would send the provider an environment variable.
_SPECIAL = re.compile(r'[\\"{}%#:]|(?<=en)v')


def promptfoo_config(rows_by_skill: Mapping[str, Sequence[Row]]) -> str:
    config = {
        "description": "Trigger tests exported by trigmine",
        "prompts": ["{{request}}"],
        "tests": [_test(skill, row) for skill, rows in rows_by_skill.items() for row in rows],
    }
    return _HEADER + yaml.dump(
        config, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=sys.maxsize
    )


def as_text(phrase: str) -> str:
    """The phrase, or a template that yields it. A phrase could close a `raw` block itself."""
    if not _INSTRUCTION.search(phrase):
        return phrase
    return '{{ "' + _SPECIAL.sub(r"\\\g<0>", phrase) + '" }}'


def _test(skill: str, row: Row) -> dict[str, object]:
    kind = "skill-used" if row.should_trigger else "not-skill-used"
    assertions = [{"type": kind, "value": _Quoted(as_text(skill))}]
    if row.target and not row.should_trigger:
        assertions.append({"type": "skill-used", "value": _Quoted(as_text(row.target))})
    return {
        "description": _Quoted(row.id),
        "vars": {"request": _Quoted(as_text(row.query))},
        "assert": assertions,
    }


class _Quoted(str):
    """YAML versions disagree about which bare words are text: `1e3`, `0o7`."""


class _Dumper(yaml.SafeDumper):
    pass


_Dumper.add_representer(
    _Quoted, lambda dumper, text: dumper.represent_scalar("tag:yaml.org,2002:str", str(text), '"')
)
