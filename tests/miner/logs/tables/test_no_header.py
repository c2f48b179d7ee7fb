from pathlib import Path

import pytest

from tests.support import write_log, write_skill
from trigmine import Project


def requests(**mapping):
    write_skill("skills", "memo")
    table = Project(map=mapping).requests()
    return sorted(zip(table.phrase, table.route, strict=True))


@pytest.mark.parametrize("delimiter", ["\t", ";", "|"])
def test_columns_are_numbered_whatever_the_delimiter(delimiter):
    rows = [("memo", "hello, all", "7", "8"), ("memo", "one, two", "1", "2")]
    write_log("logs/a.txt", map(delimiter.join, rows))
    assert requests(phrase="2", route="1") == [("hello, all", "memo"), ("one, two", "memo")]


def test_appended_rows_and_a_file_with_a_header_are_read_too():
    write_log("logs/a.tsv", ["first\tmemo", "second\tmemo"])
    write_log("logs/b.csv", ["skill,query", "memo,third"])
    assert len(requests(phrase="1", route="2")) == 3
    with Path("logs/a.tsv").open("a") as log:
        log.write("a; b\tmemo\n")
    assert [phrase for phrase, _ in requests(phrase="1", route="2")] == [
        "a; b",
        "first",
        "second",
        "third",
    ]
