import base64
import random
import re
import subprocess
import sys
import unicodedata
import uuid

import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from miner.errors import TrigmineError
from miner.text.detectors import DETECTORS
from miner.text.masking import FIRST_PREFILTERS, PREFILTERS, Masker, has_mask, spans_of
from tests.miner.text.masking_samples import HARMLESS, WITH_DETAILS

mask = Masker().mask

# Keys are put together here so that no secret scanner finds one in this file.
BODY = "a1B2c3D4e5F6g7H8i9J0"
PEM = "-----BEGIN RSA " + "PRIVATE KEY-----\nMIIEow\nAAA\n"
PREFIXES = ["sk-", "sk-ant-", "sk_live_", "ghp_", "github_pat_", "glpat-", "xoxb-", "AIza", "hf_"]

# The text before, the detail, the text after, and the kind of mark.
DETAILS = [
    ("我的密码是", "Hunter3abc7", "请登录", "SECRET"),
    ("密码：", "swordfish", "，请登录", "SECRET"),
    ("把密碼改成 ", "Hunter3abc7", "。", "SECRET"),
    ("パスワード: ", "swordfish", "", "SECRET"),
    ("パスワードは「", "Hunter3abc7", "」です", "SECRET"),
    ("비밀번호는 ", "Hunter3abc7", "입니다", "SECRET"),
    ("мой пароль: ", "солнышко", " и логин", "SECRET"),
    ("كلمة المرور هي ", "Hunter3abc7", "", "SECRET"),
    ("我的password是", "Hunter3abc7", "请登录", "SECRET"),
    ("password：", "swordfish", "", "SECRET"),
    ("mein Passwort ist ", "Hunter3abc7", "", "SECRET"),
    ("密码是", "sunshine", "请登录", "SECRET"),
    ("暗証番号は", "4821", "です", "SECRET"),
    ("パスワード：", "さくら2020", "", "SECRET"),
    ("hasło: ", "swordfish", "", "SECRET"),
    ("请打", "13812345678", "找我", "PHONE"),
    ("联系 ", "138 1234 5678", " 谢谢", "PHONE"),
    ("电话是", "62345678", "请回电", "PHONE"),
    ("제 번호는 ", "010-2345-6789", "입니다", "PHONE"),
    ("позвони ", "8 912 345-67-89", "", "PHONE"),
    ("把报告发给", "bob@example.com", "然后删除", "EMAIL"),
    ("", "张三@example.com", "", "EMAIL"),
    ("run mysql -u root -p", "swordfish", " shop", "SECRET"),
    ("mail ", "an.nguyen+qa@mail.example.co.uk", ".", "EMAIL"),
    ("'", "o'neil@example.com", "'", "EMAIL"),
    ("gửi ", "kếtoán@example.vn", "", "EMAIL"),
    ("ring ", "+84 912 345 678", " 3 times", "PHONE"),
    ("", "(+84) 912345678", "", "PHONE"),
    ("", "+1 (415) 555-0132", ".", "PHONE"),
    ("", "+44\u00a020\u00a07946\u00a00958", "", "PHONE"),
    ("", "0044 20 7946 0958", "", "PHONE"),
    ("khách ", "0912345678", ",", "PHONE"),
    ("ngày 05 ", "0912.345.678", "", "PHONE"),
    ("", "84912345678", "", "PHONE"),
    ("", "(028) 3822 1234", "", "PHONE"),
    ("", "020 7946 0958", "", "PHONE"),
    ("", "06.12.34.56.78", "", "PHONE"),
    ("", "(415) 555-0132", "", "PHONE"),
    ("", "555-123-4567", "", "PHONE"),
    ("call me at ", "4155550132", "", "PHONE"),
    ("or try ", "4155550132", "", "PHONE"),
    ("card ", "4111 1111 1111 1111", " 12/27", "CARD"),
    ("in 2025 ", "5555-5555-5555-4444", "", "CARD"),
    ("", "3782 822463 10005", "", "CARD"),
    ("", "4242424242424242", ".", "CARD"),
    ("http://", "192.0.2.17", ":8080/x", "IP"),
    ("from ", "203.0.113.9", ".", "IP"),
    ("[", "2001:db8::8a2e:370:7334", "]:443", "IP"),
    ("host:", "2001:db8:0:0:0:0:2:1", ": down", "IP"),
    ("", "::ffff:192.0.2.1", "", "IP"),
    ("open /home/", "an.nguyen", "/prd.md", "USER"),
    ("in /Users/", "đức", ".", "USER"),
    ("/mnt/c/Users/", "an", "/x", "USER"),
    ("C:\\Users\\", "An Nguyen", "\\prd.md", "USER"),
    ("c:\\\\users\\\\", "an", " and more", "USER"),
    ("/mnt/c/Users/", "An Nguyen", "/x", "USER"),
    ("/Users/", "an", " and/or more", "USER"),
    ("/home/", "an", " CI/CD", "USER"),
    ("/mnt/nfs/home/", "an", "/x", "USER"),
    ("文件/home/", "an", "/x", "USER"),
    ("\\\\wsl$\\Ubuntu\\home\\", "nam", "\\x", "USER"),
    ("~/.claude/projects/-Users-", "an", "-code/x.jsonl", "USER"),
    ("\\projects\\C--Users-", "an", "-code\\x.jsonl", "USER"),
    ("see c--Users-", "an", "-code", "USER"),
    ("/projects/-mnt-c-Users-", "an", "-code", "USER"),
    ("/projects/--wsl-localhost-Ubuntu-home-", "an", "-code", "USER"),
    ("~/.cursor/projects/Users-", "an", "-code/x.jsonl", "USER"),
    ("~/.pi/agent/sessions/--Users-", "an", "-code--/x.jsonl", "USER"),
    ("~/.pi/agent/sessions/--C--Users-", "an", "-code--/x.jsonl", "USER"),
    ("/in?email=", "an%40example.com", "&page=2", "EMAIL"),
    ("\x1b[1;31m", "192.0.2.17", "\x1b[0m", "IP"),
    ("\x1b[1m", "sk-ant-" + BODY[:10], "\x1b[0m", "KEY"),
    ("failed\\n", "4242424242424242", "\\n", "CARD"),
    ("failed\\n/home/", "an", "/x", "USER"),
    ("postgres://", "demo:pa/ss", "@db/x", "CREDENTIALS"),
    ("STRIPE_KEY=", BODY[:12], "", "SECRET"),
    ("DB_PASSWORD_PROD: ", "hunter22", "", "SECRET"),
    ("use the api key ", BODY[:12], " here", "SECRET"),
    ("https://", "demo:p@ss", "@example.com/a", "CREDENTIALS"),
    ("redis://", ":pw", "@cache:6379", "CREDENTIALS"),
    ("curl -u ", "demo:pw", " x", "CREDENTIALS"),
    ("password: ", "swordfish", " then log in", "SECRET"),
    ("DB_PASSWORD=", "a&b;c", "", "SECRET"),
    ('{"api_key": "', "two words", '"}', "SECRET"),
    ("/cb?token=", "abc", "&page=2", "SECRET"),
    ("/cb?sig=", "abc%3D", "", "SECRET"),
    ("my password is ", "hunter2", ".", "SECRET"),
    ("log in with password ", "hunter2", "", "SECRET"),
    ("mật khẩu: ", "bimat", "", "SECRET"),
    ("--api-key ", "abc", " --fast", "SECRET"),
    ("Authorization: Basic ", "ZGVtbw==", "", "TOKEN"),
    ("use Bearer ", "abc123.def", ".", "TOKEN"),
    ("", "eyJ" + "hbGciOiJub25lIn0.eyJhIjoxfQ.c2ln", "", "TOKEN"),
    ("use ", BODY + "kLmN/oP+q==", " here", "TOKEN"),
    ("", "9f8e7d6c" * 4, "", "TOKEN"),
    ("key ", PEM + "-----END RSA PRIVATE KEY-----", " fails", "KEY"),
    ("key ", PEM, "", "KEY"),
    ("", "AKIA" + "ABCDEFGH12345678", "", "KEY"),
    *[("use ", prefix + BODY, ".", "KEY") for prefix in PREFIXES],
]

