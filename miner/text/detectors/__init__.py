"""Detectors of secrets and personal details: a pattern for each, and a check of what it found."""

from miner.text.detectors.addresses import ADDRESSES
from miner.text.detectors.commands import COMMANDS, ONE_TIME_VALUES
from miner.text.detectors.contacts import CONTACTS, NINE_DIGITS, SPELLED_EMAIL
from miner.text.detectors.credentials import NAMED_CREDENTIALS, RANDOM_TOKEN
from miner.text.detectors.detector import Detector, Span
from miner.text.detectors.names import NAMES
from miner.text.detectors.numbers import NUMBERS
from miner.text.detectors.prose_secrets import PROSE_SECRETS

__all__ = [
    "DETECTORS",
    "GROUPS",
    "NAMED_CREDENTIALS",
    "NINE_DIGITS",
    "RANDOM_TOKEN",
    "Detector",
    "Span",
]

# In the order they run. Contacts come after account numbers and codes, parts of which could be
# mistaken for phone numbers.
GROUPS = (
    NAMED_CREDENTIALS,
    COMMANDS,
    ONE_TIME_VALUES,
    NUMBERS,
    PROSE_SECRETS,
    (*CONTACTS, SPELLED_EMAIL),
    ADDRESSES,
    NAMES,
    (RANDOM_TOKEN,),
)
DETECTORS = tuple(detector for group in GROUPS for detector in group)
