import csv
import io
import json
import re
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from prometheus_client.parser import text_string_to_metric_families

from authoring.wording import percent
from authoring.workspace import Workspace
from tests.support import obs_row, obs_rows, run_cli, run_json, write_log, write_skill
from tests.traffic_support import column
from trigmine import Project

FORMS = [[], ["--json"], ["--markdown"], ["--csv"], ["--prometheus"]]
FORMS += [["--all", *form] for form in FORMS[:3]]
AWKWARD = [
    "a | b \\| c \\\\| d",
    "`tick`` @octocat #12 ![x](y) [link](z) <img src=x> ```",
    '=HYPERLINK("x");+cmd',
    "-minus\n# heading \x1b[2J \\",
    "@sum &amp; **bold** www.example.com",
]


@pytest.fixture
def awkward():
    write_skill("skills", "idle", positives=["Never typed <b>@here</b>"])
    close_call = {"confidence": 0.6, "runners_up": [("idle", 0.55)]}
    rows = [
        obs_row(text, f"{text.replace('@', '+')} {n}", **close_call)
        for n, text in enumerate(AWKWARD)
    ]
    write_log("logs/obs.jsonl", [*rows, *({**row, "request_id": None} for row in rows)])


def samples_of(*args):
    families = text_string_to_metric_families(run_cli("gaps", "--prometheus", *args).stdout)
    return {(s.name, s.labels.get("skill")): s.value for f in families for s in f.samples}


def test_markdown_keeps_untrusted_text_inside_code_spans(awkward):
    Path("old.json").write_text(json.dumps(run_json("gaps", "--since", "2030-01-01")))
    text = run_cli("gaps", "--markdown", "--all", "--baseline", "old.json").stdout
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(text)
    parts = [child for token in tokens for child in token.children or ()]
    assert {part.type for part in parts} == {"text", "code_inline"}
    assert not re.search("[@#|`]|www", "".join(p.content for p in parts if p.type == "text"))
    spans = {part.content for part in parts if part.type == "code_inline"}
    gaps = [gap["phrase"] for route in run_json("gaps")["skills"] for gap in route["gaps"]]
    assert len(gaps) == len(AWKWARD)
    assert {f'"{gap}"' for gap in gaps if gap.isprintable()} <= spans


def test_csv_has_a_row_for_each_skill_and_no_formula(awkward):
    text = run_cli("gaps", "--csv").stdout
    rows = list(csv.DictReader(io.StringIO(text)))
    assert [row["requests"] for row in rows] == ["2"] * len(AWKWARD) + ["0"]
    assert (rows[-1]["skill"], rows[-1]["untested_trigger_rate"]) == ("idle", "")
    assert "'=HYPERLINK(\"x\");'+cmd" in [row["largest_gap"] for row in rows]
    for delimiter in ",;":
        cells = [cell for row in csv.reader(io.StringIO(text), delimiter=delimiter) for cell in row]
        assert not [cell for cell in cells if cell.startswith(tuple("=+-@"))]


def test_prometheus_labels_survive_and_no_data_has_no_sample(awkward):
    samples = samples_of()
    assert samples["untested_trigger_rate", f"{AWKWARD[0]} 0"] == 1
    assert samples["trigger_requests", f"{AWKWARD[2]} 2"] == 2
    assert samples["overall_trigger_requests", None] == 2 * len(AWKWARD)
    assert ("untested_trigger_rate", "idle") not in samples
    assert samples_of("idle") == {
        ("trigger_requests", "idle"): 0,
        ("untested_trigger_requests", "idle"): 0,
    }


@pytest.mark.parametrize("form", FORMS)
def test_no_format_holds_a_terminal_escape_or_fails_without_data(awkward, form):
    assert "\x1b" not in run_cli("gaps", *form).stdout
    empty = run_cli("gaps", *form, "--since", "2030-01-01")
    assert empty.exit_code == 0
    assert "%" not in empty.stdout


def test_the_formats_agree_on_the_samples(samples):
    rates = {
        r["skill"] or "(no route)": r["untested_trigger_rate"] for r in run_json("gaps")["skills"]
    }
    rows = csv.DictReader(io.StringIO(run_cli("gaps", "--csv").stdout))
    assert {row["skill"]: float(row["untested_trigger_rate"]) for row in rows} == rates
    assert {
        s: v for (name, s), v in samples_of().items() if name == "untested_trigger_rate"
    } == rates


def test_no_phrases_hides_phrases_in_every_format(samples):
    workspace = Workspace()
    phrases = {
        *column(workspace.traffic(), "phrase"),
        *(row.phrase for row in workspace.catalog.expectations()),
    }
    phrases = {phrase for phrase in phrases if " " in phrase}  # the report itself may use a word

    def leaked(*options):
        text = "".join(run_cli("gaps", *form, *options).stdout for form in FORMS)
        text += run_cli("gaps", "task-author", *options).stdout
        assert run_cli("gaps", "--html", "page.html", *options).exit_code == 0
        text += Path("page.html").read_text(encoding="utf-8")
        return {phrase for phrase in phrases if phrase in text}

    assert len(leaked()) > 50
    assert leaked("--no-phrases") == set()
    assert run_json("gaps", "--no-phrases")["untested"] == run_json("gaps")["untested"]


def test_html_is_written_with_another_format_and_a_failed_gate_without_changing_stdout():
    write_skill("skills", "task-author")
    write_log("logs/obs.jsonl", obs_rows(2, "Plan the sprint"))
    result = run_cli("gaps", "--json", "--html", "out/page.html", "--fail-over", "0")
    assert (result.exit_code, json.loads(result.stdout)) == (1, run_json("gaps"))
    assert "Plan the sprint" in Path("out/page.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("form", ["--all", "--markdown"])
def test_the_error_rate_comes_with_the_in_skill_accuracy_and_its_interval(form):
    write_skill("skills", "task-author")
    routes = {"Plan": "task-author", "Split it": "task-author", "Write tasks": None}
    for day, belongs in (("04", None), ("11", "task-author")):
        time = f"2026-05-{day}T09:00:00"
        write_log("logs/obs.jsonl", [obs_row(*row, time=time) for row in routes.items()])
        sample = Project().accuracy()
        while card := sample.next():
            sample.answer(card, belongs)
    latest = run_json("gaps")["accuracy"][-1]
    interval = f"({percent(latest['in_skill_low'])} to {percent(latest['in_skill_high'])})"
    text = run_cli("gaps", form).stdout
    assert f"belong to a skill, 66.7% reached it {interval}." in text
    assert f"66.7% {interval}" in text


def test_the_default_report_fits_one_screen_with_an_error_rate_and_its_trend(samples):
    for window in ({"until": "2026-W20"}, {"since": "2026-W21"}):
        sample = Project(**window).accuracy(size=5)
        while card := sample.next():
            sample.answer(card, "task-author")
    text = run_cli("gaps").stdout
    assert "before:" in text
    assert len(text.splitlines()) <= 24
