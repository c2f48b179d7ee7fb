import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from authoring.fixtures.document import read_fixture
from authoring.lint.findings import RULES
from tests.support import REPO, SHARED, TRIGMINE, run_cli, write_skill

FIXTURE = Path("skills/task-author/acceptance/TRIGGER_TESTS.md")
SKILL = Path("skills/task-author/SKILL.md")
TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3
PHRASE = "Break the PRD into tickets"


def good_skill(name, positives, catalog="skills", **extra):
    negatives = [("Book a room", None), ("Is it raining?", None), ("Order lunch", None)]
    folder = write_skill(catalog, name, positives=positives, negatives=negatives, **extra)
    with (folder / "acceptance/TRIGGER_TESTS.md").open("a", encoding="utf-8") as file:
        file.write("\n## Authoring notes\n\n- All from the author's intuition.\n")


@pytest.fixture(autouse=True)
def catalog(isolated):
    good_skill("task-author", ["Draft a task", PHRASE, "Fill the backlog"], defer_below=0.5)
    good_skill("task-audit", ["Review this task", "Is the ticket complete?", "Run the rubric"])


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new, 1), encoding="utf-8")


def configure(text):
    Path("trigmine.yaml").write_text(text)


def findings(*args):
    result = run_cli("lint", "--json", *args)
    found = json.loads(result.stdout)["findings"]
    assert result.exit_code == any(finding["severity"] == "error" for finding in found)
    return found


def codes(*args):
    return [finding["code"] for finding in findings(*args)]


def test_a_valid_catalog_has_no_findings():
    result = run_cli("lint")
    assert (result.exit_code, result.stderr) == (0, "")
    assert result.stdout == "Checked 2 skills: 0 errors, 0 warnings.\n"


FAULTS = [
    (FIXTURE, "skill_id: task-author", "skill_id: [", "fixture_unreadable", 4),
    (FIXTURE, "skill_id: task-author", "skill_id: other", "skill_id_invalid", 2),
    (FIXTURE, "0.7", "70", "min_confidence_invalid", 3),
    (FIXTURE, "0.7", "0.3", "confidence_relationship_invalid", 3),
    (FIXTURE, "3.0.0", "3.0", "classifier_version_invalid", 4),
    (FIXTURE, "classifier_version: 3.0.0\n", "", "classifier_version_invalid", 1),
    (FIXTURE, "---", "\ufeff---", "layout_unreadable", 1),
    (FIXTURE, "→", "->", "layout_misread", 17),
    (FIXTURE, 'a task"', 'a task" (common)', "layout_misread", 11),
    (FIXTURE, "## Positive triggers", "## Must trigger", "layout_misread", 9),
    (FIXTURE, 'backlog"\n', 'backlog"\n\n```\n- "example"\n```\n', "layout_misread", 16),
    (FIXTURE, '- "Draft a task"\n', "", "insufficient_positive", 9),
    (FIXTURE, '- "Book a room" → none\n', "", "insufficient_negative", 15),
    (FIXTURE, PHRASE, "draft 2 tasks", "paraphrase_duplicate", 12),
    (FIXTURE, PHRASE, "a" * 121, "phrase_too_long", 12),
    (FIXTURE, "Book a room", "draft a task!", "positive_and_negative", 17),
    (FIXTURE, "→ none", "→ task-audi", "unknown_target", 17),
    (FIXTURE, "→ none", "→ ask a person first", "prose_target", 17),
    (FIXTURE, "→ none", "→ task-author", "self_target", 17),
    (FIXTURE, " → none", "", "target_missing", 17),
    (FIXTURE, PHRASE, "Audit this <ARTIFACT>", "placeholder", 12),
    (FIXTURE, "→ none", "→ <artefact>-audit", "placeholder", 17),
    (FIXTURE, "intuition", f"log, by {TOKEN}", "unmasked_secret", 23),
    (FIXTURE, PHRASE, "Mail it to ops@corp.io", "unmasked_detail", 12),
    (FIXTURE, "intuition.\n", "intuition.\n\n```\n", "layout_doubtful", 25),
    (FIXTURE, "- All from the author's intuition.\n", "", "attribution_missing", 11),
    (SKILL, "defer_below: 0.5", "license: a: b", "skill_file_unreadable", 4),
    (SKILL, "---", "# Title", "skill_file_unreadable", 1),
    (SKILL, '"task-author"', "other", "name_invalid", 2),
    (SKILL, '"task-author"', "[a]", "name_invalid", 2),
    (SKILL, 'description: "task-author"', "description: " + "a" * 1025, "description_invalid", 3),
    (SKILL, "0.5", "half", "field_invalid", 4),
    (SKILL, "defer_below: 0.5", "compatibility: ''", "field_invalid", 4),
    (SKILL, "defer_below: 0.5", "metadata: {tags: [a]}", "metadata_invalid", 4),
    (SKILL, "defer_below: 0.5", "chains_to: gone", "unknown_reference", 4),
    (SKILL, "# task-author", "See [it](../gone/SKILL.md).", "unknown_reference", 7),
    (SKILL, "# task-author", "Then use the `gone` skill.", "unknown_mention", 7),
]


