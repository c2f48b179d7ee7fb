"""`trigmine scenario` and `trigmine compare` with each real CLI."""

import json

from tests.support import run_process


def write_scenario(project, steps):
    """`steps` maps each prompt to its assertions, which map a type to a pattern."""
    path = project / "skills/pdf/evals/scenarios/merge.json"
    path.parent.mkdir(parents=True)
    listed = [
        {"prompt": prompt, "assertions": [{"type": t, "pattern": p} for t, p in checks.items()]}
        for prompt, checks in steps.items()
    ]
    path.write_text(json.dumps({"name": "merge", "steps": listed}))


def router_report(*arguments):
    result = run_process(*arguments, "--runs=1", "--yes", "--json")
    assert result.returncode == 0, result.stdout + result.stderr
    [router] = json.loads(result.stdout)["routers"]
    return router


def test_a_second_turn_continues_the_conversation(agent, project, model):
    write_scenario(
        project,
        {
            "first load:pdf": {"skill": "pdf", "not_contains": "sheets-body"},
            "second load:sheets": {"not_skill": "pdf", "regex": "Earlier: first"},
        },
    )

    [scenario] = router_report("scenario", "pdf", f"--router={agent}")["scenarios"]

    [run] = scenario["runs"]
    assert [(step["skills"], step["reply"]) for step in run["steps"]] == [
        (["pdf"], "Done. Skill says: pdf-body. Earlier: nothing."),
        (["sheets"], "Done. Skill says: pdf-body, sheets-body. Earlier: first load:pdf."),
    ]


def test_compare_takes_away_only_the_skill_under_test(agent, project, model):
    write_scenario(project, {"load:pdf": {"contains": "pdf-body", "regex": "^Done"}})

    report = router_report("compare", "pdf", f"--router={agent}")

    assert (report["with_skill"]["pass_rate"], report["without_skill"]["pass_rate"]) == (1, 0.5)
    assert (report["verdict"], report["conclusive"]) == ("valuable", False)
    offers = {frozenset(request["offered"]) & {"pdf", "sheets"} for request in model.requests()}
    assert offers == {frozenset({"pdf", "sheets"}), frozenset({"sheets"})}
