import glob
from pathlib import Path

import pytest

from authoring.config_file import find_config
from authoring.files import FileError
from authoring.settings import Settings


def read(text, encoding="utf-8"):
    Path("trigmine.yaml").write_bytes(text.encode(encoding))
    return find_config(Path.cwd())


def test_every_key_is_read_as_it_was_typed(tmp_path):
    config = read(
        "skills: catalog\nlogs: [a.jsonl, '~/b']\nsince: 2026-05-01\nuntil: 2026-W20\ntenant: no\n"
        "similarity: 0.9\nmin_users: 3\nclassifier_version: 3.10\nmask:\n  order: 'ORD-\\d+'\n"
    )
    assert config == Settings(
        path=tmp_path / "trigmine.yaml",
        skills=tmp_path / "catalog",
        logs=(str(tmp_path / "a.jsonl"), str(Path.home() / "b")),
        since="2026-05-01",
        until="2026-W20",
        tenant="no",
        similarity=0.9,
        min_users=3,
        classifier_version="3.10",
        mask=(("order", r"ORD-\d+"),),
    )


def test_the_file_is_found_from_below_and_paths_follow_it(tmp_path):
    read("skills: catalog\n")
    assert find_config(tmp_path / "a" / "b").skills == tmp_path / "catalog"


@pytest.mark.parametrize("text", ["", "# nothing\n", "---\n", "mask:\ntenant: null\nlogs: []\n"])
def test_empty_settings_are_the_defaults(text, tmp_path):
    assert read(text) == Settings(tmp_path / "trigmine.yaml")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_files_saved_on_windows_read_the_same(encoding, newline):
    config = read(f"\ufefftenant: đà-nẵng{newline}min_users: 2{newline}", encoding)
    assert (config.tenant, config.min_users) == ("đà-nẵng", 2)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("mask: A\\d+", "custom"),
        ("mask: ['A\\d+']", "custom"),
        ("mask:\n- A\\d+", "custom"),
        ("mask:\n- order: A\\d+", "order"),
        ("mask:\n  order: |\n    A\\d+\n", "order"),
    ],
)
def test_mask_forms(text, name):
    assert read(text).mask == ((name, r"A\d+"),)


def test_a_glob_works_in_a_folder_with_brackets_in_its_name(tmp_path):
    project = tmp_path / "app[2]"
    project.mkdir()
    (project / "a.jsonl").touch()
    (project / "trigmine.yaml").write_text("logs: '*.jsonl'")
    (pattern,) = find_config(project).logs
    assert glob.glob(pattern) == [str(project / "a.jsonl")]  # noqa: PTH207


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("masks: [a]", "unknown key 'masks'. Did you mean 'mask'?"),
        ("allow: router", "unknown key 'allow'"),  # a file must not give itself permission
        ("min-users: 2", "Did you mean 'min_users'?"),
        ("tenant: b", "'tenant' is already set on line 1"),
        ("mask: {a: x, a: y}", "'a' is already set on line 2"),
        ("min_users: 2.5", "whole number"),
        ("min_users: 0", "whole number"),
        ("similarity: 80", "at most 1"),
        ("similarity: nan", "at most 1"),
        ("skills: [a, b]", "skills must be a path"),
        ("logs: {a: b}", "logs must be a path"),
        ("logs: ''", "logs is empty"),
        ("mask: {order: }", "order is empty"),
        ("mask: [A-Z]", "unquoted pattern"),
        ("mask: '(a'", "not a valid regex"),
        ("mask: 'a*'", "matches empty text"),
        ('mask: "\\bA"', "backspace"),
        ('mask: "A\\d"', "single quotes"),
        ("\tlogs: a", "spaces, not tabs"),
        ("```", "backticks"),
        ("logs: \x01", "control character"),
        ("logs: \x00", "NUL"),
        ("logs: \xe9", "not valid UTF-8"),
    ],
)
def test_a_mistake_is_reported_with_its_line(line, message, tmp_path):
    with pytest.raises(FileError) as caught:
        read(f"tenant: a\n{line}\n", "latin-1")
    assert str(caught.value).startswith(f"{tmp_path / 'trigmine.yaml'}:2: ")
    assert message in str(caught.value)


def test_a_file_that_is_not_a_mapping_is_refused():
    with pytest.raises(FileError, match="`key: value` lines"):
        read("logs = logs\n")


def test_a_yml_file_is_not_silently_ignored(tmp_path):
    (tmp_path / "trigmine.yml").write_text("mask: secret")
    with pytest.raises(FileError, match="Rename it"):
        find_config(tmp_path)


def test_a_regex_nested_too_deeply_is_refused(tmp_path):
    (tmp_path / "trigmine.yaml").write_text(f"mask: '{'(' * 2000}a{')' * 2000}'")
    with pytest.raises(FileError, match="not a valid regex"):
        find_config(tmp_path)
