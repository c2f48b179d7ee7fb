import pytest

from miner.text.gist import gist_of, sentences_of

TRACE = 'File "/app/main.py", line 12, in <module> run(x=1) KeyError: 42 ' * 8
LOG = "2026-05-01T10:00:01Z ERROR worker[12] job=42 failed code=7 " * 8
REBASE = "rebase this branch onto origin/main"


@pytest.mark.parametrize(
    ("phrase", "sentences"),
    [
        ("Fix the build. It broke, e.g. on CI!", ["Fix the build.", "It broke, e.g. on CI!"]),
        (f"why does this fail: {TRACE}", ["why does this fail:"]),
        (f"{TRACE} please write a ticket for it", ["please write a ticket for it"]),
        (
            "Review this ```def f(): return the plan``` and be strict",
            ["Review this", "and be strict"],
        ),
        ("帮我看看这个错误。然后写一个任务。", ["帮我看看这个错误。", "然后写一个任务。"]),
        ("यह त्रुटि ठीक कर दीजिए", ["यह त्रुटि ठीक कर दीजिए"]),
        ("{} [] 42", []),
        (f"{REBASE} {TRACE}", [REBASE]),
        (f"{REBASE} {LOG}", [REBASE]),
        (f"{LOG} {REBASE}", [REBASE]),
        (f"fix src/app.py so that it starts: {LOG}", ["fix src/app.py so that it starts:"]),
        (f"here is the log {LOG} why is v2 down?", ["here is the log", "why is v2 down?"]),
        (f"mail this to [REDACTED-EMAIL] {LOG}", ["mail this to [REDACTED-EMAIL]"]),
        ("It broke. Merge fix/a into origin/main.", ["It broke.", "Merge fix/a into origin/main."]),
        ("Then run the tests -x --lf.", ["Then run the tests -x --lf."]),
    ],
)
def test_sentences_are_verbatim_and_leave_out_what_is_pasted(phrase, sentences):
    assert sentences_of(phrase) == sentences


def test_a_long_prompt_is_reduced_to_its_first_and_last_sentences():
    middle = " ".join(f"Paragraph number {word} goes on and on." for word in "abcdefghij")
    asked = gist_of(f"Summarise this report. Keep it short. {middle} Send it to finance.")
    assert asked == "Summarise this report. Keep it short. Send it to finance."


def test_a_short_prompt_and_a_bare_paste_still_give_text_to_rank():
    assert gist_of("run x=1 --fast") == "run x=1 --fast"
    assert gist_of("0x1f " * 20_000).startswith("0x1f")


def test_a_long_run_of_unspaced_letters_before_a_symbol_does_not_hang():
    assert sentences_of(f"{'请帮我看看这个错误' * 20}=1 {LOG}") == []