@pytest.mark.parametrize(("path", "old", "new", "code", "line"), FAULTS, ids=[f[3] for f in FAULTS])
def test_each_fault_is_one_finding_at_its_line(path, old, new, code, line):
    edit(path, old, new)
    [finding] = findings()
    assert (finding["code"], Path(finding["path"]), finding["line"]) == (code, path, line)
    assert (finding["skill"], finding["verdict"]) == ("task-author", "needs_human")
    assert finding["severity"] == RULES[code].severity


@pytest.mark.parametrize(
    "phrase",
    [
        "Fix the <div>",
        "Remove TODO comments",
        "Sort a List<ITEM>",
        "Mail [REDACTED-EMAIL]",
        "a" * 120,
    ],
)
def test_real_phrases_give_no_false_positives(phrase):
    edit(FIXTURE, PHRASE, phrase)
    assert codes() == []


@pytest.mark.parametrize(("status", "severity"), [("accepted", "error"), ("draft", "warning")])
def test_status_sets_the_severity(status, severity):
    write_skill("skills", "new", status=status)
    found = [(f["rule_id"], f["code"], f["severity"]) for f in findings()]
    assert found == [("FM-113", "fixture_missing", severity)]


def test_missing_hidden_and_unreadable_skills_are_reported():
    SKILL.unlink()
    write_skill("skills/old", "task-audit")
    Path("skills/broken").symlink_to("nowhere")
    assert codes() == ["folder_unreadable", "skill_hidden", "fixture_missing", "skill_file_missing"]
    assert codes("skills/old/task-audit") == ["skill_hidden", "fixture_missing"]


def test_skills_are_compared_even_when_one_is_named():
    edit(FIXTURE, PHRASE, "review this task")
    assert codes() == ["positive_elsewhere"] * 2
    assert [f["message"] for f in findings("task-author")] == ["also a positive of task-audit"]


def test_overlap_is_more_than_a_shared_template():
    template = "Write a full {} from the source files, and halt when a person must decide."
    for name in ("budget", "memo", "roadmap", "contract", "policy"):
        write_skill("skills", name, description=template.format(name))
    configure("lint_ignore: fixture_missing")
    assert codes() == []
    write_skill("skills", "memo-two", description=template.format("short memo"))
    assert {(f["skill"], f["code"], f["severity"]) for f in findings()} == {
        ("memo", "description_overlap", "warning"),
        ("memo-two", "description_overlap", "warning"),
    }


def test_unknown_keys_need_strict():
    assert [(f["code"], f["evidence"]) for f in findings("--strict")] == [
        ("unknown_key", "defer_below")
    ]


def test_agent_files():
    Path("agents").mkdir()
    for name, text in {
        "README.md": "# Agents\n",
        "broken.agent.md": "---\nname: [\n---\n",
        "loose.md": "---\nname: loose\n---\n",
        "planner.agent.md": "---\nname: Planner\nskills: [task-author, gone]\n---\n",
        "tester.agent.md": "---\nname: other\n---\n",
    }.items():
        Path("agents", name).write_text(text)
    assert [(f["path"], f["code"]) for f in findings()] == [
        ("agents/broken.agent.md", "agent_unreadable"),
        ("agents/loose.md", "agent_name_invalid"),
        ("agents/planner.agent.md", "unknown_reference"),
        ("agents/tester.agent.md", "agent_name_invalid"),
        ("skills/task-audit/SKILL.md", "skill_unreferenced"),
    ]


def test_floors_and_ignored_codes():
    configure("floors: {negative: 8}")
    assert codes("task-author") == ["insufficient_negative"]
    configure("floors: 8\nlint_ignore: [insufficient_negative]")
    assert codes("task-author") == ["insufficient_positive"]
    assert "2 more ignored" in run_cli("lint").stdout


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("lint_ignore: [fixture_mising]", "Did you mean 'fixture_missing'?"),
        ("floors: 2", "can only raise"),
        ("floors: {both: 8}", "Use positive and negative"),
        ("skills: skills/task-author/acceptance", "nothing was checked"),
    ],
)
def test_unusable_settings_stop_the_run(config, message):
    configure(config)
    result = run_cli("lint")
    assert result.exit_code == 2
    assert message in result.stderr


def test_a_skill_without_a_catalog_has_no_unknown_targets():
    edit(FIXTURE, "→ none", "→ task-audit")
    Path("skills").rename("elsewhere")
    assert codes("elsewhere/task-author") == []


