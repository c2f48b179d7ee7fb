from pathlib import Path

import pytest

from authoring.catalog.folders import SkillFolder
from authoring.catalog.places import SKILL_PLACES, Places, find_places
from tests.support import write_skill


@pytest.mark.parametrize("place", SKILL_PLACES)
def test_standard_places_are_found_from_inside_a_skill(place, tmp_path):
    skill = write_skill(tmp_path / place, "a")
    (tmp_path / "logs").mkdir()
    assert find_places(skill) == Places(
        tmp_path, (SkillFolder(tmp_path / place),), tmp_path / "logs", is_project=True
    )


def test_the_search_stops_at_the_git_root(tmp_path):
    write_skill(tmp_path / "skills", "a")
    (tmp_path / "logs").mkdir()
    (tmp_path / "repo/.git").mkdir(parents=True)
    assert find_places(tmp_path / "repo/src") == Places(
        tmp_path / "repo", (), None, is_project=True
    )


def test_logs_above_the_project_are_not_its_own(tmp_path):
    write_skill(tmp_path / "app/skills", "a")
    (tmp_path / "logs").mkdir()
    assert find_places(tmp_path / "app").logs is None


@pytest.mark.parametrize("start", [".", "work", ".claude"])
def test_the_home_folders_agent_folders_are_never_picked(start):
    write_skill(Path.home() / ".claude/skills", "a")
    write_skill(Path.home() / ".agents/skills", "b")
    (Path.home() / ".claude/logs").mkdir()
    places = find_places(Path.home() / start)
    assert (places.skills, places.logs) == ((), None)


def test_a_folder_with_skills_wins_over_one_that_only_has_the_name(tmp_path):
    (tmp_path / "skills").mkdir()
    write_skill(tmp_path / ".claude/skills", "a")
    assert find_places(tmp_path).skills == (SkillFolder(tmp_path / ".claude/skills"),)
