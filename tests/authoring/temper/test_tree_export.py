import ast
import json
import os
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from tests.shop_support import git
from tests.support import SHARED, run_cli, run_json
from tests.temper_support import NODES, case, read_rows, write_tree


def export(target, output="out", *options):
    return Path(run_json("temper", "export", target, "--output", output, *options)["folder"])


def function(folder, name="fare"):
    return runpy.run_path(str(folder / f"scripts/{name}.py"))[name]


def run_pytest(folder):
    command = [sys.executable, "-m", "pytest", "-q", "--disable-plugin-autoload", str(folder)]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize("name", ["parking", "ticket_routing"])
def test_the_reference_trees_give_their_recorded_predictions(name):
    if not (source := SHARED / "data/trees" / name).is_dir():
        pytest.skip("needs ../shared")
    folder, rows = export(source / "tree.json"), read_rows(source / "validation.jsonl")
    fn_name = json.loads((source / "tree.json").read_text())["fn_name"]
    decide = function(folder, fn_name)
    assert [decide(row["input"]) for row in rows] == [row["tree_prediction"] for row in rows]
    for kind in ("tree.json", "validation.jsonl"):
        ours, theirs = (folder / f"assets/{fn_name}.{kind}"), source / kind
        read = read_rows if kind.endswith("l") else lambda path: json.loads(path.read_text())
        assert json.dumps(read(ours)) == json.dumps(read(theirs))
    assert run_cli("lint", folder).exit_code == 0


def test_a_skill_fires_as_before_and_passes_lint_and_its_tests(samples):
    source, folder = samples / "skills/task-audit", export("task-audit")
    assert folder == Path("out/task-audit")
    before, after = ((one / "SKILL.md").read_text() for one in (source, folder))
    assert before.split("---")[1] == after.split("---")[1]
    fixture = "acceptance/TRIGGER_TESTS.md"
    assert (folder / fixture).read_bytes() == (source / fixture).read_bytes()
    assert "Dependencies that nobody listed count as none." in after
    assert run_cli("lint", folder).exit_code == 0
    assert run_cli("temper", "check", folder).exit_code == 0
    assert run_pytest(folder).returncode == 0

    call = after.split("```sh\n")[1].split("```")[0].replace('"points": null', '"points": 2')
    call = call.replace('criteria": null', 'criteria": true').replace("python3", sys.executable)
    assert subprocess.check_output(["sh", "-c", call], cwd=folder, text=True) == "ready\n"

    script = folder / "scripts/task_verdict.py"
    script.write_text(script.read_text().replace("points > 8", "points >= 8"))
    assert "FAILED out/task-audit/scripts/test_task_verdict.py" in run_pytest(folder).stdout


def test_a_ratified_test_exists_only_with_a_ratified_case():
    ratified = export(write_tree(".", cases=[case("Full fare", age=30)]), "out", "--match", "label")
    assert run_pytest(ratified).returncode == 0
    assert run_cli("temper", "check", ratified).exit_code == 0
    folder = export(write_tree(".", cases=[case("child", "proposed", age=30)]), "out", "--yes")
    assert [path.name for path in folder.glob("scripts/test_*")] == ["test_fare.py"]


def test_no_text_breaks_out_of_the_code():
    text = "coding: utf-7 '''\"\"\"\\\nraise SystemExit\r\x00\u2028{{ 1 }}\ud800"
    node = {"condition": "features # a\n", "outcome": text.replace("\ud800", "")}
    node |= {"sources": [text], "critic_note": text, "gray_zone": text}
    path = write_tree(".", [node], model=text, profile=text, features=["features"])
    folder = export(path)
    (definition,) = ast.parse((folder / "scripts/fare.py").read_bytes()).body
    assert [type(s) for s in definition.body] == [ast.Expr, ast.Assign, ast.If, ast.Return]
    assert function(folder)({"features": 1}) == node["outcome"]


def test_the_header_and_provenance():
    nodes = [{"condition": "age", "outcome": "a", "sources": ["expert"], "gray_zone": "Unsure."}]
    for profile in ("standard", "quick"):
        folder = export(write_tree(".", nodes, model="m1", profile=profile), profile)
        code = (folder / "scripts/fare.py").read_text()
        assert all(text in code for text in ("generated_at: 2", "model: m1", "gray_zone: Unsure."))
        assert ("sources: expert" in code) == (profile == "standard")


def test_a_tree_with_only_what_its_format_demands_is_exported_the_same_each_time():
    node = {"condition": "True", "outcome": "a", "sources": ["expert"]}
    tree = {"nodes": [node], "default_outcome": "b", "include_provenance": False}
    Path("tree.json").write_text(json.dumps(tree))
    os.utime("tree.json", (0, 86_400))
    code = (export("tree.json") / "scripts/decide.py").read_text()
    assert ("generated_at: 1970-01-02T00:00:00Z" in code, "expert" in code) == (True, False)
    assert function(export("tree.json"), "decide")({}) == "a"


