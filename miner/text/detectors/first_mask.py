"""The detectors as they were when keys of versions 1 and 2 were made.

A stored decision holds only the digest of a masked phrase, so finding its phrase again takes the
very same mask. That mask had fewer detectors, and no `unless`. The rest is shared: to change a
pattern or a `confirm` in `credentials` or `contacts`, keep the old detector here.
"""

from dataclasses import replace

from miner.text.detectors.contacts import CONTACTS
from miner.text.detectors.credentials import NAMED_CREDENTIALS, RANDOM_TOKEN

FIRST_GROUPS = [
    [replace(detector, unless=None) for detector in group]
    for group in (NAMED_CREDENTIALS, CONTACTS, (RANDOM_TOKEN,))
]
