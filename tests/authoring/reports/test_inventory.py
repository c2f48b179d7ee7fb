from pathlib import Path

from tests.support import obs_row, run_cli, run_json, write_log, write_skill


def test_the_inventory_says_which_skills_have_each_kind_of_test():
    write_log("logs/obs.jsonl", [obs_row("merge them", "pdf")])
    write_skill("skills", "pdf", positives=["merge them"], negatives=[])
    write_skill("skills", "pdf-forms")
    write_skill("skills", "xlsx")
    write_log("skills/xlsx/evals/evals.json", ['[{"query": "sum it", "should_trigger": true}]'])
    write_log("tests/evals/scenarios/pdf-forms-workflow.json", ["{}"])
    assert run_json("gaps")["inventory"] == {
        "skills": ["pdf", "pdf-forms", "xlsx"],
        "fixture": ["pdf"],
        "eval_set": ["xlsx"],
        "scenarios": ["pdf-forms"],
    }
    assert "scenarios  1 of 3  pdf-forms" in run_cli("gaps", "--all", "--html", "page.html").stdout
    assert "Skills with scenarios" in Path("page.html").read_text()
