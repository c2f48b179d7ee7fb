"""Who takes requests from whom: the log's own signs, with what fixtures and people say."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from authoring import terminal
from authoring.project.cases import Cases, CasesError
from authoring.reports.model import Confusion, Phrase
from miner.evidence.confusion import rivalries
from miner.evidence.records import Contradiction
from miner.evidence.tables import Flags
from miner.text.keys import key_digest, key_of, keys_of

if TYPE_CHECKING:
    from authoring.project.workspace import Workspace
    from miner.evidence.coverage import Coverage
    from miner.evidence.traffic import Traffic

_EXAMPLES = 3
_Pair = tuple[str | None, str | None]  # the route taken, and its rival


def find_confusions(
    workspace: Workspace, coverage: Coverage, contradictions: list[Contradiction], may_show: Flags
) -> list[Confusion]:
    """Most requests first."""
    traffic = coverage.traffic
    signs: dict[_Pair, Counter[str]] = defaultdict(Counter)
    examples: dict[_Pair, list[int]] = defaultdict(list)
    # Rows that a person has judged, so that a request with several signs counts once.
    judged: dict[_Pair, set[int]] = defaultdict(set)
    claims = [
        *_contradicted(coverage, contradictions),
        *_ratified(_cases(workspace), traffic),
    ]
    rows_by_key: dict[tuple[str, str | None], list[int]] = defaultdict(list)
    for row in traffic.rows_with_keys(key for _, _, key in claims) if claims else ():
        rows_by_key[traffic.rows.key[row], traffic.routes[traffic.rows.route[row]]].append(row)
    for sign, pair, key in dict.fromkeys(claims):
        if rows := rows_by_key.get((key, pair[0])):
            signs[pair][sign] += int(traffic.rows.requests[rows].sum())
            judged[pair].update(rows)
            examples[pair] += [row for row in rows if may_show[row]][:1]
    for pair, judged_rows in judged.items():
        signs[pair]["requests"] = int(traffic.rows.requests[list(judged_rows)].sum())
    counted = {(row, rival) for (_, rival), rows in judged.items() for row in rows}
    for found in rivalries(traffic, _EXAMPLES, may_show, counted):
        pair = found.route, found.rival
        signs[pair].update(
            requests=found.requests, asked=found.hesitated, close=found.close, users=found.corrected
        )
        examples[pair] += found.examples
    confusions = [
        Confusion(
            *pair,
            requests=count["requests"],
            hesitations=count["asked"],
            close_runners_up=count["close"],
            user_corrections=count["users"],
            contradictions=count["contradicted"],
            ratified_corrections=count["ratified"],
            examples=tuple(
                Phrase(traffic.rows.phrase[row], int(traffic.rows.requests[row]), pair[0])
                for row in list(dict.fromkeys(examples[pair]))[:_EXAMPLES]
            ),
        )
        for pair, count in signs.items()
    ]
    return sorted(confusions, key=lambda c: (-c.requests, c.route or "", c.rival or ""))


def _contradicted(
    coverage: Coverage, contradictions: Iterable[Contradiction]
) -> Iterator[tuple[str, _Pair, str]]:
    expected = {(row.skill, row.phrase): row.route for row in coverage.expectations}
    wrong = [found for found in contradictions if found.kind == "route"]
    for found, key in zip(wrong, keys_of([found.phrase for found in wrong]), strict=True):
        yield "contradicted", (found.route, expected[found.skill, found.phrase]), key


def _cases(workspace: Workspace) -> Cases:
    try:
        return Cases.load(workspace.root, terminal.warn)
    except CasesError as error:  # no rate depends on them
        terminal.warn(f"{error} Until then, ratified corrections are not counted.")
        return Cases(workspace.root)


def _ratified(cases: Cases, traffic: Traffic) -> Iterator[tuple[str, _Pair, str]]:
    for case in cases.all():
        if not (pick := case.pick) or not pick.routing:
            continue
        route, wanted = pick.routing.route, pick.expectation.route
        # `→ none` on a phrase that went to a third skill corrects nothing.
        if route == wanted or not (wanted or route == pick.skill):
            continue
        keys = [key_of(pick.full_text or pick.phrase)]
        if pick.attribution.source == "obs-edited" and not pick.full_text:
            # Nobody typed the edited phrase, and the case knows the real ones only by digest.
            members = set(case.members)
            keys = [k for k in traffic.rows.key[traffic.rows_of(route)] if key_digest(k) in members]
        yield from (("ratified", (route, wanted), key) for key in keys)
