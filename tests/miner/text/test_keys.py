import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from miner.text.keys import key_digest, key_of, keys_of


@pytest.mark.parametrize(
    ("phrase", "key"),
    [
        ("  Don't   AUDIT,\tthis!\n", "dont audit this"),
        ("don’t\u00a0au\u00addit — “this”", "dont audit this"),
        ("Đổi đơn", "đổi đơn"),
        (unicodedata.normalize("NFD", "Đổi đơn"), "đổi đơn"),
        ("Dùng docs/tài-liệu.md, 2 máy", "dùng ~ # máy"),
        ("Résumé à envoyer, où ça? ¿Quién? Não é", "resume a envoyer ou ca quien nao e"),
        ("أَرْسِلْ الرســالة", "ارسل الرسالة"),
        ("שָׁלוֹם", "שלום"),
        ("请，写周报", "写周报"),
        ("请假三天", "请假三天"),
        ("ＳＴＲＡßＥ İı", "strasse ii"),
        ("काम ที่นี่ が 한국", "काम ที่นี่ が 한국"),
        ("TASK-007 costs $1,200.50 on 24/12/2026", "task # costs # on #"),
        ("read (https://example.com/a?b=1) and WWW.example.org", "read ^ and ^"),
        ("read example.com/a", "read ^"),
        (r"docs/prd.md, ~/a, ../b, /etc/hosts or C:\My\c.", "~ ~ ~ ~ or ~"),
        ("open /home/[REDACTED-USER]/prd.md now", "open ~ now"),
        ("https://[REDACTED-CREDENTIALS]@example.com/a", "^"),
        ("/harden and/or read/write/delete", "harden and or read write delete"),
        ("to[REDACTED-EMAIL]or [REDACTED-TAX-ID]", "to *email or *taxid"),
        ("a # ^ ~ *email \x01\x02\x03", "a email"),
        ("ok👍🏽", "ok 👍"),
        ("lone \ud83d half", "lone half"),
        (" \n", ""),
    ],
)
def test_key(phrase, key):
    assert key_of(phrase) == key


def test_phrases_without_words_stay_apart():
    keys = keys_of(["👍", "👎", "?", "...", "#", "7", "~", "~/a", "", "78.72", "6/6", "10", "100"])
    assert len(set(keys)) == len(keys)
    assert key_of("???") == key_of("?")


phrases = st.text() | st.text("aA1 \n'/\\.:[]#đ👍\x01")


@settings(derandomize=True, deadline=None)
@given(st.lists(phrases))
def test_a_key_does_not_depend_on_its_neighbours(batch):
    keys = keys_of(batch)
    assert keys == [key_of(phrase) for phrase in batch]
    assert keys == [" ".join(key.split()) for key in keys]


@settings(derandomize=True, deadline=None)
@given(st.text(st.characters(codec="ascii")))
def test_an_accent_elsewhere_changes_nothing(text):
    assert key_of(f"é {text}") == key_of(f"e {text}")


def test_the_digest_is_stable_because_cases_store_it():
    assert key_digest("abc") == "ba7816bf8f01cfea"
