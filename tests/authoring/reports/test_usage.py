"""What an agent did with each skill, and what its model was shown."""

import csv
import itertools
import json
import shutil
from pathlib import Path

import pytest

from tests.support import REPO, run_cli, run_json, write_log, write_skill
from trigmine import Project

DESCRIPTIONS = {
    "memo": "Writes internal memos and staff announcements from rough notes.",
    "rooms": "Books a meeting room in the office for a given day and time.",
    "charts": "Plots sales figures as a bar chart or a line chart.",
    "travel": "Finds flights and hotels for a business trip abroad.",
}
WHOLE = [f"- {name}: {text}" for name, text in DESCRIPTIONS.items()]
CROWDED = ["- memo: Writes internal memos and…", "- rooms", WHOLE[2]]
_numbers = itertools.count()


@pytest.fixture(autouse=True)
def catalog():
    for name, description in DESCRIPTIONS.items():
        write_skill("skills", name, description=description)


def conversation(*turns, listing=None, day=4, **fields):
    """A Claude Code transcript. A turn is a prompt, or a prompt and the skill that it loaded."""
    name, rows = f"s{next(_numbers)}", []
    for turn in turns:
        text, skill = (turn, None) if isinstance(turn, str) else turn
        if text.startswith("/"):
            rows.append(("user", f"<command-name>{text}</command-name>", {}))
            rows.append(("user", "# Instructions", {"isMeta": True}))
        else:
            rows.append(("user", text, {"promptSource": "typed"}))
        if listing and turn is turns[0]:
            listed = {"type": "skill_listing", "content": "\n".join(listing), "isInitial": True}
            rows.append(("attachment", "", {"attachment": listed}))
        if skill:
            call = {"type": "tool_use", "id": "t", "name": "Skill", "input": {"skill": skill}}
            rows.append(("assistant", [call], {}))
        rows.append(("assistant", [{"type": "text", "text": "Done."}], {}))
    return write_log(
        f"logs/{name}.jsonl",
        (
            {"type": kind, "uuid": f"{name}-{n}", "sessionId": name, **fields, **more}
            | {"timestamp": f"2026-05-{day:02}T09:00:{n:02}Z", "message": {"content": content}}
            for n, (kind, content, more) in enumerate(rows)
        ),
    )


def by_skill(key, *options):
    return {s["skill"]: s[key] for s in run_json("gaps", *options)["skills"] if s["skill"]}


def used(chosen=0, after_reply=0, by_name=0, day=4):
    last = f"2026-05-{day:02}"
    return {"chosen": chosen, "after_reply": after_reply, "by_name": by_name, "last_used": last}


def shown(whole=0, cut=0, name_only=0, absent=0):
    return {"whole": whole, "cut": cut, "name_only": name_only, "absent": absent}


def screen(*options):
    return " ".join(run_cli("gaps", *options).stdout.split())


def test_every_use_counts_once_in_its_own_way():
    first = conversation(("draft a memo", "memo"), "is a room free", ("yes", "rooms"), "/memo")
    shutil.copy(first, "logs/copy.jsonl")
    conversation("/charts", ("notes are in docs, /memo", "memo"), day=6)
    conversation(("plan a trip", "travel"), entrypoint="sdk-cli")
    assert by_skill("usage") == {
        "memo": used(chosen=1, by_name=2, day=6),
        "rooms": used(after_reply=1),
        "charts": used(by_name=1, day=6),
    }
    report = run_json("gaps")
    assert [skill["skill"] for skill in report["never_fired"]] == ["travel"]
    assert (report["agent"]["days"], report["requests"]) == (3, 2)
    assert by_skill("usage", "--until", "2026-05-05")["memo"] == used(chosen=1, by_name=1)
    assert "travel" in by_skill("usage", "--include-headless")


def test_without_a_listing_the_cost_is_not_given_as_a_fact():
    conversation(("draft a memo", "memo"))
    assert "The logs hold no listing. Listed whole, they would take" in screen()
    assert "They take" not in screen()


def test_the_report_opens_with_usage_and_names_the_unused_skills_with_their_cost():
    conversation(("draft a memo", "memo"), "what time is it", "/rooms", listing=WHOLE)
    conversation(("plan a trip", "travel"), entrypoint="sdk-cli")
    costs = len(WHOLE[3]) + 1, len(WHOLE[2]) + 1
    assert screen().startswith(
        "1 of 2 requests reached a skill skill chosen after a reply by name last used "
        "memo 1 0 0 2026-05-04 rooms 0 0 1 2026-05-04 "
        f"Never used in 1 day (2026-05-04): 2 skills travel ({costs[0]}), charts ({costs[1]}) "
        f"They take {sum(costs)} characters of the listing. "
        "Uses in headless runs are not counted."
    )
    assert "Untested trigger rate: 100%" in screen()
    assert "does not see whole" not in screen("--all")
    assert screen("--markdown").startswith("## 1 of 2 requests reached a skill")
    assert screen("memo").startswith("1 of 2 requests reached memo")


def test_without_a_listing_nothing_is_known_and_the_cost_is_computed():
    conversation(("draft a memo", "memo"))
    assert by_skill("shown") == {"memo": shown()}
    unused = {s["skill"]: s["listing_characters"] for s in run_json("gaps")["never_fired"]}
    assert unused["rooms"] == len(WHOLE[1]) + 1


def test_an_always_on_skill_is_not_called_unused():
    conversation(("draft a memo", "memo"), listing=WHOLE)
    Path("trigmine.yaml").write_text("ignore_skills: [memo]")
    assert "memo" not in screen("--all").partition("No misroute")[0]


