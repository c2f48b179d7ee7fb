"""A trial of a description through each real CLI."""

from tests.support import write_log
from trigmine import Project

SCANS = [f"{verb} my scans" for verb in ("join", "tidy up", "straighten")]


def test_the_model_sees_each_description_and_the_moves_are_found(agent, project, model):
    model.follow([{"when": "scans", "if_shown": "and scanned pages", "do": "load:pdf"}])
    # Each is logged three times, so that three answers are enough for a verdict.
    phrases = [*SCANS * 3, "tell me a joke"]
    write_log("logs/log.jsonl", [{"phrase": phrase, "route": None} for phrase in phrases])
    before = (project / "skills/pdf/SKILL.md").read_bytes()

    trial = Project().improve("pdf", "Works with PDFs and scanned pages.", agent, jobs=2, yes=True)
    asked = []
    while card := trial.next():
        asked.append(card.phrase)
        trial.answer(card, "pdf")

    result = trial.to_dict()
    assert sorted(asked) == sorted(SCANS)
    assert (result["verdict"], result["gained"], result["errors"]) == ("better", 9, {})
    assert (project / "skills/pdf/SKILL.md").read_bytes() == before