ORDINARY = [
    "Audit TASK-007 for v2.1.3",
    "release on 2026-05-01 or 01.05.2026",
    "invoice for 1,250,000 VND and 4,999.00 dollars",
    "ask @task-author about the reset flow",
    "chia PRD này thành các task",
    "count tokens with max_tokens=4096",
    "meet at 12:30:45 about CI/CD",
    "write the release-notes-author fixture",
]
LOOKALIKES = [
    "invoice for 1,250,000 VND and $4,999.00",
    "ask @task-author about the password reset flow",
    "revert 3f786850e387550fdab836ed7e6dc881de23001b",
    "https://example.com/org/repo/commit/3f786850e387550fdab836ed7e6dc881de23001b",
    "run 123e4567-e89b-12d3-a456-426614174000",
    "version 1.2.3.4 and v10.0.0.1 and 1.2.3.4.5 and 999.1.1.1",
    "01-05-2026 10:30 until 2026-05-01 09:15:00",
    "call 2026-05-01",
    "hóa đơn 1.250.000.000 đ, +1.500.000 đ, 12 500 000 000",
    "at 1767225600000 or 1767225600",
    "order 4111 1111 1111 1112",
    "TASK-0912345678",
    "task-author@1.0 logo@2x.png git@example.com:org/repo",
    "std::vector Face::add items[1::2]",
    "https://example.com/home/about and GET /users/42",
    "modules/skill/task-to-tech-spec/acceptance/TRIGGER_TESTS.md",
    "AbstractSingletonProxyFactoryBean2 getUserByIdAndOrgIdOrNull",
    "the password is expired, the bearer token too",
    "refresh token: write the spec",
    "task-management-for-the-risk-assessment-team",
    "SORT_KEY=created_at JIRA_KEY=TASK-007 TOKEN_LIMIT=10000000",
    "plan the token rotation and the secret scanning",
    "src/pages/home/index.tsx and src/data/home/index.tsx",
    "http://localhost:8080/@team/x",
    "MST [REDACTED-MST] password: [REDACTED]",
]


