"""The recipes of docs/ci.md, as written, through three weeks of a synthetic log."""

import json
import re
import runpy
import shlex
from pathlib import Path
from xml.etree import ElementTree

import yaml

from tests.support import REPO, obs_rows, run_cli, write_log, write_skill
from trigmine import Project

PAGE = (REPO / "docs/ci.md").read_text(encoding="utf-8")
WORKFLOW, PRE_COMMIT = map(yaml.safe_load, re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL))
(CI,) = (s["run"] for s in WORKFLOW["jobs"]["skills"]["steps"] if "check" in s.get("run", ""))
HOOK = PRE_COMMIT["repos"][0]["hooks"][0]["entry"]
CHECK, UPDATE = re.findall(r"(?m)^(trigmine .*?) +#", PAGE)

ROUTER = """
import pathlib, re
def classify(phrase):
    words, scores = set(re.findall(r"\\w{4,}", phrase.lower())), {}
    for path in sorted(pathlib.Path("skills").glob("*/SKILL.md")):
        described = re.search("description: (.*)", path.read_text())[1].lower()
        scores[path.parent.name] = len(words & set(re.findall(r"\\w+", described)))
    best = max(scores, key=scores.get)
    return {"skill_id": best if scores[best] else None, "confidence": 0.9}
"""
DESCRIPTIONS = {"billing": "Invoice, refund and payment.", "shipping": "Parcel, courier, delivery."}
GUESSED = {
    "billing": ["send me my invoice", "I want a refund", "the payment failed"],
    "shipping": ["where is my parcel", "call the courier", "change the delivery day"],
}
WEEKS = {  # what was typed, and where it belongs
    "2026-05-04": {"why was I charged twice": "billing", "my parcel is late": "shipping"},
    "2026-05-11": {"track my package": "shipping", "a receipt for the parcel": "billing"},
    "2026-05-18": {"is the package insured": "shipping", "sing a song": None},
}


def run(command):
    return run_cli(*shlex.split(command.replace("$GITHUB_STEP_SUMMARY", "summary.md"))[1:])


def describe(skill, more):
    write_skill("skills", skill, description=f"{DESCRIPTIONS[skill]} {more}")


def serve(week):
    """The week's log, as the router decides with the descriptions of the day."""
    classify = runpy.run_path("router.py")["classify"]
    routes = {phrase: classify(phrase)["skill_id"] for phrase in WEEKS[week]}
    rows = (obs_rows(3, phrase, route, time=f"{week}T09:00:00") for phrase, route in routes.items())
    write_log(f"logs/{week}.jsonl", [row for some in rows for row in some])


def pick_misroutes(week):
    classify = runpy.run_path("router.py")["classify"]
    for phrase, skill in WEEKS[week].items():
        if classify(phrase)["skill_id"] != skill:
            Project().add(skill, phrase, positive=True, source="obs")


def transitions(name):
    (layer,) = json.loads(run(f"{CHECK} --only triggers --json").stdout)["layers"]
    return {entry["name"] for entry in layer[name]}


def test_ci_passes_for_good_changes_and_fails_for_a_regression(monkeypatch):
    monkeypatch.setenv("CI", "true")
    Path("router.py").write_text(ROUTER)
    Path("trigmine.yaml").write_text("router: python:router:classify\n")
    for skill, other in (("billing", "shipping"), ("shipping", "billing")):
        negatives = [(phrase, other) for phrase in GUESSED[other]]
        write_skill("skills", skill, positives=GUESSED[skill], negatives=negatives)
        describe(skill, "")
    write_skill("skills", "legacy", description="Has no fixture.")
    assert run(HOOK).exit_code == 1
    assert (run(UPDATE).exit_code, run(HOOK).exit_code) == (0, 0)
    first, second, third = WEEKS

    serve(first)
    pick_misroutes(first)
    assert (run(CI).exit_code, transitions("still_failing")) == (0, {"why was I charged twice"})
    run(UPDATE)
    describe("billing", "Being charged.")
    assert (run(CI).exit_code, transitions("fixed")) == (0, {"why was I charged twice"})
    run(UPDATE)

    serve(second)
    pick_misroutes(second)
    assert run(CI).exit_code == 0
    describe("billing", "Being charged. A receipt for a parcel.")  # fixes one, misroutes others
    Path("summary.md").unlink()
    assert run(CI).exit_code == 1
    assert '"where is my parcel"' in Path("summary.md").read_text(encoding="utf-8")
    assert ElementTree.parse("trigmine.xml").getroot().get("failures") != "0"
    describe("billing", "Being charged. A receipt.")
    describe("shipping", "To track a package.")
    assert (run(CI).exit_code, transitions("still_failing")) == (0, set())
    run(UPDATE)

    serve(third)
    assert run(CI).exit_code == 0
    describe("billing", "A receipt.")  # undoes the first week's fix
    assert (run(CI).exit_code, transitions("broken")) == (1, {"why was I charged twice"})


def test_the_page_shows_the_hook_that_is_shipped():
    shipped = yaml.safe_load((REPO / ".pre-commit-hooks.yaml").read_text())
    assert HOOK in [hook["entry"] for hook in shipped]
