"""Requests in other languages, from the log to what is reported."""

import shutil
from pathlib import Path

import pytest

from tests.support import obs_row, obs_rows, run_json, write_log, write_skill
from trigmine import Project


def project_with(positives, typed):
    write_skill("skills", "ops", positives=positives, negatives=[])
    write_log("logs/a.jsonl", [obs_row(phrase, route) for phrase, route in typed])
    return Project()


@pytest.mark.parametrize(
    ("tested", "same", "opposite"),
    [
        ("帮我创建这个项目的任务", "请帮我创建这个项目的任务", "帮我删除这个项目的任务"),
        ("أريد إلغاء الاشتراك", "أُرِيدُ إلغـــاء الاشتراك", "لا أريد إلغاء الاشتراك"),
        ("dùng máy chủ thử nghiệm", "dung may chu thu nghiem", "dừng máy chủ thử nghiệm"),
        ("560001", " 560001 ", "560002"),
    ],
)
def test_the_opposite_is_neither_covered_nor_in_the_cluster(tested, same, opposite):
    project = project_with([tested], [(p, "ops") for p in (tested, tested, same, opposite)])
    clusters = project.clusters()[["phrase", "requests", "untested"]].values.tolist()
    assert clusters == [[tested, 3, 0], [opposite, 1, 1]]


@pytest.mark.parametrize(
    ("tested", "typed", "verdict"),
    [
        ("dùng máy chủ này", "dung may chu nay", "fail"),
        ("dung may chu nay", "dùng máy chủ này", "fail"),
        ("dùng máy chủ này", "dừng máy chủ này", "unknown"),
    ],
)
def test_a_request_without_accents_matches_the_tested_phrase_on_any_route(tested, typed, verdict):
    project = project_with([tested], [(typed, "other")])
    assert project.test().to_dict()["skills"][0]["rows"][0]["verdict"] == verdict
    assert len(project.workspace.coverage().contradictions()) == (verdict == "fail")
    assert project.requests()["covered"].tolist() == [verdict == "fail"]


def test_what_was_rejected_under_key_version_1_stays_out():
    rejected = ["dừng máy chủ này", "请帮我退款", "أَرْسِلْ الرسـالة", "78.72", "plain words here"]
    write_skill("skills", "billing", positives=["refund me"], negatives=[])
    write_log("logs/a.jsonl", [row for p in rejected for row in obs_rows(3, p, "billing")])

    def offered():
        (skill,) = run_json("suggest", "billing")["skills"]
        return {card["phrase"] for cards in skill["candidates"].values() for card in cards}

    assert len(offered()) >= 4
    Path(".trigmine").mkdir()
    shutil.copy(Path(__file__).with_name("key_version_1_cases.jsonl"), ".trigmine/cases.jsonl")
    assert offered() == set()
