"""The min_confidence and classifier_version of a fixture that a review creates."""

from collections import Counter

from authoring.catalog.skills import Skill
from authoring.fixtures.document import DEFAULT_MIN_CONFIDENCE
from authoring.fixtures.edit import new_fixture
from authoring.fixtures.frontmatter import SEMVER
from authoring.workspace import Workspace

FIRST_VERSION = "1.0.0"


def confidence_floor(skill: Skill) -> float:
    """A new fixture's min_confidence may not be lower than the skill's `defer_below`."""
    return min(skill.defer_below or 0.0, 1.0)


def confidence_problem(skill: Skill, text: str) -> str | None:
    try:
        number = float(text)
    except ValueError:
        number = -1
    if not 0 <= number <= 1:
        return "Give a number from 0 to 1, such as 0.7."
    if number < confidence_floor(skill):
        return f"At least {confidence_floor(skill):g}: SKILL.md says to defer below that."
    return None


def version_problem(text: str) -> str | None:
    return None if SEMVER.fullmatch(text) else "Give a version such as 3.0.0 or 3.0.0-a4."


def has_confidences(workspace: Workspace, skill: Skill) -> bool:
    """Whether the router reports confidences, judging by the logs or else by project settings."""
    traffic = workspace.traffic(required=False)
    if traffic.requests:
        return traffic.has_confidences()
    return skill.defer_below is not None or default_version(workspace, skill) != FIRST_VERSION


def default_scaffold(workspace: Workspace, skill: Skill) -> str:
    """The text of the skill's fixture before its first phrase."""
    return new_fixture(skill.id, default_confidence(skill), default_version(workspace, skill))


def default_confidence(skill: Skill) -> float:
    return max(DEFAULT_MIN_CONFIDENCE, confidence_floor(skill))


def min_confidence_of(skill: Skill) -> float:
    """That of the skill's fixture, or of the one that its first pick would create."""
    return skill.fixture.min_confidence if skill.fixture else default_confidence(skill)


def default_version(workspace: Workspace, skill: Skill) -> str:
    """The classifier_version for a new fixture; FIRST_VERSION if the project declares none."""
    fixtures = [other.fixture for other in workspace.catalog.skills.values() if other.fixture]
    in_use = Counter(fixture.classifier_version for fixture in fixtures)
    versions = (
        skill.frontmatter.get("classifier_version"),
        workspace.settings.classifier_version,
        *(version for version, _ in in_use.most_common()),
    )
    return next((str(v) for v in versions if SEMVER.fullmatch(str(v))), FIRST_VERSION)