@pytest.mark.parametrize(("before", "detail", "after", "kind"), DETAILS)
def test_only_the_detail_is_masked(before, detail, after, kind):
    assert mask(before + detail + after) == f"{before}[REDACTED-{kind}]{after}"


@pytest.mark.parametrize("text", ORDINARY + LOOKALIKES)
def test_ids_dates_versions_and_amounts_stay(text):
    assert mask(text) == text


def test_random_tokens_are_masked_and_random_ids_are_not():
    rng = random.Random(0)
    tokens = [base64.urlsafe_b64encode(rng.randbytes(30)).decode() for _ in range(1000)]
    assert sum(mask(token) == "[REDACTED-TOKEN]" for token in tokens) >= 990
    ids = [str(uuid.UUID(bytes=rng.randbytes(16))) for _ in range(1000)]
    ids += [rng.randbytes(20).hex() for _ in range(1000)]
    assert [text for text in ids if mask(text) != text] == []


def test_user_patterns_mask_the_whole_match_and_leave_marks_intact():
    masker = Masker([("mã khách", r"CUS-(\d+)"), ("shout", "[A-Z]{5,}")])
    masked = masker.mask("CUS-12 a@example.com")
    assert masked == "[REDACTED-MA-KHACH] [REDACTED-EMAIL]"
    assert masker.mask(masked) == masked


def test_a_phrase_that_changes_on_every_pass_is_masked_whole():
    assert Masker([("digit", r"(?<!\d)\d")]).mask("a " + "7" * 30) == "[REDACTED-TEXT]"


@pytest.mark.parametrize("regex", ["(", "a{99999999999}", "", "x*", r"\b"])
def test_an_unusable_pattern_is_named(regex):
    with pytest.raises(TrigmineError, match=r"'mine'.*trigmine\.yaml"):
        Masker([("mine", regex)])


def test_has_mask_distinguishes_marks_from_other_brackets():
    assert has_mask("MST [REDACTED-MST]")
    assert not has_mask("[draft] REDACTED")


PIECES = [part for row in DETAILS for part in row[:3]] + ORDINARY + LOOKALIKES + HARMLESS
SAMPLES = ["".join(row[:3]) for row in DETAILS]
SAMPLES += [re.sub("[«»]", "", sample) for _, sample in WITH_DETAILS]
texts = st.lists(
    st.sampled_from(PIECES + SAMPLES) | st.text(" \n\t\x00\u00a0.:-+()@/=\"'019aKſİ", max_size=4),
    max_size=6,
).map("".join)


def searched(detector, text):
    """What a search of the whole text finds, with no help from the hint."""
    matches = re.finditer(detector.pattern, text, detector.flags)
    return [span for span in map(detector.detail_in, matches) if span]


def test_searching_only_near_hints_misses_nothing():
    rng = random.Random(0)
    pieces = PIECES + SAMPLES
    for _ in range(150):
        joints = rng.choices(["", " ", " ", *"\n\u202f.:-+(@/=1ậ\ud83d"], k=12)
        text = "".join(rng.choice(pieces) + joint for joint in joints)
        for detector in DETECTORS:
            assert list(spans_of(detector, text)) == searched(detector, text), text


