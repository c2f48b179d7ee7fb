import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from miner.text.clusters import leader_rows
from miner.text.keys import key_digest, key_of, keys_of
from miner.text.similar import Similarity


@pytest.mark.parametrize(
    ("phrase", "key"),
    [
        ("  Don't   AUDIT,\tthis!\n", "dont audit this"),
        ("don’t\u00a0au\u00addit — “this”", "dont audit this"),
        ("Đổi đơn", "đổi đơn"),
        (unicodedata.normalize("NFD", "Đổi đơn"), "đổi đơn"),
        ("Dùng docs/tài-liệu.md, 2 máy", "dùng ~md # máy"),
        ("Résumé à envoyer, où ça? ¿Quién? Não é", "resume a envoyer ou ca quien nao e"),
        ("أَرْسِلْ الرســالة", "ارسل الرسالة"),
        ("שָׁלוֹם", "שלום"),
        ("请，写周报", "写周报"),
        ("请假三天", "请假三天"),
        ("ＳＴＲＡßＥ İı", "strasse ii"),
        ("काम ที่นี่ が 한국", "काम ที่นี่ が 한국"),
        ("TASK-007 costs $1,200.50 on 24/12/2026", "task # costs # on #"),
        (
            "read (https://example.com/a?b=1) and WWW.example.org",
            "read ^example.com and ^example.org",
        ),
        ("read example.com/a", "read ^example.com"),
        (r"docs/prd.md, ~/a, ../b, /etc/hosts or C:\My\c.", "~md ~ ~ ~ or ~"),
        ("open /home/[REDACTED-USER]/prd.md now", "open ~md now"),
        ("https://[REDACTED-CREDENTIALS]@example.com/a", "^example.com"),
        ("get HTTP://my-site.io:8080/a/b.PDF?x=1.png, then", "get ^my.site.io ~pdf then"),
        ("s3://bucket/a.csv or postgres://localhost/db", "^s#.bucket ~csv or ^postgres.localhost"),
        ("lint ./Dockerfile and ~/.env", "lint ~dockerfile and ~env"),
        ("C++17, c#, F# or Ｃ＋＋, not doc#1", "cpp# csharp fsharp or cpp not doc #"),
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


@pytest.mark.parametrize(
    "things",
    [
        ["./q3/report.pdf", "./q3/sales.xlsx", "./q3/data", r"C:\q3\a.csv", "q3/b.tsv"],
        ["report.pdf", "report.csv", "report.tsv", "report.xlsx"],
        ["src/a.js", "src/a.ts", "src/a.c", "src/a.h", "src/a"],
        ["a/b.mp3", "a/b.mp4", "b.mp3", "b.mp4"],
        ["C++", "C#", "C", "F#"],
        ["https://github.com/a", "https://gitlab.com/a", "https://x.com/a", "https://t.com/a"],
        ["https://x.com/a.pdf", "https://x.com/a.png", "https://x.com/a"],
    ],
    ids=lambda things: things[0],
)
def test_file_types_hosts_and_languages_keep_requests_apart(things):
    keys = keys_of([f"have a good look at {thing} and tell me what you think" for thing in things])
    similarity = Similarity(0.8)
    assert all(a == b for a, b in similarity.similar_pairs(keys, keys))
    assert leader_rows(keys, [len(keys)], similarity).tolist() == list(range(len(keys)))
    # Past its first batch, clustering takes a shortcut for keys that are one edit from a leader.
    many = [keys[0], *(key_digest(str(n)) for n in range(70)), *keys[1:]]
    assert leader_rows(many, [len(many)], similarity).tolist() == list(range(len(many)))


def test_files_of_one_type_and_pages_of_one_host_share_a_key():
    assert key_of("read ./q3/a.pdf") == key_of("Read ~/tmp/b.PDF.")
    assert key_of("see https://www.x.com/a?b=1") == key_of("see http://x.com/c/7")


def test_earlier_versions_give_the_keys_that_were_stored():
    phrase = "Đổi C++ ./a.pdf https://x.com/b.csv mp3"
    assert [keys_of([phrase], version)[0] for version in (1, 2)] == [
        "doi c ~ ^ mp#",
        "đổi c ~ ^ mp#",
    ]


def test_phrases_without_words_stay_apart():
    keys = keys_of(["👍", "👎", "?", "...", "#", "7", "~", "~/a", "", "78.72", "6/6", "10", "100"])
    assert len(set(keys)) == len(keys)
    assert key_of("???") == key_of("?")


phrases = st.text() | st.text("aA1 \n'/\\.:[]#đ👍\x01")


@settings(derandomize=True, deadline=None)
@given(st.lists(phrases))
def test_a_key_does_not_depend_on_the_rest_of_its_batch(batch):
    keys = keys_of(batch)
    assert keys == [key_of(phrase) for phrase in batch]
    assert keys == [" ".join(key.split()) for key in keys]


@settings(derandomize=True, deadline=None)
@given(st.text(st.characters(codec="ascii")))
def test_an_accent_elsewhere_changes_nothing(text):
    assert key_of(f"é {text}") == key_of(f"e {text}")


def test_the_digest_is_stable_because_cases_store_it():
    assert key_digest("abc") == "ba7816bf8f01cfea"
