import sys

from miner.text.keys import one_line


def test_breaks_tabs_and_nul_become_one_space_each():
    assert one_line("\n a\r\nb\tc\x00d  e\u2028") == "a b c d  e"


def test_no_character_is_left_that_splits_a_line():
    assert len(one_line("".join(map(chr, range(sys.maxunicode + 1)))).splitlines()) == 1
