import gzip
import json
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import pytest

from miner.database import connect
from miner.logs.discover import LogFile
from miner.logs.json_lines import parse_object
from miner.logs.times import nanoseconds
from miner.query import ReadOptions
from miner.store.cache import Cache
from miner.store.ingester import Ingester
from tests.support import REPO, obs_row, run_cli, run_json, zstd_packed

SAMPLES = REPO / "sample_logs"
CSV = "query,skill\ncafé “menu”,a\nrésumé,b\n"
LINES = '{"query":"café “menu”","skill":"a"}\n{"query":"résumé","skill":"b"}\n'
ROWS = [json.loads(line) for line in LINES.splitlines()]
EXPECTED = [("café “menu”", "a"), ("résumé", "b")]


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    return connect(tmp_path_factory.mktemp("spill"))


@pytest.fixture
def read(db):
    return partial(_read, db)


def _read(db, data, columns="phrase, routes", name="log[1]", **mapping):
    path = Path(name).absolute()
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    logs = [LogFile.at(path)]
    cache = Cache(logs)
    (log,) = Ingester(db, cache, ReadOptions(tuple(mapping.items()))).ingest(logs)
    files = [str(segment.file.path) for segment in log.segments]
    query = f"SELECT {columns} FROM read_parquet(?) WHERE reason IS NULL"
    return log, db.execute(query, [files]).fetchall() if files else []


def with_column(name, cells):
    return f"query;skill;{name}\n" + "".join(f"q;a;{cell}\n" for cell in cells)


SAVED = {
    "bom and crlf": CSV.replace("\n", "\r\n").encode("utf-8-sig"),
    "mixed ends": CSV.replace("\n", "\r\n", 1),
    "cr": LINES.replace("\n", "\r"),
    "bom inside": LINES.replace("\n{", "\n\ufeff{"),
    "utf-16": CSV.replace(",", "\t").encode("utf-16"),
    "utf-16 unmarked": LINES.encode("utf-16-be"),
    "title": "sep=;\nReport, May;\n\n" + CSV.replace(",", ";") + ";\n\n",
    "case": LINES.replace("query", "Query", 1).replace("skill", "Predicted Intent"),
    "array": json.dumps(ROWS, indent=2),
    "envelope": json.dumps({"total": 2, "data": ROWS}),
    "pretty": "".join(json.dumps(row, indent=1) for row in ROWS),
    "gzip": gzip.compress(CSV.encode()),
    "zstd frames": zstd_packed(LINES.encode()[:20]) + zstd_packed(LINES.encode()[20:]),
    "obs array": json.dumps([obs_row(*row) for row in EXPECTED]),
    "obs pretty": "\n".join(json.dumps(obs_row(*row), indent=2) for row in EXPECTED),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, way):
    log, rows = read(SAVED[way], "phrase, routes[1]")
    assert (rows, log.problem, log.left_out) == (EXPECTED, None, {})


def test_a_code_page_is_refused_even_if_non_ascii_text_comes_late(read):
    log, rows = read(('{"query":"plain","skill":"a"}\n' * 10_000 + LINES).encode("cp1252"))
    assert (rows, log.is_incomplete) == ([], True)
    assert "--encoding" in log.problem


@pytest.mark.parametrize(
    ("data", "line"),
    [
        (LINES.encode() + b'\n{"query":"\xff","skill":"a"}\n', 4),
        (LINES + '{"query":"half', 3),
        (CSV.encode() + b"b\xffd,a\n", 4),
        (CSV.encode() + "é è à ù ç ô î,a\n".encode("cp1252"), 4),
        (LINES.encode() + '{"query":"é'.encode()[:-1], 3),
        ((CSV + "b\ud83dd,a\n").encode("utf-16", "surrogatepass"), 4),
        (CSV.replace("\nr", "\n\none,too,many\nr"), 4),
        ("Title\n" + CSV + "few\n", 5),
    ],
)
def test_only_the_broken_line_is_left_out(read, data, line):
    log, rows = read(data)
    assert (rows, log.left_out, log.first_bad_line) == (EXPECTED, {"broken_line": 1}, line)