@pytest.mark.parametrize(
    "form", ["--json", "--diff", "--format=text", "--format=issues", "--format=github"]
)
def test_every_output_is_masked_escaped_and_deterministic(form):
    edit(FIXTURE, f'{PHRASE}"', f'\x1b[2J use {TOKEN} now" (remark)')
    result = run_cli("lint", form)
    assert "[REDACTED" in result.stdout
    assert TOKEN[:10] not in result.output
    assert "\x1b" not in result.output
    assert run_cli("lint", form).stdout == result.stdout


def test_issue_blocks_read_back_as_yaml():
    edit(FIXTURE, "→ none", '→ say "no": 100% \\ sure')
    title, block = run_cli("lint", "--format", "issues").stdout.split("\n", 1)
    issue = yaml.safe_load(block)
    assert (title, issue["id"], issue["category"]) == ("ISSUE", "ISS-001", "prose_target")
    assert issue["evidence"] == 'say "no": 100% \\ sure'


def test_annotations_escape_paths_and_messages():
    edit(FIXTURE, "→ none", "→ 100%0A::error::sure thing")
    Path("skills").rename("a,b")
    [line] = run_cli("lint", "--format", "github", "--skills", "a,b").stdout.splitlines()
    assert line.startswith("::error file=a%2Cb/task-author/acceptance/TRIGGER_TESTS.md,line=17,")
    assert "100%250A" in line


def test_a_long_report_is_cut_by_code():
    for number in range(50):
        write_skill("skills", f"skill-{number}")
    assert "... and 47 more" in run_cli("lint").stdout
    assert run_cli("lint", "--all").stdout.count("does not exist") == 50


def test_diff_writes_nothing_and_fix_reports_what_is_left():
    edit(FIXTURE, "→ none", "-> gone")
    before = FIXTURE.read_bytes()
    assert '+- "Book a room" → gone' in run_cli("lint", "--diff").stdout
    assert FIXTURE.read_bytes() == before
    assert codes("--fix") == ["unknown_target"]
    assert run_cli("lint", "--diff").stdout == ""


def test_fix_goes_on_past_files_it_cannot_repair():
    edit(FIXTURE, "→", "->")
    wide = Path("skills/task-audit/acceptance/TRIGGER_TESTS.md")
    wide.write_bytes(before := wide.read_text(encoding="utf-8").encode("utf-16"))
    assert codes("--fix") == ["fixture_encoding"]
    assert wide.read_bytes() == before


def test_the_samples_have_no_errors(samples):
    assert run_cli("lint").exit_code == 0


@pytest.mark.skipif(not (SHARED / "data/cyberos-skills").is_dir(), reason="needs ../shared")
def test_fix_repairs_the_layout_of_a_real_catalog():
    shutil.copytree(SHARED / "data/cyberos-skills", "real", copy_function=shutil.copyfile)
    for folder in Path("real").rglob("acceptance"):
        folder.chmod(0o755)
    paths = sorted(Path("real").glob("[!_]*/acceptance/TRIGGER_TESTS.md"))

    def rows():
        return [(e.phrase, e.target) for path in paths for e in read_fixture(path).entries]

    before = rows()
    assert "layout_unreadable" in codes("--skills", "real")
    assert not {"layout_unreadable", "layout_misread"} & set(codes("--skills", "real", "--fix"))
    assert rows() == before


def test_the_hook_runs_without_the_heavy_libraries():
    hook, _ = yaml.safe_load((REPO / ".pre-commit-hooks.yaml").read_text())
    command = [sys.executable, "-X", "importtime", TRIGMINE[1], *hook["entry"].split()[1:]]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "Checked 2 skills" in result.stdout
    assert not re.search(r"\| +(numpy|duckdb|pandas|ruamel)\b", result.stderr)


def test_the_manual_lists_every_code_with_its_level():
    manual = (REPO / "docs/reference/fixtures.md").read_text(encoding="utf-8")
    listed = {
        code: level.lower()
        for level, rows in re.findall(r"\| (Error|Warning)s \|((?:.+\n)+)", manual)
        for codes in re.findall(r"(?m)^\| (.*?) \|", rows)
        for code in re.findall(r"`(\w+)`", codes)
    }
    assert listed == {code: rule.severity for code, rule in RULES.items()}


def test_fix_repairs_frontmatter_that_tabs_made_unreadable():
    folder = write_skill("skills", "tabbed", positives=["one"], negatives=[("two", None)])
    path = folder / "acceptance" / "TRIGGER_TESTS.md"
    clean = path.read_text()
    path.write_text("\t" + clean.replace("\n", "\n\t", 4))
    run_cli("lint", "--fix")
    assert path.read_text() == clean
