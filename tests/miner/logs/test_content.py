import unicodedata
from pathlib import Path

import pytest

from miner.errors import UnreadableError
from miner.logs.content import open_content
from tests.support import run_cli, run_json

POLISH = "query,skill\nproszę anulować usługę,billing\n"


@pytest.fixture
def opened(tmp_path):
    def open_bytes(data, encoding=None):
        (tmp_path / "log").write_bytes(data)
        return open_content(tmp_path / "log", tmp_path, encoding)

    return open_bytes


@pytest.mark.parametrize(
    ("encoding", "phrases"),
    [
        ("cp1250", "Chcę zwrot pieniędzy za zamówienie"),
        ("cp1257", "Noriu grąžinti užsakymą"),
        ("cp1252", "café résumé naïve"),
        ("cp850", "Bestellung für März löschen"),
        ("cp1251", "где мой заказ, отменить подписку"),
        ("cp1258", "đơn hàng cu\u0309a tôi ơ\u0309 đâu, hu\u0309y đăng ky\u0301"),
    ],
)
@pytest.mark.parametrize("rows", [1, 3, 300])
def test_an_uncertain_code_page_needs_the_encoding_option(opened, encoding, phrases, rows):
    text = "query,skill\n" + f'"{phrases}",billing\n' * rows
    with pytest.raises(UnreadableError, match="--encoding"):
        opened(text.encode(encoding))
    content = opened(text.encode(encoding), encoding)
    assert content.path.read_text("utf-8") == unicodedata.normalize("NFC", text)


def test_a_confidently_detected_code_page_is_read_and_reported(opened):
    text = (
        "query,skill\n" + "注文した商品はいつ届きますか、キャンセルしたいのですができますか,a\n" * 9
    )
    content = opened(text.encode("cp932"))
    assert content.path.read_text("utf-8") == text
    assert "--encoding" in content.problem


@pytest.mark.parametrize(
    ("text", "named"), [(POLISH, "cp1250"), ("query,skill\none,a\ntwo,b\n", None)]
)
def test_one_bad_row_does_not_change_how_utf8_is_read(opened, text, named):
    data = text.encode() + b"\xe9 \xe8 \xe0,a\n"
    assert opened(data, named).path.read_bytes() == data


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-8-sig"])
@pytest.mark.parametrize("named", [None, "cp1251"])
def test_unicode_needs_no_warning_and_no_encoding_option(opened, encoding, named):
    content = opened(POLISH.encode(encoding), named)
    assert (content.path.read_text("utf-8"), content.problem) == (POLISH, None)


@pytest.mark.parametrize("zeros", [1, 300, 20_000])
def test_zeros_left_by_a_crash_do_not_make_a_file_utf_16(opened, zeros):
    data = POLISH.encode() * 3 + bytes(zeros) + POLISH.encode()
    assert opened(data).path.read_bytes() == data


def test_the_named_encoding_is_used_even_on_a_cached_log():
    Path("log.csv").write_bytes(POLISH.encode("cp1250"))
    Path("skills/billing").mkdir(parents=True)
    Path("skills/billing/SKILL.md").write_text("---\nname: billing\ndescription: Bills\n---\n")
    command = ("gaps", "billing", "--logs", "log.csv")
    refused = run_cli(*command)
    assert (refused.exit_code, "--encoding" in refused.stderr) == (2, True)
    assert "usługę" in str(run_json(*command, "--encoding", "Windows-1250"))
    Path("trigmine.yaml").write_text("encoding: cp1250\n")
    assert "usługę" in str(run_json(*command))


@pytest.mark.parametrize("name", ["klingon", "base64", "idna"])
def test_an_unknown_encoding_is_refused(name):
    assert "such as cp1250" in run_cli("logs", "--encoding", name).stderr
    Path("trigmine.yaml").write_text(f"encoding: {name}\n")
    assert f"trigmine.yaml:1: encoding: {name!r} is not an encoding" in run_cli("logs").stderr
