"""Every code that lint reports, with its rule and what to do about it."""

import difflib
from dataclasses import dataclass

from authoring.project.config import Config, ConfigError

FIXTURE_RULE = "FM-113"
STRUCTURE_RULE = "L1"


@dataclass(frozen=True, slots=True)
class Code:
    rule_id: str
    suggestion: str
    is_advice: bool  # a warning even for a production skill


_FIXTURE_FAULTS = {
    "fixture_missing": "Start one with `trigmine init SKILL`.",
    "fixture_unreadable": "Mend the file; none of its phrases can be tested until then.",
    "fixture_encoding": "Save the file as UTF-8.",
    "frontmatter_missing": (
        "Put skill_id, min_confidence and classifier_version between two '---' lines at the top."
    ),
    "skill_id_invalid": "Set skill_id to the name of the skill's folder.",
    "min_confidence_invalid": "Set min_confidence to a number from 0 to 1, such as 0.7.",
    "classifier_version_invalid": "Set classifier_version to the router's version, such as 3.0.0.",
    "confidence_relationship_invalid": "Raise min_confidence to the skill's defer_below or above.",
    "layout_unreadable": "Run `trigmine lint --fix`; `--diff` shows what it would change.",
    "layout_misread": 'Run `trigmine lint --fix`, or write `- "phrase" → target` on one line.',
    "insufficient_positive": "Add real phrases with `trigmine suggest SKILL`.",
    "insufficient_negative": "Add real near misses with `trigmine suggest SKILL`.",
    "paraphrase_duplicate": "Replace one of the two with another way of asking.",
    "phrase_too_long": "Shorten the phrase.",
    "positive_and_negative": "Keep the phrase in one list.",
    "positive_elsewhere": "Keep it in one skill, and make it a negative of the other.",
    "unknown_target": "Name a skill of the catalog after the arrow, or none.",
    "prose_target": "Name one skill after the arrow, or none; explain it in the notes.",
    "self_target": "Name another skill or none, or make the phrase a positive.",
    "placeholder": "Replace it with what a user would type, or with a real skill's name.",
    "unmasked_secret": "Revoke the secret, and write a mark such as [REDACTED] in its place.",
    "unmasked_detail": "Write a mark such as [REDACTED-EMAIL] in its place.",
}
_FIXTURE_ADVICE = {
    "layout_doubtful": "Check that the file is read as you meant it.",
    "target_missing": "End the bullet with `→ skill` or `→ none`.",
    "attribution_missing": "Say where the phrases came from, under '## Authoring notes'.",
}
_STRUCTURE_FAULTS = {
    "folder_unreadable": "Make the folder readable, or remove it from the catalog.",
    "skill_file_missing": "Add a SKILL.md, or remove the fixture of a skill that is gone.",
    "skill_file_unreadable": "Mend the file; an agent cannot route to the skill by it.",
    "skill_hidden": "Rename one of the two folders.",
    "name_invalid": "Give the folder and `name` the same name, such as task-author.",
    "description_invalid": "Say what the skill does and when to use it, in 1 to 1024 characters.",
    "field_invalid": "Write the value as the Agent Skills format asks.",
    "unknown_key": "Move the keys under `metadata`, or remove them.",
    "unknown_reference": "Correct the name, or remove the reference.",
    "agent_unreadable": "Mend the file.",
    "agent_name_invalid": "Name the file NAME.agent.md, after the agent's `name`.",
}
_STRUCTURE_ADVICE = {
    "metadata_invalid": "Give each key under `metadata` one text value.",
    "description_overlap": "Say in each description when to use the other skill.",
    "unknown_mention": "Correct the name, unless that skill is installed from elsewhere.",
    "skill_unreferenced": "Refer to it from an agent, or remove it if nothing needs it.",
}

CODES = {
    code: Code(rule_id, suggestion, is_advice)
    for rule_id, is_advice, suggestions in (
        (FIXTURE_RULE, False, _FIXTURE_FAULTS),
        (FIXTURE_RULE, True, _FIXTURE_ADVICE),
        (STRUCTURE_RULE, False, _STRUCTURE_FAULTS),
        (STRUCTURE_RULE, True, _STRUCTURE_ADVICE),
    )
    for code, suggestion in suggestions.items()
}


def ignored_codes(config: Config) -> frozenset[str]:
    for code in config.lint_ignore:
        if code not in CODES:
            nearest = difflib.get_close_matches(code.lower(), CODES, n=1)
            hint = f"Did you mean {nearest[0]!r}?" if nearest else f"Codes: {', '.join(CODES)}."
            raise ConfigError(f"{config.path}: lint_ignore has the unknown code {code!r}. {hint}")
    return frozenset(config.lint_ignore)
