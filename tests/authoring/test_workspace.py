from pathlib import Path

import pytest

from authoring.workspace import Workspace
from miner.errors import NoLogsError, TrigmineError
from tests.support import obs_row, write_log, write_skill


def test_options_win_over_the_file_and_unset_ones_do_not():
    Path("trigmine.yaml").write_text("tenant: a\nmin_users: 2\nlogs: here\n")
    config = Workspace(tenant="b", min_users=None, logs=()).settings
    assert (config.tenant, config.min_users, config.logs) == ("b", 2, (str(Path.cwd() / "here"),))


@pytest.mark.parametrize("key", ["since", "until"])
def test_the_error_for_a_bad_time_names_where_it_was_written(key):
    Path("trigmine.yaml").write_text(f"{key}: 1 May 2026\n")
    write_log("logs/obs.jsonl", [obs_row("Draft a plan")])
    with pytest.raises(TrigmineError, match=rf"trigmine\.yaml: {key} '1 May 2026' is not a time"):
        Workspace().traffic()
    with pytest.raises(TrigmineError, match=f"^--{key} 'May' is not a time"):
        Workspace(**{key: "May"}).traffic()


def test_no_catalog_says_what_to_do():
    with pytest.raises(TrigmineError, match="--skills DIR"):
        Workspace().skill("task-author")


def test_logs_are_optional_only_when_none_were_named():
    write_skill("skills", "a")
    assert Workspace().traffic(required=False).requests == 0
    with pytest.raises(NoLogsError, match="--logs PATH"):
        Workspace().traffic()
    with pytest.raises(NoLogsError):
        Workspace(logs=("mistyped.jsonl",)).traffic(required=False)


def test_a_fixture_phrase_is_masked_as_the_logs_are():
    Path("trigmine.yaml").write_text("mask: {client: 'Globex Corporation'}")
    write_skill("skills", "task-author", positives=["Bill Globex Corporation"])
    write_log("logs/obs.jsonl", [obs_row("Bill Globex Corporation")])
    assert Workspace().coverage().overall.all.untested == 0


def test_a_skill_outside_the_catalog_joins_it():
    write_skill("skills", "a")
    outside = write_skill("drafts", "b", positives=["Draft a plan"])
    workspace = Workspace()
    assert workspace.skill(outside).id == "b"
    workspace.reload_catalog()
    assert sorted(workspace.catalog.skills) == ["a", "b"]
    assert [row.phrase for row in workspace.catalog.expectations()] == ["Draft a plan"]


def test_a_skills_path_needs_no_catalog():
    write_skill("drafts", "b")
    assert Workspace().skill("drafts/b").id == "b"


def test_reloading_sees_an_edit_and_repeats_no_warning():
    write_skill("skills/x", "twin")
    write_skill("skills/y", "twin")
    told = []
    workspace = Workspace(warn=told.append)
    assert workspace.catalog.expectations() == []
    assert told == []
    workspace.skill("twin")
    assert "twin" in told[0]
    write_skill("skills", "new", positives=["Draft a plan"])
    workspace.reload_catalog()
    assert len(workspace.catalog.expectations()) == 1
    assert workspace.warnings == told[:1] == told


def test_paths_in_the_project_are_shown_relative(samples, monkeypatch):
    monkeypatch.chdir(samples / "logs")
    assert Workspace().show_path(samples / "skills/a") == "../skills/a"
    assert Workspace().show_path(Path.home() / "a") == str(Path.home() / "a")
