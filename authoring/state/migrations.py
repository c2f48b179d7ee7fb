"""Reading what earlier releases stored. Each function converts an old format to the current one.

Files are converted in memory whenever they are read. Only `trigmine scrub` rewrites them.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING

from authoring.catalog.skills import Skill
from authoring.json_output import Json
from authoring.masking import Mask
from authoring.state.case_records import Case, case_id, cluster_subject, parse_case
from authoring.state.outcomes import Outcome, expects
from authoring.state.sample_records import SampleAnswer
from miner.text.keys import KEY_VERSION, key_digest, keys_of

if TYPE_CHECKING:
    from miner.evidence.stored_keys import StoredPhrase
    from miner.evidence.traffic import Traffic

# Cases, version 1: a decision had no revision, so the order of the lines mattered.


def read_case(record: Json) -> Case:
    """Parse a record of any version. Pass all the cases to `upgrade_version_1` afterwards."""
    if record["version"] > 1:
        return parse_case(record)
    case = parse_case(record | {"revision": "", "after": []})
    facts = ascii((case.id, case.run, case.decided_at, case.verdict))
    return replace(case, revision=key_digest(facts)) if case.label else case


def upgrade_version_1(cases: Sequence[Case]) -> list[Case]:
    old = defaultdict[str, list[Case]](list)
    for case in cases:
        if case.version == 1:
            old[case.id].append(case)
    newer = [case for case in cases if case.version != 1]
    return newer + [case for lines in old.values() for case in _upgraded(lines)]


def _upgraded(lines: Sequence[Case]) -> list[Case]:
    """Convert the version 1 lines of one case to records whose order does not matter.

    Version 1 undid a decision by repeating the line before it, so only its lines are read in order.
    A run wrote a "shown" line (one with no label) only if it had no record of the case, so such a
    run had seen nobody's decision.
    """
    if len(lines) == 1:
        return list(lines)
    shown: dict[str, Case] = {}  # by run
    made: list[Case] = []
    for line in lines:
        same_run = [case for case in made if case.run == line.run]
        same_first_seen = [case for case in made if case.first_seen == line.first_seen]
        if line.label is None:
            is_undo = line.run in shown or any(map(_was_never_shown, same_run))
            if is_undo and (undone := same_run or same_first_seen):
                made.remove(undone[-1])
            shown.setdefault(line.run, line)
        elif same := next((case for case in made if case.revision == line.revision), None):
            place = made.index(same)
            if line.written and not same.written:
                made[place] = line
            else:
                made[place + 1 :] = [
                    c for c in made[place + 1 :] if c.run in shown or c not in same_first_seen
                ]
        else:
            made.append(line)
    made.sort(key=lambda case: case.run not in shown)
    for place, case in enumerate(made):
        if case.run not in shown:
            seen = (c.revision for c in made[:place] if c.first_seen == case.first_seen)
            made[place] = replace(case, after=tuple(seen))
    return [*shown.values(), *made]


def _was_never_shown(case: Case) -> bool:
    """Whether the case has no "shown" line: only logged clusters got one, in their own review."""
    is_typed = case.pick is not None and not case.pick.attribution.source.startswith("obs")
    return is_typed or case.skill != case.review


# Cases, up to version 2: a line held its pick's phrase before anyone had confirmed it, and the
# whole prompt behind a shortened pick.


def has_full_text(record: Json) -> bool:
    return isinstance(record.get("full_text"), str)


def with_phrase(record: Json, change: Callable[[Case], str]) -> Json:
    """A pick's record with its phrase replaced by `change(case)`, and without `full_text`.

    If the new phrase is empty, the record gets no phrase.
    """
    case = read_case(record)
    if "phrase" not in record or not case.pick:
        return record
    phrase = change(case)
    if phrase == case.pick.phrase and not has_full_text(record):
        return record
    dropped = ("full_text",) if phrase else ("full_text", "phrase")
    return {key: v for key, v in (record | {"phrase": phrase}).items() if key not in dropped}


# Key versions 1 and 2: keys and masking were computed differently. A case or a sample holds only
# digests, so they are migrated by computing the old digests of the available phrases: the logged
# phrases, the phrases of picks, and any that a person typed.


def with_current_keys(
    cases: list[Case], mask: Mask, traffic: Traffic | None, typed: Sequence[str]
) -> list[Case]:
    """The cases with current key digests for the phrases of `traffic` and `typed`."""
    for version in {case.key_version for case in cases if case.key_version < KEY_VERSION}:
        from miner.evidence.stored_keys import logged_phrases_by_old_digest, phrases_by_old_digest

        old = [case for case in cases if case.key_version == version]
        picked = {case.pick.phrase for case in old if case.pick and case.pick.phrase}
        found = phrases_by_old_digest([*typed, *sorted(picked)], version, mask.masker)
        members = {member for case in old for member in case.members}
        for digest, phrases in (
            logged_phrases_by_old_digest(traffic, version, members) if traffic else {}
        ).items():
            found[digest] = [*phrases, *found.get(digest, ())]
        cases = [_with_digests(c, found) if c.key_version == version else c for c in cases]
    return cases


def _with_digests(case: Case, found: Mapping[str, Sequence[StoredPhrase]]) -> Case:
    """The case with its members converted to current key digests.

    One old key may map to several current keys, as for `a/report.pdf` and `a/sales.xlsx`. The
    decision then applies only to the phrase that the person was shown, found from the case's id.
    """

    def was_shown(one: StoredPhrase) -> bool:
        subjects = (cluster_subject(one.route, one.earlier), one.earlier)
        return any(case_id(case.skill, subject) == case.id for subject in subjects)

    def digests_for(member: str) -> set[str]:
        phrases = found.get(member, ())
        digests = {one.digest for one in phrases}
        if len(digests) > 1:
            digests = {one.digest for one in phrases if was_shown(one)} or digests
        return digests or {member}

    members = tuple(sorted(set[str]().union(*map(digests_for, case.members))))
    if members == case.members:
        return case
    return replace(case, members=members, stored_members=case.members)


def current_digests(digests: set[str], key_version: int, traffic: Traffic) -> dict[str, str]:
    """By current key digest, which of `digests` each logged request had under `key_version`."""
    from miner.evidence.stored_keys import logged_phrases_by_old_digest

    if key_version >= KEY_VERSION:
        return {digest: digest for digest in digests}
    found = logged_phrases_by_old_digest(traffic, key_version, digests)
    return {one.digest: old for old, phrases in found.items() for one in phrases}


# Samples, version 1: an answer did not list the answers that it replaced.


def with_replaced_answers(answers: Iterable[SampleAnswer]) -> set[SampleAnswer]:
    """The answers on one request, with `after` filled in where version 1 implied it.

    An undo replaced the answer before it, and any answer replaced a skip or an undo before it.
    """
    ordered = sorted(answers)
    named = set(ordered[:1])
    for earlier, answer in pairwise(ordered):
        if answer.after is None and (answer.verdict == "undone" or earlier.verdict != "labelled"):
            answer = replace(answer, after=(earlier.at,))
        named.add(answer)
    return named


# Marks: report pages from key version 2 show their phrases with the earlier masking.

_KEY_VERSION_OF_OLD_PAGES = 2


def current_phrases(marked: Sequence[str], traffic: Traffic) -> dict[str, str]:
    """A map from each marked phrase, as an old page showed it, to its current masked form."""
    from miner.evidence.stored_keys import logged_phrases_by_old_digest

    digests = set(map(key_digest, keys_of(marked, _KEY_VERSION_OF_OLD_PAGES)))
    stored = logged_phrases_by_old_digest(traffic, _KEY_VERSION_OF_OLD_PAGES, digests).values()
    return {one.earlier: one.phrase for some in stored for one in reversed(some)}


# Baselines: test names used the earlier masking, and a router's name included the path of its URL,
# which may hold a token. A finding about a tree was named by its message.

_PATH_OF_URL = re.compile(r"^(https?://[^/]*)/.*?( #\d+)?$")
_TREE_MESSAGES = {
    r"((?:unreadable|unreachable) in .*?): .*": r"\1",
    r"(refused in .*`) is refused: .*": r"\1",
    r"(can_raise in .*?): its condition raises on (.*); guard against that": r"\1: \2",
    r"(case_fails in .*?): expects (.*), but the tree gives (.*?) on (\{.*?)"
    r"(?:; it passes with --match label)?": r"\1: \4 → \3, not \2",
    r"(case_crashes in .*?): expects (.*), but the tree raises \(.*?\) on (\{.*)": (
        r"\1: \3 → an error, not \2"
    ),
}


def router_has_url_path(outcome: Outcome) -> bool:
    router = outcome.router or ""
    return _PATH_OF_URL.match(router) is not None and not router.endswith("/")


def with_current_names(
    layers: Mapping[str, Sequence[Outcome]], skills: Iterable[Skill], mask: Mask
) -> dict[str, list[Outcome]]:
    """The outcomes under their current names, masked again in case the user added a pattern."""
    rows = [row for skill in skills for row in skill.rows]
    names = {(row.skill, mask.masker.first_mask(row.unmasked_phrase)): row.phrase for row in rows}
    names |= {(skill, name): name for (skill, _), name in names.items()}
    # Earlier releases also applied the user's mask patterns to a negative's target.
    expected = {
        expects(False, mask(row.target)): expects(False, row.target) for row in rows if row.target
    }

    def renamed(layer: str, one: Outcome) -> Outcome:
        name = names.get((one.skill or "", one.name)) or mask(one.name)
        name = _tree_finding_name(name) if layer == "trees" else name
        router = one.router and mask(_PATH_OF_URL.sub(r"\1\2", one.router))
        return replace(
            one, name=name, router=router, expects=expected.get(one.expects, one.expects)
        )

    return {layer: [renamed(layer, one) for one in some] for layer, some in layers.items()}


def _tree_finding_name(name: str) -> str:
    for pattern, template in _TREE_MESSAGES.items():
        if match := re.fullmatch(pattern, name, re.DOTALL):
            return match.expand(template)
    return name
