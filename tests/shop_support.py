"""A test project (a shop) whose router sends two refund phrases to `shipping`, and git helpers."""

import subprocess
from pathlib import Path

from tests.support import obs_row, obs_rows, write_log, write_skill
from trigmine import Project

KETTLE, TOASTER = "refund the order for the kettle", "refund the order of a big toaster now"
TESTS = {
    "refund": ["refund my last order", "I want my money back", "cancel the charge and repay me"],
    "shipping": ["where is my parcel", "track the delivery", "when will the package arrive"],
    "billing": ["send me the invoice", "change my payment card", "explain this fee"],
}
DESCRIPTIONS = {
    "refund": "Refunds an order, and gives money back.",
    "shipping": "Tracks a parcel and its delivery.",
    "billing": "Invoices, fees and payment cards.",
}
CASES, BASELINE = Path(".trigmine/cases.jsonl"), Path(".trigmine/baseline.json")


def write_shop_project(*more_rows):
    """Write the shop's three skills and its log in the working folder."""
    for skill, rival in (("refund", "shipping"), ("shipping", "refund"), ("billing", "refund")):
        negatives = [(phrase, rival) for phrase in TESTS[rival]]
        about = DESCRIPTIONS[skill]
        write_skill("skills", skill, description=about, positives=TESTS[skill], negatives=negatives)
    rows = [obs_row(phrase, skill) for skill, phrases in TESTS.items() for phrase in phrases]
    rows += [*obs_rows(3, KETTLE, "shipping"), *obs_rows(3, TOASTER, "shipping"), *more_rows]
    write_log("logs/log.jsonl", rows)


def fixture(skill):
    return Path("skills", skill, "acceptance/TRIGGER_TESTS.md")


def describe(skill, description):
    page = Path("skills", skill, "SKILL.md")
    page.write_text(f"---\nname: {skill}\ndescription: {description}\n---\n")


def answer(word, skill, *, write=False, **options):
    """In triage, answer that the card containing this word belongs to `skill`."""
    triage = Project().triage()
    triage.answer(next(c for c in triage.cards(50) if word in c.phrase), skill, **options)
    if write:
        triage.write()
    return triage


def git(*words):
    who = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    return subprocess.run(["git", *who, *words], capture_output=True, encoding="utf-8")


def commit():
    if not Path(".git").exists():
        git("init", "-b", "main")
    git("add", "--all")
    git("commit", "--allow-empty", "-m", "change")


def in_git(text):
    """The files with this text that git would commit, except the logs, which always have it."""
    return git("grep", "--untracked", "-lF", text, "--", ":!logs").stdout.split()


def merge_branches(theirs, ours):
    """Run each function on its own new branch, and merge them. Returns the files that conflict."""
    commit()
    for branch, change in (("theirs", theirs), ("ours", ours)):
        git("checkout", "-b", branch, "main")
        change()
        commit()
    git("merge", "-m", "merge", "theirs")
    return git("diff", "--name-only", "--diff-filter=U").stdout.split()
