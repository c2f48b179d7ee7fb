import pytest

from miner.logs.conversation import Turn, requests_of


@pytest.mark.parametrize(
    "text", ["yes", "Continue.", "ok go ahead", "tiếp tục", "2", "option B, please", "👍", "继续"]
)
def test_a_follow_up_is_left_out_and_its_skill_is_credited_to_nothing(text):
    first, reply, last = requests_of([Turn("merge files"), Turn(text, ["pdf"]), Turn("zip them")])
    assert (first["routes"], first.get("corrected_to")) == ("", None)
    assert reply["reason"] == "follow_up"
    assert last["previous"] == "merge files"


@pytest.mark.parametrize("text", ["yes, and audit it", "deploy", "continue the PRD", "合并文件"])
def test_a_short_request_is_kept(text):
    assert requests_of([Turn(text)])[0]["reason"] is None


@pytest.mark.parametrize(
    ("following", "wanted"),
    [
        (Turn("/audit the sprint tickets", named=["audit"]), "audit"),
        (Turn("/qa:ticket-audit", named=["qa:ticket-audit"]), "qa:ticket-audit"),
        (Turn("use $audit for that", named=["audit"]), "audit"),
        (Turn("/commit", named=["commit"]), None),
        (Turn("Use the skill commit", named=["commit"]), None),
        (Turn("/audit the login page", named=["audit"]), None),
        (Turn("/publish now the sprint tickets", named=["publish"]), None),
        (Turn("/author", named=["author"]), None),
        (Turn("no, review the sprint ticket list", ["audit"]), "audit"),
        (Turn("no, review the sprint ticket list", ["author"]), None),
        (Turn("now publish the sprint tickets", ["publish"]), None),
        (Turn("check the weather", ["weather"]), None),
        (Turn("/audit it", named=["audit"], reason="headless"), None),
    ],
)
def test_the_next_real_turn_can_correct_a_request(following, wanted):
    between = [Turn("ok"), Turn("/model", reason="command")]
    turns = [Turn("check the sprint tickets", ["author"]), *between, following]
    assert requests_of(turns)[0].get("corrected_to") == wanted


@pytest.mark.parametrize(("words", "wanted"), [("合并这两个文件", "pdf"), ("旋转第二页", None)])
def test_a_request_without_spaces_can_be_repeated(words, wanted):
    turns = [Turn("帮我合并这两个文件"), Turn(f"/pdf {words}", named=["pdf"])]
    assert requests_of(turns)[0].get("corrected_to") == wanted
