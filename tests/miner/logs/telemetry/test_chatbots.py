import csv
import json
from pathlib import Path

import pytest

from miner.evidence.traffic import mine
from miner.query import LogQuery
from tests.support import REPO, write_log

SAMPLES = REPO / "sample_logs" / "chatbots"
EXPECTED = [
    ("check this task list for gaps", "task-audit", 1),
    ("split the checkout epic into small tasks", "task-author", 1),
    ("where is the office", "", 1),
]


def read(path):
    traffic = mine(LogQuery((str(path),)))
    rows = traffic.store.ask("SELECT phrase, route, requests FROM phrases ORDER BY ALL")
    return rows, traffic.sources[0]


@pytest.mark.parametrize(
    ("name", "kind", "left_out"),
    [
        ("rasa-tracker.json", "rasa", {"invoked_by_name": 1, "not_from_user": 4, "other_kind": 1}),
        ("rasa-intent-errors.json", "json", {}),
        ("watson.json", "watson", {"empty_phrase": 1}),
        ("lex.jsonl", "lex", {"follow_up": 1}),
        (
            "copilot-studio.csv",
            "copilot-studio",
            {"follow_up": 1, "not_from_user": 4, "other_kind": 3},
        ),
        ("copilot-studio-sessions.csv", "csv", {}),
    ],
)
def test_an_export_needs_no_map(name, kind, left_out):
    rows, source = read(SAMPLES / name)
    assert (rows, source.format, source.left_out) == (EXPECTED, kind, left_out)


def _table(header, rows):
    with Path("log").open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return Path("log")


TRACKER = json.loads((SAMPLES / "rasa-tracker.json").read_text())
LEX = (SAMPLES / "lex.jsonl").read_text().splitlines()
WATSON = json.loads((SAMPLES / "watson.json").read_text())["logs"]
STUDIO = [*csv.reader((SAMPLES / "copilot-studio.csv").read_text().splitlines())][1][2]
WRAPPED = {
    "trackers": lambda: write_log("log", [[TRACKER]]),
    "broker events": lambda: write_log("log", TRACKER["events"]),
    "tracker store": lambda: _table(
        ["sender_id", "intent_name", "data"], [["u", "", json.dumps(e)] for e in TRACKER["events"]]
    ),
    "cloudwatch": lambda: write_log("log", [{"events": [{"message": line} for line in LEX[::-1]]}]),
    "watson v1": lambda: write_log(
        "log", [e | {"response": e["response"]["output"]} for e in WATSON]
    ),
    "dataverse": lambda: write_log("log", [{"value": [{"content": STUDIO}]}]),
    "semicolons in a cell": lambda: _table(["id", "Content"], [[1, STUDIO.replace("?", ";a;b")]]),
}


@pytest.mark.parametrize("way", WRAPPED)
def test_records_are_found_in_whatever_wraps_them(way):
    assert read(WRAPPED[way]())[0] == EXPECTED


def test_a_tables_own_columns_win_over_a_record_beside_them():
    rows, _ = read(_table(["query", "skill", "raw"], [["plan it", "a", LEX[0]]]))
    assert rows == [("plan it", "a", 1)]


def test_a_cell_that_was_cut_off_is_reported():
    rows, source = read(_table(["id", "Content"], [[1, STUDIO], [2, STUDIO[:200]]]))
    assert (rows, source.left_out["broken_line"]) == (EXPECTED, 1)
    assert "cut off" in source.problem
