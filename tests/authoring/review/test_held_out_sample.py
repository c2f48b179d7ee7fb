"""The requests that `accuracy` drew never become tests."""

import json

from tests.support import run_cli
from trigmine import Project


def offered(**options):
    project = Project()
    cards = project.triage(limit=200, **options).cards()
    for skill in project.suggest(limit=20, **options).skills:
        cards += (card for queue in skill.candidates.values() for card in queue)
    return {variant.phrase for card in cards for variant in card.variants}


def test_no_review_offers_sampled_requests(samples):
    before, sample = offered(), Project().accuracy(size=30)
    drawn = set(sample.phrases.values())
    assert offered() == before  # nothing is on record until the first answer
    sample.answer(card := sample.next(), card.route)
    assert before & drawn
    assert offered().isdisjoint(drawn)
    assert offered(revisit=True).isdisjoint(drawn)
    assert "30 requests of the accuracy sample" in " ".join(run_cli("triage").stdout.split())

    marks = [{"phrase": min(before & drawn), "route": None, "belongs": None}]
    text = json.dumps({"format": "trigmine-marks", "version": 1, "marks": marks})
    found = Project().import_marks(text=text)
    assert (found.cards, found.skipped["in_sample"]) == ({}, 1)