def test_conversations_are_counted_by_what_their_listing_held():
    conversation("hello there", "what time is it", listing=WHOLE, day=1)
    shutil.copy(conversation("good morning", listing=CROWDED, day=2), "logs/copy.jsonl")
    conversation("good evening", listing=CROWDED, day=3)
    conversation("no listing here")
    assert by_skill("shown") == {
        "memo": shown(whole=1, cut=2),
        "rooms": shown(whole=1, name_only=2),
        "charts": shown(whole=3),
        "travel": shown(whole=1, absent=2),
    }
    said = screen("--all")
    assert 'memo cut in 2 of 3 conversations, to "Writes internal memos and…"' in said
    assert "raise `skillListingBudgetFraction` in settings.json, or turn off the 3 unused" in said
    rows = {
        row["skill"]: row for row in csv.DictReader(run_cli("gaps", "--csv").stdout.splitlines())
    }
    assert rows["rooms"]["shown_name_only"] == "2"

    conversation("after raising the budget", listing=WHOLE, day=5)
    assert "skillListingBudgetFraction" not in screen("--all")


def test_a_listing_is_masked():
    conversation("hello there", listing=["- memo: Mails dana.quist@example.org a…"])
    assert "dana.quist" not in screen("--all") + screen("--json")


def test_codex_cuts_without_a_mark():
    entries = {**DESCRIPTIONS, "memo": "Writes internal memos and st", "rooms": ""}
    lines = [f"- {name}: {text} (file: r0/{name}/SKILL.md)" for name, text in entries.items()]
    text = "<skills_instructions>\n### Available skills\n{}\n</skills_instructions>"
    block = text.format("\n".join(line.replace(":  (", ": (") for line in lines))
    message = {"type": "message", "role": "developer"}
    message["content"] = [{"type": "input_text", "text": block}]
    rows = [
        {"type": "session_meta", "payload": {"id": "s", "source": "cli"}},
        {"type": "response_item", "payload": message},
        {"type": "event_msg", "payload": {"type": "user_message", "message": "hello there"}},
    ]
    write_log("logs/rollout.jsonl", rows)
    # A sentence that was added since is no sign that the old description was cut.
    write_skill("skills", "charts", description=f"{DESCRIPTIONS['charts']} Also pies.")
    assert by_skill("shown") == {
        "memo": shown(cut=1),
        "rooms": shown(name_only=1),
        "charts": shown(whole=1),
        "travel": shown(whole=1),
    }
    assert "skills.max_context_tokens" in screen()


MISSES = {
    "memo": "write internal memos and staff announcements from my rough notes",
    "rooms": "book a meeting room in the office for a day",
    "charts": "plot the sales figures as a bar chart",
    "travel": "find flights and hotels for my business trip",
}


def other_requests():
    verbs = ("fix", "rename", "explain", "delete", "profile", "document", "revert", "lint")
    nouns = ("parser", "webhook handler", "login form", "retry queue")
    conversation(*(f"{verb} that {noun}" for verb, noun in zip(verbs * 2, nouns * 4, strict=True)))


def test_a_missed_requests_card_gives_its_cause():
    other_requests()
    conversation(*MISSES.values(), listing=CROWDED)
    causes = {card["phrase"]: card["cause"] for card in run_json("triage")["cards"]}
    assert {s: (causes[text]["shown"], causes[text]["text"]) for s, text in MISSES.items()} == {
        "memo": ("cut", "Writes internal memos and…"),
        "rooms": ("name_only", None),
        "charts": ("whole", None),
        "travel": ("absent", None),
    }
    for skill, words in {"memo": "cut", "rooms": "name only", "travel": "not listed"}.items():
        assert f"cause: {words}." in run_cli("suggest", skill).stdout
    assert "cause: seen and passed over." in run_cli("triage").stdout


def test_a_request_for_a_loaded_skill_is_no_error_and_no_move():
    conversation(("draft a memo", "memo"), MISSES["memo"])
    conversation(MISSES["rooms"])
    belongs = {"draft a memo": "memo", MISSES["memo"]: "memo", MISSES["rooms"]: "rooms"}
    sample = Project().accuracy()
    while card := sample.next():
        sample.answer(card, belongs[card.phrase])
    assert run_json("accuracy")["error_rate"] == pytest.approx(1 / 3)
    moved = Project().impact(router=belongs.get).moved
    assert [move.phrase for move in moved] == [MISSES["rooms"]]


def test_a_button_in_a_table_is_a_use_by_name_and_the_report_opens_as_before():
    write_log("logs/a.csv", ["query,skill,day", "/rooms,rooms,2026-05-04", "hi,memo,2026-05-06"])
    assert by_skill("usage") == {"memo": used(chosen=1, day=6), "rooms": used(by_name=1)}
    assert screen().startswith("Untested trigger rate")


@pytest.mark.parametrize(
    "name", sorted(p.name for p in (REPO / "sample_logs/transcripts").iterdir())
)
def test_every_agents_sample_has_the_same_usage(name):
    usage = by_skill("usage", "--logs", REPO / "sample_logs/transcripts" / name)
    counts = {skill: (one["chosen"], one["by_name"]) for skill, one in usage.items()}
    assert counts == {"task-author": (2, 1), "task-audit": (1, 0), "release-notes-author": (1, 0)}


def test_the_demos_transcripts_show_usage_and_a_cut_description(samples):
    result = run_cli("gaps", "--logs", "transcripts")
    assert "after a reply" in result.stdout
    assert "No misroute is confirmed yet" in result.stdout
    assert "cut in 11 of 14 conversations" in result.stdout
    assert len(result.stdout.splitlines()) <= 25
    assert json.loads(run_cli("gaps", "--logs", "transcripts", "--json").stdout)["requests"] == 96
