"""Each kind of personal detail, beside the phrases that only look like it."""

import re

import pytest

from miner.text.masking import Masker
from tests.miner.text.masking_samples import HARMLESS, WITH_DETAILS

masker = Masker()


@pytest.mark.parametrize(("kind", "sample"), WITH_DETAILS)
def test_only_the_detail_is_masked(kind, sample):
    text, masked = re.sub("[«»]", "", sample), re.sub("«.*?»", f"[REDACTED-{kind}]", sample)
    assert masker.mask(text) == masked
    assert masker.mask(masked) == masked


@pytest.mark.parametrize("text", HARMLESS)
def test_a_harmless_phrase_stays_as_typed(text):
    assert masker.mask(text) == text


def test_what_the_first_mask_left_of_an_iban_is_masked():
    left = masker.first_mask("IBAN DE89 3704 0044 0532 0130 00")
    assert "3704" in left
    assert "3704" not in masker.mask(left)
