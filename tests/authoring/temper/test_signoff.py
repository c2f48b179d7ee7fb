import pytest
from prompt_toolkit.application import create_app_session
from prompt_toolkit.input import create_pipe_input
from prompt_toolkit.output import DummyOutput

from authoring.cli import terminal
from tests.support import run_cli, run_json
from tests.temper_support import case, read_rows, write_tree

CASES = [
    case("child", "proposed", age=1),
    case("full", "ratified", age=40) | {"note": "mine"},
    *(case("child", "proposed", age=age) for age in (20, 21, 22, 23)),
]


@pytest.fixture
def typing(trees, monkeypatch):
    write_tree(trees, cases=CASES)

    def typing(keys, *arguments):
        monkeypatch.setattr(terminal, "is_interactive", lambda: True)
        with create_pipe_input() as pipe, create_app_session(pipe, DummyOutput()):
            pipe.send_text(keys)
            return run_cli("temper", *arguments)

    return typing


def test_each_case_takes_one_key_and_disagreements_come_first(typing, trees):
    result = typing("ruto\rrsy", "review", "fares")
    rows = read_rows(trees / "fare.validation.jsonl")
    assert [(row["expected"], row["status"]) for row in rows] == [
        ("child", "ratified"),
        ("full", "ratified"),
        ("full", "ratified"),
        ("ask", "ratified"),
        ("child", "resolved"),
        ("child", "proposed"),
    ]
    assert rows[1] == CASES[1]
    assert "FAIL" in result.stdout  # the tree does not give `ask`
    assert "temper export" not in result.stdout


def test_ctrl_c_and_json_change_nothing(typing, trees):
    (listed,) = run_json("temper", "review", "fares")["decisions"]
    assert [row["agrees"] for row in listed["cases"]] == [False] * 4 + [True]
    assert typing("y\x03", "review", "fares").exit_code == 130
    assert read_rows(trees / "fare.validation.jsonl") == CASES


def test_the_gate_takes_keys(typing, api):
    result = typing("cs", "run", "fares", "--api", api.url, "--yes")
    assert "Stopped. 12 calls made." in result.stdout
