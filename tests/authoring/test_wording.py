import pytest

from authoring.wording import percent, plural, rate_text, visible
from miner.records import Rate


def test_control_characters_are_escaped_and_real_text_is_kept():
    assert visible("\x1b[2J\n\x9b\u202e\ud83d") == r"\x1b[2J\n\x9b\u202e\ud83d"
    assert visible("Đổi → 👩\u200d💻") == "Đổi → 👩\u200d💻"


@pytest.mark.parametrize(
    ("fraction", "text"),
    [
        (None, "no data"),
        (0, "0%"),
        (1e-5, "<0.1%"),
        (0.5, "50.0%"),
        (0.9999, ">99.9%"),
        (1, "100%"),
    ],
)
def test_only_exact_rates_show_as_0_or_100_percent(fraction, text):
    assert percent(fraction) == text


def test_a_rate_comes_with_its_counts():
    assert rate_text(Rate(2000, 1650)) == "82.5% (1,650 of 2,000)"
    assert rate_text(Rate(0, 0)) == "no data"


def test_plurals():
    counts = [(1, "user"), (2000, "day"), (0, "miss"), (2, "entry")]
    expected = ["1 user", "2,000 days", "0 misses", "2 entries"]
    assert [plural(*count) for count in counts] == expected
