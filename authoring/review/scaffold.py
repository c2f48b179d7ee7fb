"""The frontmatter of a new fixture."""

import re
from collections import Counter

from authoring.fixtures.edit import new_fixture
from authoring.project.catalog import Skill
from authoring.project.workspace import Workspace
from authoring.review import prompts
from authoring.review.display import say

DEFAULT_MIN_CONFIDENCE = 0.7
FIRST_VERSION = "1.0.0"
_SEMVER = re.compile(r"\d+\.\d+\.\d+(-[0-9A-Za-z.-]+)?(\+[0-9A-Za-z.-]+)?", re.ASCII)


def ask_scaffold(workspace: Workspace, skill: Skill) -> str:
    """The text of a fixture that has no phrases yet."""
    floor = min(skill.defer_below or 0.0, 1.0)

    def confidence_problem(text: str) -> str | None:
        try:
            number = float(text)
        except ValueError:
            number = -1
        if not 0 <= number <= 1:
            return "Give a number from 0 to 1, such as 0.7."
        if number < floor:
            return f"At least {floor:g}: SKILL.md has the skill defer below that."
        return None

    def version_problem(text: str) -> str | None:
        return None if _SEMVER.fullmatch(text) else "Give a version such as 3.0.0 or 3.0.0-a4."

    say()
    say(f"{skill.id} has no fixture yet. First, two settings.")
    say("The lowest confidence at which a positive passes:", "dim")
    default = f"{max(DEFAULT_MIN_CONFIDENCE, floor):g}"
    confidence = prompts.ask_value("min_confidence", default, confidence_problem)
    say("The version of the router that the phrases are written against:", "dim")
    default = _usual_version(workspace, skill)
    version = prompts.ask_value("classifier_version", default, version_problem)
    return new_fixture(skill.id, float(confidence), version)


def _usual_version(workspace: Workspace, skill: Skill) -> str:
    fixtures = [other.fixture for other in workspace.catalog.skills.values() if other.fixture]
    in_use = Counter(fixture.classifier_version for fixture in fixtures)
    versions = (
        skill.frontmatter.get("classifier_version"),
        workspace.config.classifier_version,
        *(version for version, _ in in_use.most_common()),
    )
    return next((str(v) for v in versions if _SEMVER.fullmatch(str(v))), FIRST_VERSION)