@pytest.fixture(scope="module")
def found_by_duckdb():
    with duckdb.connect() as db:
        query = "SELECT t FROM (SELECT unnest(?::VARCHAR[]) t) WHERE regexp_matches(t, ?)"
        yield lambda batch, *regexes: {
            row[0] for regex in regexes for row in db.execute(query, [batch, regex]).fetchall()
        }


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(texts, min_size=20, max_size=40))
def test_the_prefilter_finds_whatever_any_detector_would(found_by_duckdb, batch):
    # The detectors are asked directly, because mask() itself starts with the prefilter.
    detected = {t for t in batch if mask(t) != t or any(searched(d, t) for d in DETECTORS)}
    assert detected <= found_by_duckdb(batch, *PREFILTERS)
    changed = {text for text in batch if Masker().first_mask(text) != text}
    assert changed <= found_by_duckdb(batch, *FIRST_PREFILTERS)


def test_half_an_emoji_hides_no_detail_after_it():
    for sample in SAMPLES:
        assert mask(f"\ud83d {sample}") == "\ud83d" + mask(f"? {sample}")[1:]


def test_each_hint_finds_its_own_details(found_by_duckdb):
    for detector in DETECTORS:
        detected = {text for text in SAMPLES if searched(detector, text)}
        assert detected, detector.pattern
        assert detected <= found_by_duckdb(SAMPLES, detector.hint)
        assert detected <= found_by_duckdb(SAMPLES, detector.prefilter or detector.hint)


def test_the_prefilter_rejects_ordinary_sentences(found_by_duckdb):
    assert found_by_duckdb(ORDINARY, *PREFILTERS) == set()


@settings(derandomize=True, deadline=None, max_examples=400)
@given(texts)
def test_masking_twice_changes_nothing(text):
    masked = mask(text)
    assert mask(masked) == masked
    assert masked == text or has_mask(masked)
    again = mask(Masker().first_mask(text))
    assert mask(again) == again


@pytest.mark.parametrize(
    "unit", ["a", "a.", "1 ", "a@", ":", "eyJ", "token ", "://a", "://a:", "%40"]
)
def test_a_detail_is_found_at_the_end_of_a_huge_phrase(unit):
    assert mask(unit * (100_000 // len(unit)) + " to a@example.com").endswith("[REDACTED-EMAIL]")


def test_number_libraries_are_not_loaded_for_other_details():
    code = (
        "import sys; from miner.text.masking import Masker; Masker().mask('a@example.com');"
        "sys.exit('phonenumbers' in sys.modules or 'stdnum' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize("pattern_form", ["NFC", "NFD"])
@pytest.mark.parametrize("text_form", ["NFC", "NFD"])
def test_user_patterns_match_accents_however_they_are_stored(pattern_form, text_form):
    masker = Masker([("who", unicodedata.normalize(pattern_form, "Nguyễn"))])
    named, other = (unicodedata.normalize(text_form, text) for text in ("ask Nguyễn", "tạo task"))
    assert masker.matches_user_pattern(named)
    assert (masker.mask(named), masker.mask(other)) == ("ask [REDACTED-WHO]", other)


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("電話 ０９０－１２３４－５６７８ まで", "電話 [REDACTED-PHONE] まで"),
        ("宛先 ａｎｎ＠ｅｘａｍｐｌｅ．ｃｏｍ", "宛先 [REDACTED-EMAIL]"),
        ("連絡先は０９０ー１２３４ー５６７８まで", "連絡先は[REDACTED-PHONE]まで"),
        ("رقمي ٠٥٠١٢٣٤٥٦٧ اتصل", "رقمي [REDACTED-PHONE] اتصل"),
        ("मेरा नंबर ९८७६५४३२१० है", "मेरा नंबर [REDACTED-PHONE] है"),
        ("ring \u202a+1 415\u200e 555 0132\u202c", "ring [REDACTED-PHONE]"),
        ("mail bob@exam\u200bple.com", "mail [REDACTED-EMAIL]"),
        ("ma\u0323\u0302t kha\u0302\u0309u: bimat", "mật khẩu: [REDACTED-SECRET]"),
        ("nothing\u200b to hide ٢٠٢٦", "nothing\u200b to hide ٢٠٢٦"),
        ("ＴＡＳＫ－００７を確認", "ＴＡＳＫ－００７を確認"),
        ("run mysqldump -u root -p shop", "run mysqldump -u root -p shop"),
    ],
)
def test_details_in_other_characters_and_their_look_alikes(text, masked, found_by_duckdb):
    assert mask(text) == masked
    assert found_by_duckdb([text], *PREFILTERS) == {text}


def test_the_first_mask_still_leaves_a_windows_project_folder():
    assert Masker().first_mask("see C--Users-an-code") == "see C--Users-an-code"
