"""The detectors that keys of versions 1 and 2 were made with.

A stored decision holds only the digest of a masked phrase, so finding its phrase again requires
exactly the same masking. Those versions had fewer detectors, and no `unless` checks. Everything
else is shared with the current detectors: before changing a pattern or a `confirm` in `credentials`
or `contacts`, copy the old detector here.
"""

import re
from dataclasses import replace

from miner.text.detectors.contacts import CONTACTS, PROJECT_FOLDER
from miner.text.detectors.credentials import NAMED_CREDENTIALS, RANDOM_TOKEN
from miner.text.detectors.detector import Detector

_PROJECT_FOLDER = Detector(
    "USER", r"[/\\]-(?:home|Users)-(\w{1,64})", "-(?:home|Users)-", flags=re.UNICODE
)
_CONTACTS = [_PROJECT_FOLDER if one is PROJECT_FOLDER else one for one in CONTACTS]

FIRST_GROUPS = [
    [replace(detector, unless=None) for detector in group]
    for group in (NAMED_CREDENTIALS, _CONTACTS, (RANDOM_TOKEN,))
]