def test_a_lone_surrogate_is_replaced(read):
    line = r'{"query":"\\ud83d \ud83d\ude00 \ud83d","skill":"a"}'
    assert read(line)[1][0][0] == parse_object(line)["query"] == "\\ud83d 😀 \ufffd"


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (zstd_packed(LINES.encode())[:-6], "cut off"),
        (zstd_packed(LINES.encode())[:-1] + b"?", "damaged"),
        (gzip.compress(CSV.encode())[:-4], "cut off"),
        (json.dumps(ROWS)[:-9], "cut off"),
        (b"PAR1 and no more", "cut off"),
        ("// saved\n" + json.dumps(ROWS, indent=1), "JSON starts on line 2"),
        (gzip.compress(bytes(257) + b"ustar"), "a tar archive"),
        ("foo,bar\n1,2\n", "columns are bar, foo"),
        ("text,route,predicted\nq,a,b\n", "route or predicted. Choose, for example with --map"),
        ('query,skill\n"open,a\nnext,b\nlast,c\n', "quote on line 2"),
    ],
)
def test_the_problem_with_a_file_is_reported(read, data, message):
    assert message in read(data)[0].problem


def test_a_mention_of_obs_does_not_make_a_file_an_obs_log(read):
    row = {"query": '"kind": "cuo.routing_decision"', "skill": "cuo.x", "raw": obs_row("q")}
    assert read(json.dumps(row))[0].format == "jsonl"


def test_a_map_follows_paths_and_says_when_it_does_not_fit(read):
    nested = '{"in":{"text":"q"},"out":[{"name":"a"},{"name":"b"}]}'
    assert read(nested, phrase="in.text", route="out")[1] == [("q", "a\x1fb")]
    log, rows = read(LINES, phrase="in.text")
    assert rows == EXPECTED
    assert "no column for --map phrase=in.text" in log.problem


def test_parquet_lists_blobs_and_times(db, read):
    db.execute("""COPY (SELECT 'q'::BLOB AS Prompt, ['a', 'b'] AS skills, 7 AS count,
        TIMESTAMPTZ '1970-01-02 01:00:00+01' AS ts) TO 'made' (FORMAT parquet)""")
    rows = read(Path("made").read_bytes(), "phrase, routes, weight, time")[1]
    assert rows == [("q", "a\x1fb", 7, 86_400 * 10**9)]


def test_a_field_may_first_appear_late(read):
    data = '{"query":"q"}\n' * 50_000 + '{"query":"q","skill":"a","score":0.5}\n'
    assert read(data, "count(*), max(routes), max(confidence)")[1] == [(50_001, "a", 0.5)]


@pytest.mark.parametrize(
    ("cells", "values", "warning"),
    [
        (["87%", "0,87", "87,5 %", "", "N/A"], [0.87, 0.87, 0.875, None, None], None),
        (["８７", "1", "100"], [0.87, 0.01, 1], None),
        (["0.5", "0.9", "7", "high"], [0.5, 0.9, None, None], "in 2 rows, the confidence"),
    ],
)
def test_confidence(read, cells, values, warning):
    log, rows = read(with_column("score", cells), "confidence")
    assert [value for (value,) in rows] == values
    assert warning in log.problem if warning else not log.problem


def test_totals_and_repeated_headers_are_not_requests(read):
    log, rows = read(CSV + "query,skill\nTotal,\n")
    assert (rows, log.left_out) == (EXPECTED, {"repeated_header": 1, "total_row": 1})


def test_deep_nesting_and_an_overlong_row(read):
    deep = '{"query":"q","skill":"a","x":' + "[" * 10_000 + "]" * 10_000 + "}\n"
    assert read(LINES + deep)[1] == [*EXPECTED, ("q", "a")]
    assert "line 4 is over the limit" in read(CSV + "x" * 5 * 2**20 + ",a\nlast,a\n")[0].problem


def test_an_open_quote_cannot_swallow_rows_of_a_large_file(read):
    data = CSV + '"open,a\n' + ("x" * 2000 + ",a\n") * 10_000
    assert "quote on line 4" in read(data)[0].problem


def test_counts(read):
    log, rows = read(with_column("count", ["3", "2.0", "1,200", "0", "2.5", "-1", "x"]), "weight")
    assert (rows, log.left_out) == ([(3,), (2,), (1200,)], {"bad_count": 3, "zero_count": 1})


