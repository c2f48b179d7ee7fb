"""How far a fixture can be trusted: where its phrases came from, and what production says."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from authoring.reports.model import SOURCES, Stability, UntypedPhrase
from miner.evidence.records import Contradiction, match_of
from miner.text.keys import keys_of

if TYPE_CHECKING:
    from authoring.fixtures.document import Entry
    from authoring.project.catalog import Skill
    from miner.evidence.coverage import Coverage
    from miner.evidence.tables import Flags

LEAST_QUOTED_TRIGGERS = 2
_QUOTED = re.compile(r'"([^"]+)"|“([^”]+)”|(?<!\w)[\'‘]([^\'’]+ [^\'’]+)[\'’](?!\w)')
# To the end of its sentence: these quotes are phrases that must not trigger.
_WARNS_OFF = re.compile(
    r'\b(?:do not|don.t|never) (?:use|trigger)\b(?:"[^"]*"|[^.])*', re.IGNORECASE
)


def source_of(entry: Entry) -> str:
    source = entry.attribution.source.removesuffix("-edited") if entry.attribution else ""
    return source if source in SOURCES else "unstated"


def count_sources(skill: Skill | None) -> dict[str, int]:
    counts = Counter(map(source_of, _entries(skill)))
    return {source: counts[source] for source in SOURCES}


def stability(skill: Skill, contradictions: Iterable[Contradiction]) -> Stability:
    quoted = len(set(_QUOTED.findall(_WARNS_OFF.sub("", skill.description))))
    reasons = []
    if quoted < LEAST_QUOTED_TRIGGERS:
        reasons.append("its description quotes fewer than two trigger phrases")
    if not _entries(skill):
        reasons.append("it has no fixture to run")
    if any(contradiction.skill == skill.id for contradiction in contradictions):
        reasons.append("production contradicts its fixture")
    return Stability(quoted, tuple(reasons))


def untyped_phrases(
    skills: Sequence[Skill], coverage: Coverage, masked: Mapping[str, str]
) -> list[UntypedPhrase]:
    """Fixture phrases that cover no request. Without requests nothing can be said."""
    traffic = coverage.traffic
    entries = [(skill.id, entry) for skill in skills for entry in _entries(skill)]
    if not traffic.requests:
        return []
    phrases = [masked[entry.phrase] for _, entry in entries]
    expected = (skill if entry.is_positive else entry.target for skill, entry in entries)
    routes = [match_of(route, traffic.routes) or route for route in expected]
    name = f"typed {phrases} {routes} {np.packbits(coverage.covered).tobytes().hex()}"
    typed = traffic.remember(name, lambda: {"typed": _are_typed(phrases, routes, coverage)})
    return [
        UntypedPhrase(skill, phrase, source_of(entry))
        for (skill, entry), phrase, is_typed in zip(entries, phrases, typed["typed"], strict=True)
        if not is_typed
    ]


def _are_typed(phrases: list[str], routes: list[str | None], coverage: Coverage) -> Flags:
    traffic = coverage.traffic
    matched: dict[str | None, list[str]] = defaultdict(list)
    for row in np.flatnonzero(coverage.covered).tolist():
        matched[traffic.routes[traffic.rows.route[row]]].append(traffic.rows.key[row])
    equal = {key for some in matched.values() for key in some}

    def is_typed(key: str, route: str | None) -> bool:
        if key in equal:
            return True
        _, close, _ = traffic.similar.close_pairs([key], matched[route])
        return any(traffic.similar.similar(key, matched[route][place]) for place in close)

    return np.array(list(map(is_typed, keys_of(phrases), routes)), bool)


def _entries(skill: Skill | None) -> tuple[Entry, ...]:
    return skill.fixture.entries if skill and skill.fixture else ()
