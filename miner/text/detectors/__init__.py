"""Detectors of secrets and personal details: a pattern for each, and a check of what it found."""

from miner.text.detectors.contacts import CONTACTS, NINE_DIGITS
from miner.text.detectors.credentials import NAMED_CREDENTIALS, RANDOM_TOKEN
from miner.text.detectors.detector import Detector, Span

__all__ = ["DETECTORS", "NAMED_CREDENTIALS", "NINE_DIGITS", "RANDOM_TOKEN", "Detector", "Span"]

DETECTORS = (*NAMED_CREDENTIALS, *CONTACTS, RANDOM_TOKEN)