def test_one_time_in_many_formats(read):
    seconds = int(datetime(2026, 5, 14, 15, tzinfo=UTC).timestamp())
    cells = [seconds * 1000**power for power in range(4)] + [
        *("2026-05-14T22:00:00+07:00", "2026-05-14 15:00:00 UTC", "2026/05/14 15:00", "46156.625"),
        *("5/14/2026 3:00 PM", "14.05.2026 15:00", "Thu, 14 May 2026 17:00:00 +0200"),
        *("May 14, 2026 3:00:00 pm", "14-May-26 15:00", "Thu May 14 15:00:00 UTC 2026"),
        *("2026-05-14 17:00:00 Europe/Paris", "20260514T150000Z", "2026-05-14 15:00:00,000"),
    ]
    rows = read(with_column("time", cells), "time")[1]
    assert dict(zip(cells, rows, strict=True)) == dict.fromkeys(cells, (seconds * 10**9,))


def test_day_and_month_are_not_guessed(read):
    log, rows = read(with_column("date", ["04/05/2026", "soon"]), "time")
    assert rows == [(None,), (None,)]
    assert "in 1 row, the date could be day/month" in log.problem
    assert "in 1 row, the time could not be read" in log.problem
    rows = read(with_column("date", ["04/05/2026", "13/05/2026"]), "month(make_timestamp_ns(time))")
    assert rows[1] == [(5,), (5,)]


@pytest.mark.parametrize(("column", "distinct"), [("id", 2), ("request_id", 1)])
def test_a_column_named_id_is_unique_only_within_its_file(read, column, distinct):
    ids = {read(with_column(column, [1]), "id", name)[1][0] for name in ("one", "two")}
    assert len(ids) == distinct


@pytest.mark.parametrize(
    ("first", "added", "segments"),
    [
        (LINES, '{"query":"no route"}\n{broken\n', 2),
        (LINES + '{"query":"ha', 'lf","skill":"a"}\n', 2),
        (LINES, '{"query":"q","skill":"a","score":0.5}\n', 1),
        ("Title\r\n" + CSV, '"two\nlines",c\r\n', 2),
        (CSV + "half,", "c\n", 1),
        (with_column("score", [1]), "q;a;80\nq;a;90\n", 1),
        (with_column("score", [80, 90, "x"]), "q;a;1\nq;a;y\n", 2),
        (with_column("date", ["04/05/2026"]), "q;a;13/05/2026\n", 1),
    ],
)
def test_appended_rows_read_like_a_fresh_file(read, first, added, segments):
    read(first)
    (grown, rows), (fresh, expected) = (read(first + added, "*", n) for n in ("log[1]", "fresh"))
    assert (rows, len(grown.segments)) == (expected, segments)
    for fact in ("problem", "left_out", "first_bad_line", "mapping"):
        assert getattr(grown, fact) == getattr(fresh, fact)


@pytest.mark.parametrize("sample", sorted((SAMPLES / "tables").iterdir()), ids=lambda p: p.name)
def test_suggest_works_from_each_sample(sample):
    found = run_json("suggest", "task-author", "--skills", SAMPLES / "skills", "--logs", sample)
    (skill,) = found["skills"]
    phrases = [one["phrase"] for queue in skill["candidates"].values() for one in queue]
    assert "split the checkout epic into tickets" in phrases


def test_a_file_with_nothing_recognised_is_an_error():
    Path("log.csv").write_text("foo,bar\n1,2\n")
    result = run_cli("logs", "--logs", "log.csv", "--skills", SAMPLES / "skills")
    assert result.exit_code == 2
    assert "bar, foo" in " ".join(result.stderr.split())


def test_a_tsv_without_quoting_keeps_its_rows_and_quotes(read):
    phrases = ['"open quote', "plain", 'a screen of 5"', '"go" means go']
    data = "query\tskill\n" + "".join(f"{phrase}\ta\n" for phrase in [*phrases, '"a ""b"""'])
    assert read(data, "phrase")[1] == [(phrase,) for phrase in [*phrases, 'a "b"']]


def test_a_quoted_tsv_cell_may_hold_tabs_and_line_breaks(read):
    data = 'skill\tquery\na\t"two\nlines"\nb\t"a\ttab"\n'
    assert read(data)[1] == [("two\nlines", "a"), ("a\ttab", "b")]
    assert read('skill\tquery\na\t"two\nlines"')[1] == [("two\nlines", "a")]


