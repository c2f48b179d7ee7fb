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
        ("请帮我把这份文档拆分成任务", "帮我把那份文档拆分成任务吧"),
        ("请问怎么退款", "怎么退款"),
        ("帮我创建这个项目的任务", "帮我创创建这个项目得任务"),
        ("帮我给这个项目创建一个新任务", "帮我给这个项目创建一个新务任"),
        ("このプロジェクトのタスクを作成して", "このプロジエクトのタスクを作成してね"),
        ("이 프로젝트의 작업을 생성해", "이 프로젝트의 작업을 생선해줘"),
        ("ช่วยสร้างงานสำหรับโครงการนี้", "ช่วยสรางงานสำหรับโครงการนี้นะ"),
        ("أريد إلغاء الاشتراك في الخدمة", "اريد الغاء الاشتراك فى الخدمه"),
        ("создай задачу для этого проекта", "создай задчау для этого проэкта"),
        ("मुझे यह सदस्यता नहीं चाहिए", "मुझे यह सदस्यता नही चाहिए"),
        ("dừng máy chủ thử nghiệm", "dung may chu thu nghiem"),
        ("xoá lỗi đăng nhập của tôi", "xóa lổi đăng nhâp của mình"),
        ("tạo task cho lỗi đăng nhập", "tạo task cho lỗi đăngnhập nhé"),
        ("abcde fghi", "abcde fgxy"),  # exactly at the threshold
    ],
)
def test_phrases_that_differ_in_typos_or_filler_words_are_similar(first, second):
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
        ("帮我创建这个项目的任务", "帮我删除这个项目的任务"),
        ("我要买这只股票", "我要卖这只股票"),
        ("我想订阅这个频道的消息", "我想退订阅这个频道的消息"),
        ("帮我deploy这个项目的所有测试环境和服务", "帮我delete这个项目的所有测试环境和服务"),
        ("このプロジェクトのタスクを作成して", "このプロジェクトのタスクを削除して"),
        ("リビングのライトをオンにして", "リビングのライトをオフにして"),
        ("リビングのでんきをつけて", "リビングのでんきをけして"),
        ("이 프로젝트의 작업을 생성해", "이 프로젝트의 작업을 삭제해"),
        ("거실에 있는 불 켜줘", "거실에 있는 불 꺼줘"),
        ("ช่วยเปิดไฟในห้องนั่งเล่น", "ช่วยปิดไฟในห้องนั่งเล่น"),
        ("أنا أريد إلغاء الاشتراك في الخدمة", "أنا لا أريد إلغاء الاشتراك في الخدمة"),
        ("אני רוצה לבטל את המנוי שלי", "אני לא רוצה לבטל את המנוי שלי"),
        ("मेरा यह ऑर्डर अभी रद्द करो", "मेरा यह ऑर्डर अभी रद्द मत करो"),
        ("включи свет в гостиной", "выключи свет в гостиной"),
        ("я хочу купить акции этой большой компании", "я хочу продать акции этой большой компании"),
        ("dùng server này", "dừng server này"),
        ("bật đèn phòng khách", "tắt đèn phòng khách"),
        ("tôi muốn mua cổ phiếu này", "tôi muốn bán cổ phiếu này"),
        ("dùng máy chủ thử nghiệm này", "đừng dùng máy chủ thử nghiệm này"),
        ("リビングのエアコンの温度をあげて", "リビングのエアコンの温度をさげて"),
        ("how do I activate my new card", "how do I deactivate my new card"),
        ("how do I enable the alerts on my card", "how do I disable the alerts on my card"),
        ("quiero activar mi tarjeta de crédito", "quiero desactivar mi tarjeta de crédito"),
        ("saya mau membatalkan pesanan ini", "saya tidak mau membatalkan pesanan ini"),
        ("560001", "560002"),
        ("abcde fghi", "abcde fxyz"),
    ],
)
def test_another_verb_negation_or_skill_word_is_not_similar(first, second):
    assert not similar(first, second)


WORDS = st.sampled_from(["draft", "task", "not", "can", "cfo", "please", "the", "audit", "plan"])


@settings(derandomize=True, max_examples=500)
@given(st.lists(WORDS, min_size=2, max_size=6), st.integers(0, 40), st.sampled_from("tw "))
def test_the_bulk_shortcut_never_disagrees(words, place, letter):
    key = " ".join(words)
    typo = " ".join((key[:place] + letter + key[place + 1 :]).split())
    assert SIMILARITY.agree(key, typo) or typo in SIMILARITY.false_typos(key)
