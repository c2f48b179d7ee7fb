import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from miner.text.keys import key_of
from miner.text.similar import Similarity

SKILLS = ["task-author", "task-audit", "prd-author", "cfo-brief", "cto-brief", "task-to-tech-spec"]
SIMILARITY = Similarity(0.8, SKILLS)


def similar(first, second):
    forward = SIMILARITY.similar(key_of(first), key_of(second))
    assert forward == SIMILARITY.similar(key_of(second), key_of(first))
    return forward


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Draft the plan for the launch", "Darft the plan for teh launch"),
        ("Draft the plan for the launch", "Draftthe plan for the lanch"),
        ("Draft the plan for the spring launch", "please draft the plan for the spring launch"),
        ("Write a task for the login bug", "Write a taks for the logon bug"),
        ("Write the task for the login bug", "Write the tasks for a login bug"),
        ("do not close the old tickets", "don't close the old tickets"),
        ("Tạo task cho lỗi đăng nhập", "tao task cho loi dang nhap nhe"),
        ("请帮我把这份文档拆分成任务", "请帮我把那份文件拆分成任务"),
        ("abcde fghi", "abcde fgxy"),  # exactly at the threshold
    ],
)
def test_slips_and_small_words_are_similar(first, second):
    assert similar(first, second)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Draft the plan for the spring launch", "Audit the plan for the spring launch"),
        ("please open the plan for the launch", "please drop the plan for the launch"),
        ("install the package on the server", "uninstall the package on the server"),
        ("close the tickets of the last sprint", "don't close the tickets of the last sprint"),
        ("I can open the release plan", "I can't open the release plan"),
        ("Write a task for the login bug", "Write a PRD for the login bug"),
        ("Write the weekly CFO update", "Write the weekly CTO update"),
        ("review TASK-007 for the missing details", "review PRD-007 for the missing details"),
        ("请帮我删除这些旧的分支", "请帮我不删除这些旧的分支"),
        ("abcde fghi", "abcde fxyz"),
    ],
)
def test_another_verb_negation_or_skill_word_is_not(first, second):
    assert not similar(first, second)


WORDS = st.sampled_from(["draft", "task", "not", "can", "cfo", "please", "the", "audit", "plan"])


@settings(derandomize=True, max_examples=500)
@given(st.lists(WORDS, min_size=2, max_size=6), st.integers(0, 40), st.sampled_from("tw "))
def test_the_bulk_shortcut_never_disagrees(words, place, letter):
    key = " ".join(words)
    typo = " ".join((key[:place] + letter + key[place + 1 :]).split())
    assert SIMILARITY.agree(key, typo) or typo in SIMILARITY.false_typos(key)