def test_braces_on_a_line_of_a_cell_do_not_make_it_json(read):
    assert read('query,skill\n"fix\n{}\nplease",a\n')[1] == [("fix\n{}\nplease", "a")]


def test_a_date_and_a_time_in_two_columns(read):
    log, rows = read("query,skill,Date,Time\nq,a,14/05/2026,3:00 PM\n", "time")
    assert rows == [(datetime(2026, 5, 14, 15, tzinfo=UTC).timestamp() * 10**9,)]
    assert log.problem is None


def test_a_mapped_name_matches_however_its_accents_are_stored(read):
    assert read("Re\u0301ponse,query\na,q\n", route="r\u00e9ponse")[1] == [("q", "a")]


def test_a_missing_header_does_not_show_what_people_typed(read):
    problem = read("refund CUST-004211,please write to the Globex board,billing\n")[0].problem
    assert "Its columns are billing and 2 more." in problem


def test_events_and_tables_read_a_time_alike(read):
    cells = [1_780_000_000 * 1000**power for power in range(4)]
    cells += ["1780000000.25", "2026-05-28T22:26:40.123456+02:00", "2026-05-28", "12", "soon"]
    rows = read(with_column("time", cells), "time")[1]
    assert rows == [(nanoseconds(cell),) for cell in cells]
    assert set(rows[:4]) == {(1_780_000_000 * 10**9,)}


@pytest.mark.parametrize(
    ("fault", "options", "routes", "left_out"),
    [
        (
            "bot-replies-as-requests",
            "--map route=parse_data.intent.name --no-route nlu_fallback",
            {"memo": 1, None: 1},
            {"not_from_user": 2, "other_kind": 2},
        ),
        ("slash-payload-as-request", "", {"memo": 1}, {"invoked_by_name": 2}),
        ("gold-label-taken-as-route", "", {"rooms": 1, "nlu_fallback": 1}, {}),
        ("route-object-shown-as-json", "", {"memo": 1, None: 1}, {}),
    ],
)
def test_tables_that_were_misread(fault, options, routes, left_out, monkeypatch):
    monkeypatch.chdir(REPO / "tests/data/faults" / fault)
    report = run_json("gaps", *options.split())
    assert {s["skill"]: s["requests"] for s in report["skills"] if s["requests"]} == routes
    assert report["left_out"] == left_out


@pytest.mark.parametrize(
    ("column", "cells", "kept"),
    [
        ("Role", ["User", "Assistant", ""], 2),
        ("direction", ["inbound", "outbound", "outbound"], 1),
        ("type", ["agent", "tool", "workflow"], 3),
    ],
)
def test_a_speaker_column_leaves_out_bot_replies(read, column, cells, kept):
    log, rows = read(with_column(column, cells))
    assert (len(rows), log.left_out["not_from_user"]) == (kept, 3 - kept)


def test_a_payload_is_left_out_and_a_path_is_not(read):
    payloads = ['/memo{"to": "board"}', "/restart", "/SetSlots(to=board)", "/memo for the board"]
    typed = ["/etc/hosts is wrong", "/notes.txt", "/tmp is full"]
    log, rows = read(
        "".join(json.dumps({"text": t, "intent": "memo"}) + "\n" for t in payloads + typed)
    )
    assert ([phrase for phrase, _ in rows], log.left_out) == (typed, {"invoked_by_name": 4})


@pytest.mark.parametrize("names", ["label,y_pred", "intent,Detected Intent", "skill,predicted"])
def test_a_prediction_wins_over_a_true_label(read, names):
    assert read(f"text,{names}\nq,true,chosen\n")[1] == [("q", "chosen")]


def test_an_ambiguous_prediction_column_asks_for_a_map(read):
    log, _ = read("text,label,bert_prediction\nq,a,b\n")
    assert "could be label or bert_prediction" in log.problem


def test_a_route_object_without_a_name_is_no_route(read):
    cells = ["{'name': None, 'score': 0.25}", '{"id": null}', '[{"intent": "a"}, {"intent": null}]']
    cells.append('{"id": null, "score": 0.1}')
    _, rows = read("query|route\n" + "".join(f"q|{cell}\n" for cell in cells), "routes, confidence")
    assert rows == [("", 0.25), ("", None), ("a", None), ("", 0.1)]
