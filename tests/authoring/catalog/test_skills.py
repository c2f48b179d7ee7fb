from pathlib import Path

import pytest

from authoring.catalog.loading import load_catalog
from authoring.catalog.skills import CatalogError
from miner.records import Expectation, SkillProfile

ROOT = Path(".claude/skills")
FIXTURE = '---\nmin_confidence: 0.8\n---\n## Positive\n- "a"\n## Negative\n- "b" → other\n'


def make(name, front="description: Plans.\n", fixture=None, encoding="utf-8", root=ROOT):
    folder = root / name
    (folder / "acceptance").mkdir(parents=True)
    (folder / "SKILL.md").write_bytes(f"---\n{front}---\n# Body\n".encode(encoding))
    if fixture is not None:
        (folder / "acceptance/TRIGGER_TESTS.md").write_bytes(fixture.encode())
    return folder


def test_skills_nest_and_hidden_folders_are_not_skills():
    for name in ("b", "b/inner", "group/a", "_template/t", ".old", "group/_wip"):
        make(name)
    assert list(load_catalog(ROOT).skills) == ["a", "b", "inner"]


def test_fixtures_and_descriptions_become_plain_values():
    make("plan", "description: >-\n  Two\n\n  lines.\nother: 1\npersonas:\n- cpo\n- cto\n", FIXTURE)
    catalog = load_catalog(ROOT)
    assert catalog.expectations() == [
        Expectation("plan", "a", True, None, 0.8),
        Expectation("plan", "b", False, "other", 0.8),
    ]
    assert catalog.profiles() == [SkillProfile("plan", "Two lines.", frozenset({"cpo", "cto"}))]
    assert catalog.get("plan").frontmatter["other"] == "1"


@pytest.mark.parametrize(
    ("front", "expected"),
    [
        ("name: a\n", (None, True, None)),
        ("status: Draft\nconfidence_band:\n  defer_below: 0.5\n", ("draft", False, 0.5)),
        ("metadata:\r\n  status: scaffold\r\n  defer_below: 0.6\r\n", ("scaffold", False, 0.6)),
        ("status: accepted\nmetadata: {status: draft}\n", ("accepted", True, None)),
        ("x: &s draft\nstatus: *s\n", ("draft", False, None)),
        ("  status: draft\n  metadata: text\n", ("draft", False, None)),
    ],
)
def test_status_and_defer_below(front, expected):
    make("a", front)
    skill = load_catalog(ROOT).get("a")
    assert (skill.status, skill.is_production, skill.defer_below) == expected


def test_of_two_skills_with_the_same_name_the_one_with_a_fixture_is_used():
    bare, tested = make("a"), make("public/a", fixture=FIXTURE)
    catalog = load_catalog(ROOT)
    assert catalog.get("a").folder == tested
    assert catalog.get(str(bare)).folder == bare
    assert "is also used by" in catalog.duplicate_name_warnings(["a"])[0]


def test_symlinked_skills_are_found_once_and_loops_end():
    real = make("real")
    make("beside", root=Path())
    (ROOT / "linked").symlink_to(make("outside", root=Path()).absolute())
    (ROOT / "alias").symlink_to("real")
    (real / "loop").symlink_to("..")
    (ROOT / "up").symlink_to("../..")
    (ROOT / "self").symlink_to("self")
    catalog = load_catalog(ROOT)
    assert list(catalog.skills) == ["linked", "real"]
    assert [(w.code, w.path) for w in catalog.warnings] == [("folder_unreadable", ROOT / "self")]


def test_one_bad_file_is_a_warning():
    make("broken", fixture="no lists")
    make("colon", "description: Use when: asked\nstatus: draft\n", FIXTURE)
    make("legacy", "description: café\n", FIXTURE, "cp1252")
    make("wide", "description: café\n", FIXTURE, "utf-16")
    catalog = load_catalog(ROOT)
    broken, colon, legacy = catalog.warnings
    assert (catalog.get("broken").fixture, catalog.get("broken").fixture_error) == (None, broken)
    assert "SKILL.md:2: the frontmatter is not valid YAML" in str(colon)
    assert catalog.get("colon").description == "Use when: asked"
    assert catalog.get("colon").status == "draft"
    assert "code page" in legacy.message
    assert catalog.get("wide").description == "café"
    assert len(catalog.expectations()) == 6


def test_an_alias_bomb_is_refused():
    levels = "".join(f"k{n + 1}: &k{n + 1} [{f'*k{n}, ' * 9}]\n" for n in range(12))
    make("bomb", f"description: Plans.\nk0: &k0 x\n{levels}")
    catalog = load_catalog(ROOT)
    assert "too much data" in catalog.warnings[0].message
    assert catalog.get("bomb").frontmatter == {"description": "Plans."}


def test_a_skill_may_be_named_by_a_path(monkeypatch):
    folder, outside = make("a", fixture=FIXTURE), make("outside", root=Path())
    catalog = load_catalog(ROOT.absolute())
    for path in (f"{folder}/", folder / "SKILL.md", folder / "acceptance/TRIGGER_TESTS.md"):
        assert catalog.get(path) is catalog.skills["a"]
    monkeypatch.chdir(outside)
    assert catalog.get(".").id == "outside"


def test_errors_say_what_to_try():
    with pytest.raises(CatalogError, match="--skills"):
        load_catalog(ROOT)
    make("task-author")
    make("invoice")
    for name in ("task-autor", "task-author" * 40):
        with pytest.raises(CatalogError, match="Did you mean 'task-author'"):
            load_catalog(ROOT).get(name)


def test_triggers_are_the_quoted_phrases_outside_do_not_use_sentences():
    description = (
        'Use for "draft a memo," or “write it up”. Do NOT use for "book a room". 「写周报」'
    )
    make("memo", f"description: {description}\nwhen_to_use: On 'note this'. Not for \"a poem\".\n")
    (profile,) = load_catalog(ROOT).profiles()
    assert profile.triggers == ("draft a memo", "write it up", "写周报", "note this")
    assert profile.when_to_use.startswith("On 'note this'")


def test_model_invocation_can_be_disabled_by_claude_or_codex_settings():
    make("claude", "disable-model-invocation: true\n")
    make("codex")
    make("open", "disable-model-invocation: false\nuser-invocable: false\n")
    (ROOT / "codex/agents").mkdir()
    (ROOT / "codex/agents/openai.yaml").write_text("policy:\n  allow_implicit_invocation: false\n")
    assert [profile.is_invocable for profile in load_catalog(ROOT).profiles()] == [
        False,
        False,
        True,
    ]
