import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from authoring.fixtures.document import parse_fixture
from authoring.fixtures.errors import FixtureError
from authoring.fixtures.plain import PlainRow, read_plain
from authoring.lint.repair import repair
from tests.support import SHARED

PATH = Path("TRIGGER_TESTS.md")
TOP = "---\nskill_id: plan\nmin_confidence: 0.7\n---\n\n"
POSITIVE = "## Positive triggers (MUST route here)"
NEGATIVE = "## Negative triggers (MUST NOT route here)"
CATALOG = SHARED / "data" / "cyberos-skills"


def fixture(positives='- "Plan it"', negatives='- "Audit it" → audit', rest=""):
    return f"{TOP}{POSITIVE}\n\n{positives}\n\n{NEGATIVE}\n\n{negatives}\n{rest}"


def notes(*texts):
    return "\n## Authoring notes\n\n" + "".join(f"- {text}\n" for text in texts)


def rows(text):
    entries = parse_fixture(text, PATH).entries
    return [PlainRow(e.phrase, e.is_positive, e.target or e.prose_target) for e in entries]


def mended(text):
    once = repair(text, PATH)
    assert repair(once, PATH) == once
    assert rows(once) == rows(text.replace("\t", "  "))
    return once


@pytest.mark.parametrize(
    "text",
    [
        fixture(),
        fixture().replace("\n", "\r\n"),
        fixture().rstrip(),
        fixture("- Plan it  ", '- "Audit it"'),
        fixture(rest=notes("One\n  wrapped\n  - nested")),
        fixture('- "Plan it" → audit'),
        fixture(negatives='- "Audit it" ? audit'),
        fixture(negatives='- "Audit it" →'),
        fixture(negatives='- "Audit it" → ask a person first'),
    ],
)
def test_clean_files_and_what_needs_a_person_are_left_alone(text):
    assert repair(text, PATH) == text


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + fixture(),
        "\n\n" + fixture().replace("---\n", "---  \n"),
        re.sub(r"(?m)^(?!- |$)", " " * 8, fixture()),
        re.sub(r"(?m)^(?!$)", "\t", fixture()),
        fixture().replace(POSITIVE, "### Must trigger").replace(NEGATIVE, "# negatives:"),
        fixture("1. “Plan it”", "* 'Audit it' -> `audit`"),
        fixture('- "Plan\n  it"', '- "Audit it"\n  => audit'),
    ],
)
def test_layouts_become_the_plain_one(text):
    assert mended(text) == fixture()


def test_comments_and_versions_move_to_the_notes():
    text = fixture('- "Plan it" (common)', '- "Audit it" → audit@1.0  # sibling')
    assert mended(text) == fixture(
        rest=notes(
            'On "Plan it": (common)',
            'On "Audit it": # sibling',
            'On "Audit it": the target was written as audit@1.0',
        )
    )


def test_line_endings_and_existing_notes_are_kept():
    note = '"Plan it" — source: guide'
    text = fixture('- "Plan it" # top', rest=notes(note)).replace("\n", "\r\n").rstrip()
    expected = fixture(rest=notes(note, 'On "Plan it": # top'))
    assert mended(text) == expected.replace("\n", "\r\n").rstrip()


def test_alternatives_get_a_line_each():
    text = fixture(negatives='- "a" / "b" -> audit')
    assert mended(text) == fixture(negatives='- "a" → audit\n- "b" → audit')


def test_a_heading_keeps_its_own_words():
    text = fixture().replace(POSITIVE, "## Must trigger in French")
    assert f"{POSITIVE} — Must trigger in French\n" in mended(text)


def test_no_frontmatter_is_invented():
    assert mended('## Must trigger\n* "a"\n') == f'{POSITIVE}\n- "a"\n'


@pytest.mark.parametrize(
    "text", ["Only prose\n", "---\nskill_id: a\n", fixture('```\n- "Plan it"')]
)
def test_an_unreadable_file_is_refused(text):
    with pytest.raises(FixtureError, match=PATH.name):
        repair(text, PATH)


@pytest.mark.skipif(not CATALOG.is_dir(), reason="the real catalog is absent")
def test_every_real_fixture():
    paths = sorted(CATALOG.rglob(PATH.name))
    assert paths
    for path in paths:
        text = path.read_bytes().decode()
        after = mended(text)
        top = "" if parse_fixture(text, path).block else "---\n---\n"
        assert read_plain(top + after, path) == rows(text), path
        assert set(re.findall(r"\w+", text)) - set(re.findall(r"\w+", after)) <= {
            "Must",
            "trigger",
            "not",
        }
        assert not re.search(r"(?m)^[ \t]+(#|---|skill_id)", after), path


WORDS = ["plan", "kế hoạch", "计划", "#7", "(v2)", "it's", "a→b", "x->y", 'the "big" one', "/go"]
ASIDES = ["", '<!--\n- "old"\n-->', "```\n## Negative\n- x\n```", "- - -", "Prose.", "#### More"]


@st.composite
def untidy_fixtures(draw):
    def pick(*options):
        return draw(st.sampled_from(options))

    indent, hashes = pick("", "  ", " " * 8, "\t"), pick("#", "##", "###")
    lines = [indent + line for line in TOP.splitlines()]
    expected, comments = [], []
    for is_positive in (True, False):
        titles = ("Positive", "Must trigger") if is_positive else ("negatives", "Should not route")
        lines.append(f"{indent}{hashes} {pick(*titles)}")
        margin = pick("", indent)
        for _ in range(pick(1, 2, 3)):
            words = draw(st.lists(st.sampled_from(WORDS), min_size=1, max_size=3))
            target = None if is_positive else pick("audit", None)
            expected.append(PlainRow(" ".join(["Do", *words]), is_positive, target))
            phrase = pick(" ", f"\n{margin}   ").join(["Do", *words])
            arrow = "" if is_positive else f" {pick('→', '->', '=>')} {target or 'none'}"
            comments.append(pick("", f"(why {len(lines)})", f"<!-- why {len(lines)} -->"))
            lines.append(f'{margin}{pick("-", "*", "1.")} "{phrase}"{arrow} {comments[-1]}')
            lines += [margin + line for line in pick(*ASIDES).splitlines()]
    lines += pick([], [f"{indent}{hashes} {pick('Other', 'Authoring notes')}", "- a remark"])
    text = pick("", "\ufeff", "\n") + "\n".join(lines) + pick("", "\n")
    return text.replace("\n", pick("\n", "\r\n")), expected, comments


@settings(derandomize=True, deadline=None, max_examples=200, database=None)
@given(untidy_fixtures())
def test_any_layout_reads_plainly_afterwards(case):
    text, expected, comments = case
    after = mended(text)
    assert read_plain(after, PATH) == expected
    assert all(comment in after for comment in comments)