def test_a_spec_names_the_original_skill_and_a_persons_cases(trees):
    write_tree("work")
    Path("work/mine.json").write_text('[{"input": {"age": 3}, "expected": "child"}]')
    Path("work/f.validation.jsonl").write_text(json.dumps(case("ask", "proposed")))
    decisions = [{"tree": "fare.tree.json", "module": "f", "ratified": "mine.json"}]
    spec = {"decisions": decisions, "original_skill": "../skills/fares/SKILL.md"}
    Path("work/spec.json").write_text(json.dumps(spec | {"description": None}))
    assert export("work/spec.json") == Path("out/fares")
    rows = read_rows("out/fares/assets/fare.validation.jsonl")
    assert [row["status"] for row in rows] == ["proposed", "ratified"]


def test_a_refused_tree_is_not_exported():
    result = run_cli("temper", "export", write_tree(".", [("exit()", "a")]), "--output", "out")
    assert (result.exit_code, Path("out").exists()) == (2, False)


def test_the_users_skill_is_replaced_only_after_confirmation_and_its_prose_is_kept(trees):
    write_tree(trees)
    page = trees.parent / "SKILL.md"
    original = page.read_text()
    result = run_cli("temper", "export", "fares", "--output", "skills")
    assert (result.exit_code, page.read_text()) == (2, original)
    assert not (trees.parent / "scripts").exists()
    for _ in range(2):
        export("fares", "skills", "--yes")
    assert "scripts/fare.py" in page.read_text()
    assert (trees.parent / "assets/original.md").read_text() == original
    assert len(run_json("temper", "check", "fares")["trees"]) == 1


def test_decisions_chain_through_consumes(trees):
    write_tree(trees, [("fare == 'child'", "free")], name="bus", features=["fare"], consumes="fare")
    write_tree(trees)
    page = (export("fares") / "SKILL.md").read_text()
    assert page.index("### fare") < page.index("### bus") < page.index("consumes the verdict of")
    write_tree(trees, consumes=["bus"])
    assert "forms a cycle" in run_cli("temper", "export", "fares", "-o", "other").stderr


def test_a_spec_and_proposed_examples_in_the_reference_format():
    write_tree(".", name="bus")
    write_tree(".", NODES, proposed_examples=[case("child", age=3)])
    decisions = [
        {"tree": "bus.tree.json", "consumes": ["f"]},
        {"tree": "fare.tree.json", "module": "f"},
    ]
    Path("spec.json").write_text(
        json.dumps({"decisions": decisions, "generative_steps": ["Greet."]})
    )
    folder = export("spec.json")
    page = (folder / "SKILL.md").read_text()
    assert page.index("### fare") < page.index("### bus") < page.index("- Greet.")
    (row,) = read_rows(folder / "assets/fare.validation.jsonl")
    assert (row["status"], row["agrees"]) == ("proposed", True)


def test_woven_prose_surrounds_the_same_contract(api, trees):
    write_tree(trees)
    api.script["weaver"] = [{"before": "# Ahoy", "after": "Be kind."}]
    plain = (export("fares") / "SKILL.md").read_text()
    woven = (export("fares", "woven", "--woven", "--api", api.url, "-y") / "SKILL.md").read_text()
    frontmatter, _, rest = plain.partition("# fares\n\n")
    contract = rest.partition("For all but")[0]
    assert woven == f"{frontmatter}# Ahoy\n\n{contract}Be kind.\n"


def test_a_tree_that_fails_a_ratified_case_is_not_exported():
    path = write_tree(".", cases=[case("child", age=30)])
    result = run_cli("temper", "export", path, "--output", "out", "--yes")
    assert (result.exit_code, Path("out").exists()) == (2, False)
    assert "fails 1 ratified case" in result.stderr


@pytest.mark.parametrize(
    "name", ["scripts/fare.py", "scripts/test_fare_ratified.py", "assets/original.md"]
)
@pytest.mark.parametrize("output", ["out", "skills"])
def test_a_generated_file_never_replaces_one_of_the_skills_own(trees, name, output):
    write_tree(trees)
    (own := trees.parent / name).parent.mkdir()
    own.write_text("my own")
    result = run_cli("temper", "export", "fares", "--output", output, "--yes")
    assert (result.exit_code, own.read_text(), Path("out").exists()) == (2, "my own", False)
    assert name in result.stderr


@pytest.mark.parametrize("repository", [None, "build/\n", "skills/\n"])
def test_private_and_ignored_files_stay_out_of_an_export(trees, repository):
    write_tree(trees)
    private = [".env", "conf/prod.env", ".aws/credentials", "deploy.pem", "local.cfg"]
    public = [".env.example", ".gitignore", "docs/use.md"]
    if repository:
        git("init")
        Path(".gitignore").write_text(repository)
    if repository == "build/\n":
        private.append("build/a.bin")
    for name in (*private, *public):
        (trees.parent / name).parent.mkdir(exist_ok=True)
        (trees.parent / name).write_text("local.cfg\n")
    (trees.parent / "settings").symlink_to(".env")
    folder = export("fares")
    assert [name for name in (*private, "settings", *public) if (folder / name).exists()] == public
